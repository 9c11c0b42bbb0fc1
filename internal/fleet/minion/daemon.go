package minion

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/minion/journal"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// grainsPoll is how often the grains file is checked. Polling sees every kind of edit on every
// file system, and needs none of the host's few inotify instances.
const grainsPoll = 500 * time.Millisecond

// A Daemon is an Agent with a state folder, a socket for salt-call, and an eye on its grains.
type Daemon struct {
	wire.UnimplementedDaemonServer
	agent    *Agent
	listener net.Listener
	release  func()
}

// Open claims the minion's state folder and loads it. Run releases it.
func Open(ctx context.Context, p Parts, log *slog.Logger) (_ *Daemon, err error) {
	d := &Daemon{}
	var previous []string
	if d.release, previous, err = claimState(ctx, p.Config); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			d.release()
		}
	}()
	identity, err := LoadIdentity(p.Config.ID, p.Config.StateDir)
	if err != nil {
		return nil, err
	}
	if err := adoptExtensions(p.Config); err != nil {
		log.Warn("run saltutil.sync_all", "error", err)
	}
	j, err := journal.Open(filepath.Join(stateDir(p.Config), "journal"))
	if err != nil {
		return nil, err
	}
	if d.agent, err = NewAgent(ctx, p, identity, j, log); err == nil {
		d.agent.routes.resume(previous)
		d.listener, err = link.ListenLocal(socketPath(p.Config))
	}
	if err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return d, nil
}

// Run is Agent.Run, with the daemon's chores beside it. When stop ends, running jobs get stop_grace
// to finish, or until hurry ends.
func (d *Daemon) Run(stop, hurry context.Context) error {
	defer d.release()
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	server := link.NewLocalServer()
	wire.RegisterDaemonServer(server, d)
	wire.RegisterBusServer(server, d.agent.bus)
	wire.RegisterJobControlServer(server, controlServer{agent: d.agent})
	wire.RegisterRoutinesServer(server, d.agent.routines)

	var chores sync.WaitGroup
	chores.Go(func() { _ = server.Serve(d.listener) }) // It ends only when it is stopped.
	chores.Go(func() { d.watchGrains(ctx) })
	chores.Go(func() { d.refreshGrains(ctx) })
	chores.Go(func() {
		select {
		case <-stop.Done():
			d.agent.windDown(hurry)
			cancel()
		case <-ctx.Done():
		}
	})
	err := d.agent.Run(ctx)
	cancel()
	server.Stop()
	chores.Wait()
	return errors.Join(err, d.agent.journal.Close())
}

// SyncGrains takes in what salt-call has changed, and passes it to the masters.
func (d *Daemon) SyncGrains(ctx context.Context, request *wire.SyncGrainsRequest) (_ *wire.Notices, err error) {
	a := d.agent
	switch {
	case request.GetNeedPillar():
		return &wire.Notices{}, d.refreshPillars(ctx)
	case request.GetCollect():
		var problems []string
		problems, err = a.refresh(ctx)
		a.logProblems(problems, nil)
	default:
		err = a.grains.reload()
	}
	if err != nil {
		return nil, err
	}
	return &wire.Notices{Notices: a.publishGrains(ctx, nil)}, nil
}

// refreshPillars fails if a connected master's render does. One that is away renders when it is back.
func (d *Daemon) refreshPillars(ctx context.Context) error {
	masters := d.agent.routes.inUse()
	failures := atOnce(masters, func(m *master) error {
		if len(masters) == 1 {
			return m.refreshPillar(ctx)
		}
		if err := askOthers(ctx, m.refreshPillar); err != nil {
			return fmt.Errorf("the master at %s: %w", m.address(), err)
		}
		return nil
	})
	return errors.Join(slices.DeleteFunc(failures, func(err error) bool { return errors.Is(err, errNoSession) })...)
}

// watchGrains tells the masters of edits, and of whatever else has changed the grains unannounced.
func (d *Daemon) watchGrains(ctx context.Context) {
	a := d.agent
	for poll := time.Tick(grainsPoll); sleep(ctx, poll); {
		a.noticeEdits()
		for _, m := range a.routes.inUse() {
			// A master without a session gets them with its next one.
			if s := m.session.Load(); s != nil && !s.hasTold(a.grains.current()) {
				s.sendUpdate(true, nil)
			}
		}
	}
}

func (a *Agent) noticeEdits() {
	if err := a.grains.reloadIfEdited(); err != nil {
		a.log.Error("an edit is broken, so the last good settings and grains stay in force", "error", err)
	}
}

// refreshGrains asks DNS, where no job waits for it, and then collects every grains_refresh_every.
func (d *Daemon) refreshGrains(ctx context.Context) {
	a := d.agent
	due := time.Tick(a.cfg.GrainsRefreshEvery)
	for first := true; first || sleep(ctx, due); first = false {
		if changed := a.grains.core.Resolve(ctx); changed || !first {
			a.logProblems(a.grains.collect(ctx))
		}
	}
}
