// Package minion is the agent on each machine: the daemon that runs a master's jobs, and salt-call.
package minion

import (
	"context"
	"errors"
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
	journal *journal.Journal
	uplinks []*uplink
	jobs    sync.WaitGroup
}

// NewAgent returns an agent that is not yet connected.
func NewAgent(ctx context.Context, p Parts, identity *link.Identity, j *journal.Journal, log *slog.Logger) (*Agent, error) {
	h, problems, err := newHost(ctx, p, log)
	if err != nil {
		return nil, err
	}
	a := &Agent{host: h, journal: j}
	a.logProblems(problems, nil)
	for _, address := range p.Config.Masters {
		u := &uplink{agent: a, dialer: newDialer(p.Config, identity, address), log: log.With("master", address)}
		u.files = h.remoteFiles(u.conn, u.dialer)
		a.uplinks = append(a.uplinks, u)
	}
	return a, nil
}

// logProblems reports what went wrong in a collection of grains that no one asked for.
func (a *Agent) logProblems(problems []string, err error) {
	for _, problem := range problems {
		a.log.Error("an extension gave no grains", "error", problem)
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		a.log.Error("cannot refresh the grains", "error", err)
	}
}

func stateDir(cfg *config.Minion) string { return filepath.Join(cfg.StateDir, "minion") }

// LoadIdentity returns the key that a minion keeps under its state_dir, making one if there is none.
func LoadIdentity(id, stateDir string) (*link.Identity, error) {
	return link.LoadIdentity(id, filepath.Join(stateDir, "minion", "minion.pem"))
}

func newDialer(cfg *config.Minion, identity *link.Identity, address string) *link.Dialer {
	dialer := &link.Dialer{Identity: identity, Address: address, Pin: link.PinFirstContact(stateDir(cfg), address)}
	if len(cfg.MasterFingers) > 0 {
		dialer.Pin = link.PinFingerprint(cfg.MasterFingers...)
	}
	if ip := net.ParseIP(cfg.SourceAddress); ip != nil {
		dialer.Net.LocalAddr = &net.TCPAddr{IP: ip}
	}
	return dialer
}

// Run serves the masters until ctx ends or every one has rejected the key. It then ends the jobs
// that are running, which will be reported as cut short.
func (a *Agent) Run(ctx context.Context) error {
	defer a.close()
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

// eachUplink runs work for every master at once, and returns its errors in their order.
func (a *Agent) eachUplink(work func(*uplink) error) []error {
	failures := make([]error, len(a.uplinks))
	var all sync.WaitGroup
	for i, u := range a.uplinks {
		all.Go(func() { failures[i] = work(u) })
	}
	all.Wait()
	return failures
}

func (a *Agent) publishGrains(ctx context.Context, _ bool) (warnings []string) {
	for i, err := range a.eachUplink(func(u *uplink) error { return u.sync(ctx, true) }) {
		if _, onlyPillar := errors.AsType[pillarError](err); onlyPillar {
			warnings = append(warnings, "the grains are changed, but "+err.Error())
		} else if err != nil {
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
