package master

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/cluster"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/version"
)

const (
	replicaFolder = "cluster"
	seedRetry     = 200 * time.Millisecond

	// A catch-up that takes stallTime has met an election, which held up arriving minions too.
	// settleTime is what they then get to arrive: one whose grains changed tries four times a second.
	stallTime  = time.Second
	settleTime = 1500 * time.Millisecond
)

// errNotServing is all that a minion, or a stranger, is told.
var errNotServing = status.Error(codes.Unavailable, "this member of the cluster has no quorum, or is not ready")

// A member is a master's part in a cluster. The methods that the rest of the master calls do
// nothing on a nil one, which is a lone master's.
type member struct {
	master *Master
	node   *cluster.Node
	lone   *store.Store // what it had before it joined, and the tables that it does not share
	seeded string       // the file that says that the cluster has been given all of that

	seeding  atomic.Bool
	isNew    atomic.Bool               // it has never been in a working cluster
	caughtUp atomic.Bool               // at least once
	troubled atomic.Pointer[time.Time] // when it last could not have served a minion
	peers    map[string]roster.Relay   // by run; only RunsChanged uses it
	depart   func()
	workers  sync.WaitGroup
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// checkMembership refuses a start that would quietly use the wrong key, or old data.
func checkMembership(cfg *config.Master, dir string) error {
	if restoring := filepath.Join(dir, restoringFolder); exists(restoring) {
		return fmt.Errorf("a restore was cut short; run brine restore again, or remove %s to start with no keys", restoring)
	}
	if key := filepath.Join(dir, "master.pem"); cfg.ClusterID != "" && !exists(key) {
		return fmt.Errorf("every member of a cluster needs the same key in %s; copy it from another member, or for the first, start it once without cluster_id", key)
	}
	if replica := filepath.Join(dir, replicaFolder); cfg.ClusterID == "" && exists(replica) {
		return fmt.Errorf("this master has been a member of a cluster, and on its own it would bring back the keys that it had before; set cluster_id again, or remove %s to go back to those", replica)
	}
	return nil
}

// openReplica replaces the master's store with the cluster's, if it is to be in one.
func (m *Master) openReplica(dir string) error {
	cfg := m.Config
	if cfg.ClusterID == "" {
		return nil
	}
	dir = filepath.Join(dir, replicaFolder)
	node := cluster.New(&cfg.Cluster, map[string]string{
		"keep_jobs_seconds":     strconv.FormatFloat(cfg.KeepJobs.Seconds(), 'f', -1, 64),
		"keep_jobs_megabytes":   strconv.Itoa(cfg.KeepJobsMegabytes),
		"keep_audit_seconds":    strconv.FormatFloat(cfg.KeepAudit.Seconds(), 'f', -1, 64),
		"keep_audit_megabytes":  strconv.Itoa(cfg.KeepAuditMegabytes),
		"audit_arguments":       data.Str(cfg.AuditArguments),
		"keep_events_seconds":   data.Str(int(cfg.KeepEvents.Seconds())),
		"keep_events_megabytes": data.Str(cfg.KeepEventsMegabytes),
		"order_masters":         data.Str(cfg.OrderMasters),
	}, m.log)
	routes := node.TLS(func() []byte { return m.Identity.Derive("cluster routes") })
	replica, err := store.OpenReplica(dir, m.store, store.Replication{
		Cluster: cfg.ClusterID, Address: cfg.ClusterAddress, Peers: cfg.ClusterPeers, Interface: cfg.ClusterInterface,
		TLS: routes, Quorum: node.Quorum, Failed: node.EndRun,
	}, m.log)
	if err == nil {
		m.member = &member{master: m, node: node, lone: m.store, seeded: filepath.Join(dir, "seeded"), depart: func() {}}
		m.store = replica
	}
	return err
}

func (c *member) join() error {
	if c == nil {
		return nil
	}
	m := c.master
	m.Jobs.JoinCluster(slices.Index(m.Config.ClusterPeers, m.Config.ClusterAddress), config.MaxMembers, c.runningElsewhere)
	m.store.Follow(c.follow)
	if !exists(c.seeded) {
		keys, err := store.Load[wire.KeyRecord](c.lone.Keys)
		if err != nil {
			return err
		}
		c.seeding.Store(len(keys) > 0)
		c.isNew.Store(true)
		c.workers.Go(c.seed)
	}
	depart, err := c.node.Start(m.store.Conn(), c)
	if err == nil {
		c.depart = depart
	}
	return err
}

func (c *member) leave() {
	if c != nil {
		c.depart()
		c.RunsChanged(nil)
		c.workers.Wait()
	}
}

func (c *member) close() {
	if c != nil {
		c.lone.Close()
	}
}

func (c *member) follow(change store.Change) {
	apply := c.master.Roster.Follow
	if change.Table == store.KeysTable {
		apply = c.master.Keys.Follow
		defer c.master.tree.Prune()
	}
	if err := apply(change); err != nil {
		c.master.log.Error("cannot use a record of the cluster", "table", change.Table, "minion", change.ID, "error", err)
	}
}

// seed gives the cluster what this master had on its own, as soon as there is a quorum.
func (c *member) seed() {
	m := c.master
	for m.life.Err() == nil {
		var err error
		if c.seeding.Load() {
			err = m.store.SeedTables(m.life, c.lone)
		}
		if err == nil {
			c.seeding.Store(false)
			c.node.Pulse()
			err = m.store.SeedHistory(m.life, c.lone)
		}
		if err == nil {
			c.isNew.Store(false)
			if _, err = statedir.ReadOrCreate(c.seeded, func() []byte { return nil }); err == nil {
				return
			}
		}
		if c.node.Quorum() == nil && m.life.Err() == nil {
			m.log.Warn("this master's own data is not yet in the cluster", "error", err)
		}
		time.Sleep(seedRetry)
	}
}

// catchUp returns when the keys and the roster show all that any member had stored before the call.
func (m *Master) catchUp(ctx context.Context) error {
	c := m.member
	if c == nil {
		return nil
	}
	if c.isNew.Load() && c.lacksKeys() && !c.lacksQuorum() {
		if faults := c.node.Faults(); len(faults) > 0 {
			return fmt.Errorf("a new cluster starts only once all its members have: %s", strings.Join(faults, "; "))
		}
	}
	// A minion that enrolled now would be pending, and that would keep out its accepted key.
	isSeeding := func() bool { return c.seeding.Load() || c.node.AnySeeding() }
	wasSeeding := isSeeding()
	began := time.Now()
	err := m.store.Sync(ctx)
	if time.Since(began) > stallTime {
		c.troubled.Store(new(time.Now()))
	}
	if err != nil {
		return err
	}
	if wasSeeding || isSeeding() {
		return errors.New("a member is still copying its keys into the cluster; try again in a moment")
	}
	c.caughtUp.Store(true)
	return nil
}

// checkResolvable lets a target be resolved only where every member would give the same answer.
func (c *member) checkResolvable(ctx context.Context, usesNodegroups bool) error {
	if c == nil {
		return nil
	}
	err := c.master.catchUp(ctx)
	if err == nil && usesNodegroups {
		err = c.node.CheckNodegroups(ctx, c.nodegroupsDigest())
	}
	return err
}

// settledAt returns until when minions that the cluster could not serve may still be arriving.
func (c *member) settledAt() time.Time {
	if c == nil || c.troubled.Load() == nil {
		return time.Time{}
	}
	return c.troubled.Load().Add(settleTime)
}

func (c *member) nodegroupsDigest() string {
	var lines []string
	for name, definition := range c.master.Nodegroups().All() {
		lines = append(lines, data.Repr(name)+data.Repr(definition))
	}
	slices.Sort(lines)
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, lines)))
}

