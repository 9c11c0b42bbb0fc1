// Package master is the daemon that minions connect to. It alone decides who runs a job.
package master

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/master/keys"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	configPoll = 2 * time.Second // only so that the log names a broken edit; jobs check for themselves
	alivePulse = time.Minute
)

// A Master is an open store, and the sessions and jobs on top of it.
type Master struct {
	Config   *config.Master
	Identity *link.Identity
	Keys     *keys.Registry
	Roster   *roster.Roster
	Jobs     *jobs.Tracker

	log        *slog.Logger
	store      *store.Store
	nodegroups *nodegroups
	sessions   sessionTable
	listener   net.Listener
	release    func()
}

// Open claims the master's state folder, loads it, and starts listening. Close undoes it.
func Open(cfg *config.Master, log *slog.Logger) (_ *Master, err error) {
	dir := filepath.Join(cfg.StateDir, "master")
	m := &Master{Config: cfg, log: log, nodegroups: newNodegroups(cfg, log)}
	if m.release, err = statedir.Claim(dir); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			m.Close()
		}
	}()
	if m.Identity, err = link.LoadIdentity("master", filepath.Join(dir, "master.pem")); err != nil {
		return nil, err
	}
	if m.store, err = store.Open(filepath.Join(dir, "store"), cfg.KeepJobs, log); err != nil {
		return nil, err
	}
	m.Roster = roster.New(m.store, cfg.MinionDataCache)
	m.Jobs = jobs.NewTracker(m.store.Jobs, m.Roster, log)
	if m.Keys, err = keys.Open(m.store.Keys, m.Roster.SetKey); err != nil {
		return nil, err
	}
	if err = m.Roster.Restore(); err != nil {
		return nil, err
	}
	m.listener, err = listen(cfg)
	return m, err
}

func listen(cfg *config.Master) (net.Listener, error) {
	network := "tcp"
	if ip := net.ParseIP(cfg.Interface); ip.To4() != nil && !cfg.IPv6 {
		network = "tcp4" // Otherwise Go takes 0.0.0.0 to mean IPv6 as well.
	}
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), network, net.JoinHostPort(cfg.Interface, strconv.Itoa(cfg.RetPort)))
	if err != nil {
		return nil, fmt.Errorf("cannot listen for minions; check interface and ret_port: %w", err)
	}
	return link.Owning(listener), nil
}

// Address returns where minions connect.
func (m *Master) Address() string { return m.listener.Addr().String() }

// Serve talks to minions until ctx ends.
func (m *Master) Serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	server := link.NewServer(m.Identity, m.Config.HeartbeatInterval, m.admit)
	wire.RegisterLinkServer(server, &linkServer{master: m, stopping: ctx})

	var chores sync.WaitGroup
	chores.Go(func() { m.keepHouse(ctx) })
	chores.Go(func() {
		<-ctx.Done()
		server.Stop()
	})
	err := server.Serve(m.listener)
	if ctx.Err() != nil {
		err = nil
	}
	cancel()
	chores.Wait()
	return errors.Join(err, m.Roster.MarkAlive())
}

func (m *Master) keepHouse(ctx context.Context) {
	graceOver := time.After(m.Config.StartupGrace)
	poll, pulse := time.Tick(configPoll), time.Tick(alivePulse)
	for {
		select {
		case <-ctx.Done():
			return
		case <-graceOver:
			m.Roster.EndGrace()
			m.Jobs.Dispatch()
		case <-poll:
			m.Nodegroups()
		case <-pulse:
			if err := m.Roster.MarkAlive(); err != nil {
				m.log.Error("the store is failing", "error", err)
			}
		}
	}
}

// ChangeKeys accepts, rejects or deletes keys, and returns those that it changed.
func (m *Master) ChangeKeys(which []*wire.Key, to wire.KeyState, user string) ([]*wire.Key, error) {
	changed, err := m.Keys.Change(which, to)
	m.Jobs.Dispatch()
	if err != nil {
		return nil, err
	}
	for _, key := range changed {
		m.log.Info("key changed", "minion", key.GetId(), "from", key.GetState(), "to", to, "user", user)
	}
	return changed, nil
}

// Close releases what Open took. Serve must have returned.
func (m *Master) Close() {
	if m.listener != nil {
		_ = m.listener.Close() // Serve closes it too.
	}
	if m.store != nil {
		m.store.Close()
	}
	m.release()
}
