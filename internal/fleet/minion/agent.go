// Package minion is the agent on each machine: the daemon that runs a master's jobs, and salt-call.
package minion

import (
	"context"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/minion/journal"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// stopTimeout is how long cancelled jobs get to end when the agent stops.
const stopTimeout = 5 * time.Second

// An Agent holds a session with each of a minion's masters, and runs their jobs.
type Agent struct {
	*host
	log     *slog.Logger
	journal *journal.Journal
	uplinks []*uplink
	jobs    sync.WaitGroup
}

// NewAgent returns an agent that is not yet connected.
func NewAgent(ctx context.Context, p Parts, identity *link.Identity, j *journal.Journal, log *slog.Logger) (*Agent, error) {
	h, err := newHost(ctx, p)
	if err != nil {
		return nil, err
	}
	a := &Agent{host: h, log: log, journal: j}
	for _, address := range p.Config.Masters {
		a.uplinks = append(a.uplinks, &uplink{agent: a, dialer: newDialer(p.Config, identity, address), log: log.With("master", address)})
	}
	return a, nil
}

func stateDir(cfg *config.Minion) string { return filepath.Join(cfg.StateDir, "minion") }

func loadIdentity(cfg *config.Minion) (*link.Identity, error) {
	return link.LoadIdentity(cfg.ID, filepath.Join(stateDir(cfg), "minion.pem"))
}

func newDialer(cfg *config.Minion, identity *link.Identity, address string) *link.Dialer {
	dialer := &link.Dialer{Identity: identity, Address: address, Pin: link.PinFirstContact(stateDir(cfg), address)}
	if cfg.MasterFinger != "" {
		dialer.Pin = link.PinFingerprint(cfg.MasterFinger)
	}
	if ip := net.ParseIP(cfg.SourceAddress); ip != nil {
		dialer.Net.LocalAddr = &net.TCPAddr{IP: ip}
	}
	return dialer
}

// Run serves the masters until ctx ends or every one has rejected the key. It then ends the jobs
// that are running, which will be reported as cut short.
func (a *Agent) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var uplinks errgroup.Group
	for _, u := range a.uplinks {
		uplinks.Go(func() error { return u.run(ctx) })
	}
	err := uplinks.Wait()
	cancel()

	ended := make(chan struct{})
	go func() {
		a.jobs.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(stopTimeout):
		a.log.Warn("stopping with jobs that did not end")
	}
	return err
}

func (a *Agent) publishGrains(ctx context.Context, _ bool) (warnings []string) {
	failures := make([]error, len(a.uplinks))
	var all sync.WaitGroup
	for i, u := range a.uplinks {
		all.Go(func() { failures[i] = u.publishGrains(ctx) })
	}
	all.Wait()
	for i, err := range failures {
		if err != nil {
			warnings = append(warnings, unpublished(a.uplinks[i].dialer.Address, err))
		}
	}
	return warnings
}

func unpublished(address string, err error) string {
	return wire.Text("the grains are changed, but the master at " + address + " will not have them until the minion next connects: " + describe(err))
}

// sleep waits for a timer, and reports false if ctx ended first.
func sleep(ctx context.Context, timer <-chan time.Time) bool {
	select {
	case <-timer:
		return true
	case <-ctx.Done():
		return false
	}
}
