// Package cluster lets the masters of a cluster know and reach each other.
//
// It decides nothing that must be agreed: the store's replicas do that. What it knows of who is
// alive serves to refuse quickly, to tell whose sessions count, and to say why.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	pulseSubject = "brine.pulse"
	pulseEvery   = 500 * time.Millisecond
	silenceLimit = 4 * time.Second
)

var errStalled = errors.New("this member was stalled, and the others have given it up")

// A Host is the master that a Node speaks for.
type Host interface {
	// Describe adds the master's present state to a pulse.
	Describe(*wire.Pulse)
	// RunsChanged gives the runs of the other members whose sessions count.
	RunsChanged(runs []string)
	// RunEnded says that the master must drop all its sessions: no other member counts them now.
	RunEnded(cause error)
	// Do carries out another member's errand.
	Do(context.Context, *wire.Errand) (*wire.ErrandReply, error)
}

// A Node is this master's place in its cluster.
type Node struct {
	cfg      *config.Cluster
	settings map[string]string
	log      *slog.Logger
	conn     *nats.Conn
	wake     chan struct{}

	mu       sync.Mutex
	run      string
	ended    error // why the run must end, until the host has been told
	pulsed   time.Time
	heard    map[string]pulse
	refusals map[string]refusal // by the address that a member claimed in a handshake
}

type pulse struct {
	*wire.Pulse
	at time.Time
}

// New returns a node that has heard from no one. Members work together only if their settings are equal.
func New(cfg *config.Cluster, settings map[string]string, log *slog.Logger) *Node {
	settings["cluster_peers"] = strings.Join(cfg.ClusterPeers, ", ")
	return &Node{
		cfg: cfg, settings: settings, log: log, wake: make(chan struct{}, 1),
		run: rand.Text(), heard: map[string]pulse{}, refusals: map[string]refusal{},
	}
}

// Run names this member for as long as it keeps its sessions.
func (n *Node) Run() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.pulsed.IsZero() && time.Since(n.pulsed) > silenceLimit {
		n.run, n.ended, n.pulsed = rand.Text(), errStalled, time.Time{}
	}
	return n.run
}

// EndRun has the host drop its sessions, and the other members stop counting them.
func (n *Node) EndRun(cause error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.run, n.ended = rand.Text(), cause
	n.Pulse()
}

// Pulse tells the other members at once that something has changed.
func (n *Node) Pulse() {
	select {
	case n.wake <- struct{}{}:
	default:
	}
}

// Start joins the cluster on conn. The function that it returns leaves it again.
func (n *Node) Start(conn *nats.Conn, host Host) (leave func(), err error) {
	n.conn = conn
	if _, err := conn.Subscribe(pulseSubject, n.hear); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	errands := make(chan *nats.Msg, nats.DefaultMaxChanLen) // Past that, the asker gets no answer.
	if _, err := conn.ChanSubscribe(errandSubject(n.cfg.ClusterAddress, "*"), errands); err != nil {
		cancel()
		return nil, err
	}
	var all sync.WaitGroup
	all.Go(func() { n.serve(ctx, errands, host) })
	all.Go(func() { n.beat(ctx, host) })
	return func() {
		cancel()
		all.Wait()
		n.publish(&wire.Pulse{Address: n.cfg.ClusterAddress})
	}, nil
}

func (n *Node) publish(p *wire.Pulse) {
	packed, _ := proto.Marshal(p)            // Its text is all valid.
	_ = n.conn.Publish(pulseSubject, packed) // Silence says the same as a failure would.
}

