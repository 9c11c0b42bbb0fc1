package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	// patience outlasts two of JetStream's elections, which take up to nine seconds each.
	patience        = 20 * time.Second
	duplicateWindow = 2 * patience

	attemptTimeout = time.Second // and as much again for each slowRate bytes
	slowRate       = 1 << 20
	retryPause     = 50 * time.Millisecond

	routePing = time.Second
)

// Replication makes a store one of a cluster's replicas.
type Replication struct {
	Cluster   string
	Address   string   // this member, as host:port
	Peers     []string // every member
	Interface string
	TLS       *tls.Config

	// Quorum says why a write cannot succeed now, so that it need not be waited for.
	Quorum func() error
	// Failed is told of a write that has been given up. What is in memory may then differ from the store.
	Failed func(error)
}

type replica struct {
	Replication
	opened   atomic.Bool   // the streams are known to be as configured
	filled   atomic.Bool   // it has been level with the leaders, at least once
	rewind   atomic.Bool   // the tables must be followed from the start
	applied  atomic.Uint64 // the last change that was followed
	syncs    chan chan error
	stop     context.CancelFunc
	life     context.Context
	follower sync.WaitGroup
}

// OpenReplica opens or creates this member's share of a cluster's store. It does not wait for the
// other members. The Members and Master tables, which are each member's own, stay in own.
func OpenReplica(dir string, own *Store, r Replication, log *slog.Logger) (*Store, error) {
	s := newStore(dir, own.keep, &replica{Replication: r, syncs: make(chan chan error)})
	s.replica.life, s.replica.stop = context.WithCancel(context.Background())
	s.Members, s.Master = own.Members, own.Master
	if err := s.start(log); err != nil {
		s.Close()
		return nil, fmt.Errorf("opening the cluster's store in %s: %w", dir, err)
	}
	context.AfterFunc(s.failed, func() { r.Failed(s.Failure()) })
	return s, nil
}

func (r *replica) configure(options *server.Options) {
	_, port, _ := net.SplitHostPort(r.Address) // The configuration has checked it.
	number, _ := strconv.Atoi(port)
	// With these kept off the routes, a member reads only its own replica, whose progress it can check.
	local := &server.SubjectPermission{Deny: []string{"$JS.API.DIRECT.GET.>"}}
	options.ServerName = strings.NewReplacer(".", "_", ":", "-").Replace(r.Address)
	options.Cluster = server.ClusterOpts{
		Name: r.Cluster, Host: r.Interface, Port: number, Advertise: r.Address,
		TLSConfig: r.TLS, TLSTimeout: patience.Seconds() / 4,
		Permissions:  &server.RoutePermissions{Import: local, Export: local},
		PingInterval: routePing, MaxPingsOut: 5,
	}
	for _, peer := range r.Peers {
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats-route", Host: peer})
	}
}

// startRoutes opens the port for other members. Left to itself, the server would first wait for a
// port for clients, and it has none.
func startRoutes(s *server.Server) {
	now := make(chan struct{})
	close(now)
	s.StartRouting(now)
}

// openOnce opens a cluster's streams at their first use, since that takes a quorum.
func (s *Store) openOnce() error {
	if s.replica == nil || s.replica.opened.Load() {
		return nil
	}
	err := s.attempt(0, s.openStreams)
	if err == nil {
		s.replica.opened.Store(true)
	}
	return err
}

// Conn returns the connection on which members reach each other.
func (s *Store) Conn() *nats.Conn { return s.conn }

// Applied returns the sequence number of the last change to the tables that has been followed.
func (s *Store) Applied() uint64 { return s.replica.applied.Load() }

// Filled reports whether this replica has had all that the others have, at some time since it
// started. Only then may another member be lost.
func (s *Store) Filled() bool {
	lags := func(name string) bool { return !s.server.JetStreamIsStreamCurrent(server.DEFAULT_GLOBAL_ACCOUNT, name) }
	if !s.replica.filled.Load() && !slices.ContainsFunc(Streams(), lags) {
		s.replica.filled.Store(true)
	}
	return s.replica.filled.Load()
}

// Leads returns the streams that this member leads.
func (s *Store) Leads() (streams []string) {
	for _, name := range Streams() {
		if s.server.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, name) {
			streams = append(streams, name)
		}
	}
	return streams
}

// handOverLead spares the others an election's wait when this member stops.
func (s *Store) handOverLead() {
	if s.replica == nil || s.replica.Quorum() != nil {
		return
	}
	for _, name := range s.Leads() {
		_ = s.server.JetStreamStepdownStream(server.DEFAULT_GLOBAL_ACCOUNT, name) // If it fails, they hold the election.
		time.Sleep(retryPause)                                                    // for the message to leave
	}
}

func (r *replica) writeFailed(err error) {
	if r != nil {
		r.rewind.Store(true)
		r.Failed(err)
	}
}

// attempt makes a call that moves that many bytes. In a cluster it tries again for as long as the
// members may be choosing a leader.
func (s *Store) attempt(bytes int, call func(context.Context) error) error {
	within := func(limit time.Duration) error {
		ctx, cancel := context.WithTimeout(s.failed, limit)
		defer cancel()
		return call(ctx)
	}
	if s.replica == nil {
		return within(callTimeout)
	}
	for start := time.Now(); ; time.Sleep(retryPause) {
		if err := cmp.Or(s.Failure(), s.replica.Quorum()); err != nil {
			return err
		}
		err := within(attemptTimeout * time.Duration(1+bytes/slowRate))
		if err == nil || isConflict(err) {
			return err
		}
		if time.Since(start) > patience || s.replica.life.Err() != nil {
			return fmt.Errorf("the cluster has a quorum, but its store does not answer; see salt-run cluster.status: %w", err)
		}
	}
}