// lacksKeys reports a member that has yet to learn which keys are accepted.
func (c *member) lacksKeys() bool { return c != nil && !c.caughtUp.Load() }

func (c *member) lacksQuorum() bool { return c != nil && c.node.Quorum() != nil }

func (c *member) run() string {
	if c == nil {
		return ""
	}
	return c.node.Run()
}

// purge removes the facts of ids that have just lost their accepted keys.
func (c *member) purge(changed []*wire.Key, to wire.KeyState) {
	for _, key := range changed {
		if c != nil && key.GetState() == wire.KeyState_KEY_ACCEPTED && to != wire.KeyState_KEY_ACCEPTED && to != wire.KeyState_KEY_RETIRED {
			c.master.Roster.Purge(key.GetId())
		}
	}
}

// Describe implements cluster.Host.
func (c *member) Describe(p *wire.Pulse) {
	m := c.master
	p.Nodegroups, p.Sessions, p.Version = c.nodegroupsDigest(), int64(m.sessions.count()), version.Brine
	p.Applied, p.Leads, p.Seeding = m.store.Applied(), m.store.Leads(), c.seeding.Load()
	if err := m.store.Writable(); err != nil {
		p.Fault = wire.Text(m.Config.ClusterAddress + " cannot write to its store: " + err.Error())
	} else if !m.store.Filled() {
		p.Fault = m.Config.ClusterAddress + " is still catching up"
	}
	if c.lacksQuorum() {
		c.troubled.Store(new(time.Now()))
	}
}

// RunsChanged implements cluster.Host.
func (c *member) RunsChanged(runs []string) {
	before := c.peers
	c.peers = map[string]roster.Relay{}
	for _, run := range runs {
		if c.peers[run] = before[run]; before[run] == nil {
			c.peers[run] = &otherMember{member: c, run: run}
		}
	}
	if len(before)+len(runs) > 0 {
		c.master.Roster.SetMembers(c.peers)
	}
	for run, relay := range before {
		if c.peers[run] == nil {
			c.master.Jobs.RelayEnded(relay)
		}
	}
}

// RunEnded implements cluster.Host.
func (c *member) RunEnded(cause error) {
	run := c.run()
	for _, s := range c.master.sessions.all() {
		if s.run != run {
			s.Close(cause)
		}
	}
}
