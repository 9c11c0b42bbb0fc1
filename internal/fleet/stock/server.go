// Package stock serves stock Salt minions, in Salt's ZeroMQ protocol.
//
// It is a translator. Towards the master each stock minion is a caller of [wire.LinkServer], with a
// session like any other, so nothing above knows the difference.
//
// A minion makes requests on ret_port, over any number of connections, each request sealed with a
// key that sign-in gave to that minion alone. It takes jobs on publish_port, over one connection
// that names no one. That subscriber is sent a probe, a job with a secret jid, and is bound to
// whoever returns it. From then on it is the minion's session, and carries only that minion's jobs.
package stock

import (
	"context"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/transfer"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// VersionPrefix starts the version of a stock minion's session. Salt's release follows it.
const VersionPrefix = "Salt "

// A Master is what stock minions are served by. Each context names its minion, as link.WithPeer does.
type Master interface {
	wire.LinkServer
	Fire(context.Context, *wire.MinionEvents) (*wire.Refusals, error)

	// Admit fails unless the minion's key is accepted. It returns the highest protocol that the
	// minion has ever proved it speaks, after raising that to proved.
	Admit(ctx context.Context, proved int) (highest int, err error)
	// Expect holds jobs, for a while, for a minion that has no session.
	Expect(ctx context.Context, patience time.Duration)
	// Return returns when a job's return is stored. It needs no session.
	Return(context.Context, *wire.Return) error
	// FreshPillar renders the minion's usual pillar, puts it on the roster, and returns it.
	FreshPillar(context.Context) (packed []byte, err error)
	// CurrentNodegroups needs no minion: in protocol 2 the request for them names none.
	CurrentNodegroups() *data.Map
	// Revoke deletes the minion's key.
	Revoke(context.Context) error
}

// Parts are what a Server is given.
type Parts struct {
	Config    *config.Master
	Master    Master
	Transfers *transfer.Server
	StandIns  map[string]StandIn // by function
	Log       *slog.Logger

	// Publishing is where subscribers connect. Close closes it, and it must then close its connections.
	Publishing net.Listener
}

// A Server speaks to every stock minion of one master.
type Server struct {
	Parts
	key *masterKey

	life    context.Context
	stop    context.CancelFunc
	workers workers

	// A storm of sign-ins has turns of its own, so that it cannot starve pillar and probes.
	lobby                     lobby
	signInTurns, signingTurns *semaphore.Weighted
	largeTurns                largeTurns

	publishKey publishKey
	accounts   accounts
	errands    sync.Map // an *errand by jid
	complaints complaints
}

// New loads Salt's master key, or makes one.
func New(parts Parts) (*Server, error) {
	key, err := loadMasterKey(&parts.Config.Stock)
	if err != nil {
		return nil, err
	}
	processors := runtime.GOMAXPROCS(0)
	s := &Server{
		Parts: parts, key: key, complaints: complaints{log: parts.Log},
		lobby:       lobby{room: signInsPerProcessor * processors},
		signInTurns: semaphore.NewWeighted(int64(processors)), signingTurns: semaphore.NewWeighted(int64(processors)),
		largeTurns: largeTurns{all: semaphore.NewWeighted(maxLargeAtOnce)},
	}
	s.life, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// ServeSubscribers returns once the server is closed.
func (s *Server) ServeSubscribers() {
	for s.life.Err() == nil {
		conn, err := s.Publishing.Accept()
		if err == nil {
			s.workers.start(func() { s.serveSubscriber(conn) })
		} else if s.life.Err() == nil {
			s.complaints.warn("accept", "cannot take a connection on publish_port", "error", err)
			sleep(s.life, time.Second) // Open files have run out, most likely.
		}
	}
}

// Forget is told when an id gets another key, or none. The key that seals publishes changes, since that minion knows it.
func (s *Server) Forget(id string) {
	if s.accounts.remove(id) {
		s.publishKey.expire()
	}
}

// Close ends every session, and waits for what they began. The connections of ServeRequests must have been closed.
func (s *Server) Close() {
	s.stop()
	_ = s.Publishing.Close()
	s.workers.wait()
}

// workers is a sync.WaitGroup that starts nothing once it is waited for.
type workers struct {
	mu      sync.RWMutex
	closed  bool
	running sync.WaitGroup
}

func (w *workers) start(work func()) (started bool) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if !w.closed {
		w.running.Go(work)
	}
	return !w.closed
}

func (w *workers) wait() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.running.Wait()
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}