func (n *Node) hear(message *nats.Msg) {
	p := &wire.Pulse{}
	if proto.Unmarshal(message.Data, p) != nil || p.GetAddress() == n.cfg.ClusterAddress {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if before := n.heard[p.GetAddress()]; before.GetRun() != p.GetRun() || !before.isAlive() {
		n.Pulse()
	}
	n.heard[p.GetAddress()] = pulse{p, time.Now()}
}

func (p pulse) isAlive() bool { return p.GetRun() != "" && time.Since(p.at) < silenceLimit }

func (n *Node) beat(ctx context.Context, host Host) {
	var told []string
	hadQuorum, faults := false, map[string]string{}
	for tick := time.Tick(pulseEvery); ; {
		fault := n.Quorum()
		if hadQuorum && fault != nil {
			n.log.Error(fault.Error())
			n.EndRun(fault)
		} else if !hadQuorum && fault == nil {
			n.log.Info("the cluster has a quorum")
		}
		hadQuorum = fault == nil

		own := n.ownPulse(host)
		n.mu.Lock()
		ended, runs := n.ended, n.runs()
		n.ended, n.pulsed = nil, time.Now()
		n.logChanges(faults)
		n.mu.Unlock()
		if ended != nil {
			host.RunEnded(ended)
		}
		if !slices.Equal(runs, told) {
			host.RunsChanged(runs)
			told = runs
		}
		n.publish(own)
		select {
		case <-ctx.Done():
			return
		case <-tick:
		case <-n.wake:
		}
	}
}

// logChanges tells of the members whose faults are not as they were, and brings those up to date.
func (n *Node) logChanges(faults map[string]string) {
	for _, address := range n.cfg.ClusterPeers {
		fault := n.faultOf(address)
		switch {
		case address == n.cfg.ClusterAddress || fault == faults[address]:
		case fault == "":
			n.log.Info("a member of the cluster is up", "member", address)
		default:
			n.log.Warn("a member of the cluster does not count", "cause", fault)
		}
		faults[address] = fault
	}
}

func (n *Node) ownPulse(host Host) *wire.Pulse {
	p := &wire.Pulse{Address: n.cfg.ClusterAddress, Run: n.Run(), Settings: n.settings}
	host.Describe(p)
	if fault := n.Quorum(); fault != nil {
		p.Fault = wire.Text(fault.Error())
	}
	return p
}

func (n *Node) runs() (runs []string) {
	for _, address := range n.cfg.ClusterPeers {
		if address != n.cfg.ClusterAddress && n.faultOf(address) == "" {
			runs = append(runs, n.heard[address].GetRun())
		}
	}
	return runs
}

// faultOf says why another member does not count, or returns "".
func (n *Node) faultOf(address string) string {
	p := n.heard[address]
	if !p.isAlive() {
		return cmp.Or(n.refusals[address].recent(), address+" does not answer")
	}
	if maps.Equal(p.GetSettings(), n.settings) { // Every call from a minion comes this way.
		return ""
	}
	for _, key := range slices.Sorted(maps.Keys(n.settings)) {
		if theirs := p.GetSettings()[key]; theirs != n.settings[key] {
			return n.mismatch(address, key, theirs, n.settings[key])
		}
	}
	return "" // It is a later version, with more to agree on.
}

func (n *Node) mismatch(address, what, theirs, ours string) string {
	return fmt.Sprintf("%s is %q on %s but %q on %s", what, theirs, address, ours, n.cfg.ClusterAddress)
}

// A QuorumError reports a member that is not among a majority.
type QuorumError struct {
	Address        string
	Count, Members int
	Faults         []string // one for each member that does not count
}

func (e *QuorumError) Error() string {
	return fmt.Sprintf("no quorum: %s has only %d of the cluster's %d members, and needs %d: %s",
		e.Address, e.Count, e.Members, e.Members/2+1, strings.Join(e.Faults, "; "))
}

// Hint returns what to do about it.
func (*QuorumError) Hint() string {
	return "use a member that is in the majority; salt-run cluster.status shows them"
}

// Quorum returns a *QuorumError unless most members are alive, and have this one's settings.
func (n *Node) Quorum() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	members, count := len(n.cfg.ClusterPeers), 1+len(n.runs())
	if count > members/2 {
		return nil
	}
	return &QuorumError{Address: n.cfg.ClusterAddress, Count: count, Members: members, Faults: n.faults()}
}

// Faults says, for each other member that does not count, why.
func (n *Node) Faults() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.faults()
}

func (n *Node) faults() (faults []string) {
	for _, address := range n.cfg.ClusterPeers {
		if fault := n.faultOf(address); address != n.cfg.ClusterAddress && fault != "" {
			faults = append(faults, fault)
		}
	}
	return faults
}

// CheckNodegroups returns an error if a member that counts has nodegroups with another digest.
// It allows time for the news of an edit that has just been made on all of them.
func (n *Node) CheckNodegroups(ctx context.Context, digest string) error {
	for start := time.Now(); ; time.Sleep(pulseEvery / 10) {
		if err := n.compareNodegroups(digest); err == nil || ctx.Err() != nil || time.Since(start) > 2*pulseEvery {
			return err
		}
	}
}

func (n *Node) compareNodegroups(digest string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, address := range n.cfg.ClusterPeers {
		if theirs := n.heard[address].GetNodegroups(); n.faultOf(address) == "" && theirs != digest {
			return fmt.Errorf("the nodegroups of %s differ from those of %s; give every member the same", address, n.cfg.ClusterAddress)
		}
	}
	return nil
}

// AnySeeding reports whether another member has yet to copy in its keys.
func (n *Node) AnySeeding() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range n.heard {
		if p.isAlive() && p.GetSeeding() {
			return true
		}
	}
	return false
}

// A Member is one entry of cluster_peers, as this member sees it.
type Member struct {
	Address string
	Pulse   *wire.Pulse // nil unless it is alive
	Fault   string      // empty if it takes jobs
}

// Members returns every member, this one included.
func (n *Node) Members(host Host) (members []Member) {
	own := n.ownPulse(host)
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, address := range n.cfg.ClusterPeers {
		member := Member{Address: address, Pulse: own, Fault: own.GetFault()}
		if p := n.heard[address]; address != n.cfg.ClusterAddress {
			member.Pulse, member.Fault = p.Pulse, cmp.Or(n.faultOf(address), p.GetFault())
			if !p.isAlive() {
				member.Pulse = nil
			}
		}
		members = append(members, member)
	}
	return members
}
