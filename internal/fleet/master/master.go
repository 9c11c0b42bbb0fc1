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
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/extension"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/pillar"
	"github.com/brine-fleet/brine/internal/fleet/consul"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/access"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/master/keys"
	"github.com/brine-fleet/brine/internal/fleet/master/reactor"
	"github.com/brine-fleet/brine/internal/fleet/master/rollout"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/master/tree"
	"github.com/brine-fleet/brine/internal/fleet/metrics"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/stock"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/transfer"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	configPoll = 2 * time.Second // only so that the log names a broken edit; jobs check for themselves
	alivePulse = time.Minute
)

// A Master is an open store, and the sessions and jobs on top of it.
type Master struct {
	Config    *config.Master
	Identity  *link.Identity
	Keys      *keys.Registry
	Roster    *roster.Roster
	Jobs      *jobs.Tracker
	Rollouts  *rollout.Set
	Audit     *audit.Record
	Access    *access.Keeper
	Reactor   *reactor.Reactor
	Events    *events.Bus
	Files     *files.Server
	Transfers *transfer.Server
	Monitor   *metrics.Server // nil without metrics_address

	permissions
	tree              *tree.Tree
	eventLimits       *events.Limits
	consul            *consul.Cache // where facts and the mine are kept; nil for the master's own store
	parts             Parts
	extensions        *extension.Host
	compiler          *pillar.Compiler
	pillars           *pillars
	pillarReadsGroups atomic.Bool
	runnerCancels     sync.Map // by jid

	life   context.Context // ends when the master stops
	stop   context.CancelFunc
	opened time.Time

	ownGrains      *data.Map
	collectsGrains sync.Once
	background     background
	workers        sync.WaitGroup // renders of pillar, and what sessions do aside

	log        *slog.Logger
	store      *store.Store
	member     *member // nil for a lone master
	nodegroups *nodegroups
	follows    followTable
	sessions   sessionTable
	room       *semaphore.Weighted // for large returns
	tending    sync.Mutex          // held by TendHistory
	timetable  timetable
	ports      *link.Room
	listener   *link.Listener
	stock      stockSide
	release    func()
}

// Parts are the functions that a master is given. Extensions add to both.
type Parts struct {
	Modules *fn.Registry // for pillar's templates
	Runners *fn.Registry
	Wheel   *fn.Registry
	Grains  func(context.Context, *data.Map) *data.Map // the host's own, given the options

	StandIns map[string]stock.StandIn // by function, for stock minions

	// OnlyReads reports whether a runner changes nothing, so that its calls need not be kept as jobs. It may be nil.
	OnlyReads func(runner string) bool
}

func (m *Master) modules() *fn.Registry { return m.extensions.Modules(m.parts.Modules) }
func (m *Master) runners() *fn.Registry { return m.extensions.Runners(m.parts.Runners) }
func (m *Master) reloadExtensions()     { m.extensions.Reload() }

// Open claims the master's state folder, loads it, and starts listening. Close undoes it.
func Open(cfg *config.Master, parts Parts, log *slog.Logger) (_ *Master, err error) {
	dir := filepath.Join(cfg.StateDir, "master")
	m := &Master{Config: cfg, parts: parts, log: log, room: semaphore.NewWeighted(roomForReturns), extensions: extension.NewHost(&cfg.Common, log)}
	m.nodegroups, m.pillars = newNodegroups(cfg, log, m.nodegroupsChanged), newPillars(m)
	if err := m.readPermissions(); err != nil {
		return nil, err
	}
	policies, err := access.ReadPolicies(cfg, log)
	if err != nil {
		return nil, err
	}
	if m.release, err = statedir.Claim(dir); err != nil {
		return nil, err
	}
	m.life, m.stop = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			m.Close()
		}
	}()
	if err = m.openMonitor(); err != nil {
		return nil, err
	}
	if err = checkMembership(cfg, dir); err != nil {
		return nil, err
	}
	if err = m.loadIdentity(dir); err != nil {
		return nil, err
	}
	if err = m.openStore(dir); err != nil {
		return nil, err
	}
	if err = m.openReplica(dir); err != nil {
		return nil, err
	}
	if err = m.openEvents(); err != nil {
		return nil, err
	}
	if err = m.openCache(); err != nil {
		return nil, err
	}
	m.Roster = roster.New(m.store, cfg.MinionDataCache)
	m.Roster.ServesStock = cfg.ServesStock()
	m.Jobs = jobs.NewTracker(m.store.Jobs, m.Roster, log)
	m.Rollouts = rollout.NewSet(m.life, rolloutFleet{m}, m.Jobs, m.store, log)
	m.Audit = audit.New(m.store, m.Jobs, m.ActiveJobs, cfg.AuditArguments, log)
	if err = m.openAccess(policies); err != nil {
		return nil, err
	}
	if m.Keys, err = keys.Open(m.store.Keys, m.keyAccepted); err != nil {
		return nil, err
	}
	if err = errors.Join(m.Roster.SealWith(m.Identity.DeriveLasting("pillar")), m.Roster.Restore()); err != nil {
		return nil, err
	}
	if err = m.openTree(); err != nil {
		return nil, err
	}
	m.Keys.OnEnded(m.keyEnded)
	if m.Files, err = files.NewServer(&cfg.Common, log); err != nil {
		return nil, err
	}
	m.Transfers = transfer.NewServer(&cfg.Common, m.Files, m.callerID)
	if m.compiler, err = pillar.NewCompiler(&cfg.Common, m.extensions.Pillar, log); err != nil {
		return nil, err
	}
	m.openReactor()
	returns, err := listen(cfg, "ret_port", cfg.RetPort)
	if err != nil {
		return nil, err
	}
	m.ports = link.NewRoom(metrics.OpenFileLimit(), log)
	m.listener = m.ports.Owning(returns)
	if err = m.openStock(); err != nil {
		return nil, err
	}
	if err = m.vouch(); err != nil { // After openStock, which may make the key.
		return nil, err
	}
	m.timetable.master = m
	m.opened = time.Now()
	return m, m.member.join()
}

