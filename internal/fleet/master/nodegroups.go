package master

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// nodegroups follows the definitions in the master's configuration files.
type nodegroups struct {
	dir     string
	log     *slog.Logger
	changed func()

	mu     sync.Mutex
	stamp  config.Stamp
	groups *data.Map
	broken map[string]error // those of groups that were broken from the start
	fault  error            // why the files as they are now are not in force
}

func newNodegroups(cfg *config.Master, log *slog.Logger, changed func()) *nodegroups {
	n := &nodegroups{dir: cfg.ConfigDir, log: log, changed: changed, stamp: cfg.Stamp, groups: cfg.Nodegroups, broken: target.CheckNodegroups(cfg.Nodegroups)}
	for name, err := range n.broken {
		log.Warn("a nodegroup is broken, so targets that use it will fail", "at", cfg.Where("nodegroups", name), "error", err)
	}
	return n
}

// current returns the last good definitions, and the fault in a later edit if there is one.
// It looks at the files on every call, so an edit counts for the very next command.
func (n *nodegroups) current() (groups *data.Map, fault error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.stamp.Changed() {
		if n.fault = n.reload(); n.fault != nil {
			n.fault = fmt.Errorf("the master's configuration is broken, so the last good nodegroups stay in force: %w", n.fault)
			n.log.Error(n.fault.Error())
		} else {
			n.log.Info("nodegroups reloaded")
		}
	}
	return n.groups, n.fault
}

func (n *nodegroups) reload() error {
	cfg, err := config.ReloadMaster(n.dir, &n.stamp)
	if err != nil {
		return err
	}
	broken := target.CheckNodegroups(cfg.Nodegroups)
	for _, name := range slices.Sorted(maps.Keys(broken)) {
		if n.broken[name] == nil {
			return fmt.Errorf("%s: %w", cfg.Where("nodegroups", name), broken[name])
		}
	}
	if data.Repr(n.groups) != data.Repr(cfg.Nodegroups) {
		n.groups, n.broken = cfg.Nodegroups, broken
		n.changed()
	}
	return nil
}

// Nodegroups returns the definitions that are in force.
func (m *Master) Nodegroups() *data.Map {
	groups, _ := m.nodegroups.current()
	return groups
}
