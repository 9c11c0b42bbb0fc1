package master

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strconv"
	"time"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/master/saltimport"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/lang/target"
)

const storeFolder = "store"

func readSalt(cfg *config.Master) (*saltimport.Source, error) {
	cacheDir := cfg.CacheDir
	if !cfg.MinionDataCache {
		cacheDir = ""
	}
	source, err := saltimport.Read(cfg.PKIDir, cacheDir)
	if err == nil {
		source.CheckRule = func(rule target.Spec) error { return checkSupplied(rule, cfg.Nodegroups) }
	}
	return source, err
}

// Migrate imports Salt's keys and cache into a master that is not running, and returns what it did.
func Migrate(cfg *config.Master, dryRun bool, log *slog.Logger) (*saltimport.Plan, error) {
	dir := filepath.Join(cfg.StateDir, "master")
	if replica := filepath.Join(dir, replicaFolder); exists(replica) {
		return nil, fmt.Errorf("this master is in a cluster, which takes keys only from a member that is joining; stop it, move %s and %s away, "+
			"run brine migrate and start it again: the cluster gets the ids that it has never had", replica, filepath.Join(dir, storeFolder))
	}
	source, err := readSalt(cfg)
	if err != nil {
		return nil, err
	}
	if dryRun && !exists(filepath.Join(dir, storeFolder)) {
		return source.Plan(nil)
	}
	release, err := statedir.Claim(dir)
	if errors.Is(err, statedir.ErrClaimed) {
		return nil, errors.New("the master of Brine is running; stop it, run brine migrate, and start it again")
	} else if err != nil {
		return nil, err
	}
	defer release()
	if !exists(filepath.Join(dir, storeFolder)) {
		if err := saltimport.Begin(dir); err != nil {
			return nil, err
		}
	}
	s, err := store.Open(filepath.Join(dir, storeFolder), retention(cfg), log)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if dryRun {
		return source.Plan(s)
	}
	return importInto(s, source, dir, log)
}

func importInto(s *store.Store, source *saltimport.Source, dir string, log *slog.Logger) (*saltimport.Plan, error) {
	plan, err := source.Plan(s)
	if err != nil {
		return nil, err
	}
	return plan, plan.Apply(dir, s, audit.New(s, nil, nil, false, log))
}

// openStore opens the master's own store. A lone master's first start imports what Salt has left, so
// that no stranger can ask for one of its ids meanwhile.
func (m *Master) openStore(dir string) (err error) {
	cfg, path := m.Config, filepath.Join(dir, storeFolder)
	if cfg.ClusterID == "" && !exists(path) && exists(filepath.Join(cfg.PKIDir, "minions")) {
		// While Salt's master runs its keys may still change, and a later import would not undo this one.
		free, err := listen(cfg, "ret_port", cfg.RetPort)
		if err != nil {
			return err
		}
		if err := errors.Join(free.Close(), saltimport.Begin(dir)); err != nil {
			return err
		}
	}
	if m.store, err = store.Open(path, retention(cfg), m.log); err != nil || !saltimport.Unfinished(dir) {
		return err
	}
	source, err := readSalt(cfg)
	if err != nil {
		return err
	}
	plan, err := importInto(m.store, source, dir, m.log)
	if err != nil {
		return err
	}
	for _, warning := range append(plan.Left, plan.Warnings...) {
		m.log.Warn(warning)
	}
	m.log.Warn("imported Salt's keys and cache", "from", cfg.PKIDir, "keys", len(plan.Keys), "grains", plan.Grains.Minions, "mines", plan.Mines.Minions)
	return nil
}

// Age returns how long ago a time was, roughly.
func Age(then time.Time) string {
	age := max(0, clock.Since(then))
	switch {
	case age < 2*time.Hour:
		return strconv.Itoa(int(age.Minutes())) + " minute(s)"
	case age < 48*time.Hour:
		return strconv.Itoa(int(age.Hours())) + " hours"
	}
	return strconv.Itoa(int(age.Hours()/24)) + " days"
}

// ImportedNotice tells how old some minions' data from Salt's cache is. It is empty if there is none.
func ImportedNotice(what string, cached saltimport.Cached) string {
	if cached.Minions == 0 {
		return ""
	}
	return fmt.Sprintf("the %s of %d minion(s) came from Salt's cache, and the oldest was written %s ago", what, cached.Minions, Age(cached.Oldest))
}

// decidedByImport counts the minions that imported grains select or rule out.
func (r *Resolution) decidedByImport() (cached saltimport.Cached) {
	for _, minion := range r.Roster.Imported {
		if r.Target.Match(target.Facts{ID: minion.ID, Pillar: minion.Pillar}) != r.Target.Match(minion.Facts) {
			cached.Add(minion.Imported)
		}
	}
	return cached
}