func listen(cfg *config.Master, setting string, port int) (net.Listener, error) {
	network := "tcp"
	if ip := net.ParseIP(cfg.Interface); ip.To4() != nil && !cfg.IPv6 {
		network = "tcp4" // Otherwise Go takes 0.0.0.0 to mean IPv6 as well.
	}
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), network, net.JoinHostPort(cfg.Interface, strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("cannot listen for minions; check interface and %s: %w", setting, err)
	}
	return listener, nil
}

// Address returns where minions connect.
func (m *Master) Address() string { return m.listener.Addr().String() }

// Serve talks to minions until ctx ends.
func (m *Master) Serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	server := link.NewServer(m.Identity, m.Config.HeartbeatInterval, &linkServer{master: m, stopping: ctx}, m.admit, m.serveOtherProtocol)
	server.Greet = m.greet
	wire.RegisterEventsServer(server, &eventServer{master: m})
	m.Transfers.RegisterFiles(server)
	wire.RegisterTreeServer(server, &treeServer{master: m})

	var chores sync.WaitGroup
	firePresence := m.watchPresence()
	chores.Go(func() { firePresence(ctx) })
	chores.Go(func() { m.keepHouse(ctx) })
	chores.Go(func() { m.Rollouts.Run(ctx) })
	chores.Go(func() { m.Audit.Run(ctx) })
	chores.Go(func() { m.keepHistory(ctx) })
	chores.Go(func() { m.watchForDamage(ctx) })
	chores.Go(func() { m.Files.Run(ctx) })
	chores.Go(func() { m.timetable.run(ctx) })
	chores.Go(func() { m.compiler.Run(ctx) })
	chores.Go(func() { m.runCache(ctx) })
	chores.Go(func() { m.runMonitor(ctx) })
	awaitReactor := m.Reactor.Start(ctx)
	if m.member == nil { // A member waits for it as each minion arrives, since it may take a quorum.
		m.Reactor.AwaitReady(ctx)
	}
	chores.Go(m.serveSubscribers)
	chores.Go(func() {
		<-ctx.Done()
		awaitReactor() // First, or a reaction could find its minion's session ended, and be given up.
		m.Jobs.Stopping()
		m.stop()
		server.Stop()
		m.closeStock()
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
			m.tree.EndGrace()
			m.Jobs.Dispatch()
		case <-poll:
			m.Nodegroups()
			m.tree.Prune()
		case <-pulse:
			m.eventLimits.Prune()
			m.sweepTokens(ctx)
			if err := m.Roster.MarkAlive(); err != nil {
				m.log.Error("the store is failing", "error", err)
			}
		}
	}
}

// ListKeys returns every minion's key.
func (m *Master) ListKeys(ctx context.Context) ([]*wire.Key, error) {
	if err := m.catchUp(ctx); err != nil {
		return nil, err
	}
	return m.Keys.List(), nil
}

// ChangeKeys accepts, rejects or deletes keys, and returns those that it changed.
func (m *Master) ChangeKeys(which []*wire.Key, to wire.KeyState, user string) ([]*wire.Key, error) {
	changed, failed, err := m.Keys.Change(which, to)
	m.auditKeys(changed, to, user, keys.Done(keys.Verb(to)))
	m.auditKeys(failed, to, user, "failed to "+keys.Verb(to)) // A cluster may yet store a write that it did not confirm.
	m.member.purge(changed, to)
	m.tree.Prune()
	m.Jobs.Dispatch()
	if err == nil {
		_ = m.Audit.Flush() // If it fails, the entry stays queued.
	}
	for _, key := range changed {
		m.fireKeyChanged(key.GetId(), to)
		m.log.Info("key changed", "minion", key.GetId(), "from", key.GetState(), "to", to, "user", user)
	}
	return changed, err
}

// Close releases what Open took. Serve must have returned.
func (m *Master) Close() {
	m.stop()
	m.background.stop() // First, since a runner makes entries and events to its end.
	m.flushAudit()
	m.closeEvents()
	m.member.leave()
	m.workers.Wait()
	m.extensions.Close()
	if m.listener != nil {
		_ = m.listener.Close() // Serve closes it too.
	}
	m.closeStock()
	m.closeCache()
	if m.store != nil {
		m.store.Close()
	}
	m.member.close()
	m.closeMonitor()
	m.release()
}
