package config

import (
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Syndic holds the settings of a master that has syndics below it, or is itself below another.
type Syndic struct {
	OrderMasters   bool     `key:"order_masters" default:"false"`
	AllowedSyndics []string `key:"allowed_syndics" default:"['*']"` // globs of ids

	SyndicMasters    []string `key:"syndic_master"` // each as host:port
	SyndicMasterPort int      `key:"syndic_master_port" default:"4506" min:"1" max:"65535"`
	SyndicFingers    []string `key:"syndic_finger"`
	SyndicPidFile    string   `key:"syndic_pidfile" default:"/var/run/salt-syndic.pid" path:"rooted"`
	SyndicLogFile    string   `key:"syndic_log_file" default:"/var/log/salt/syndic" path:"rooted"`
}

func (s *Syndic) finish(l *loader) error {
	for i, name := range s.SyndicMasters {
		var ok bool
		if s.SyndicMasters[i], ok = masterAddress(name, s.SyndicMasterPort); !ok {
			return l.badKey("syndic_master", fmt.Sprintf("got %q, want a host, or a host and a port", name))
		}
	}
	return nil
}

// LoadSyndic returns the minion configuration beside a master's, which gives salt-syndic its id
// and key. Where it sets no root_dir or id, the master's count.
func LoadSyndic(master *Master) (*Minion, error) {
	if len(master.SyndicMasters) == 0 {
		return nil, &Error{File: data.Str(master.Opts.Value("conf_file")), Problem: "syndic_master is not set, so there is no higher master to join"}
	}
	own, overrides := newLoader(master.ConfigDir, "minion"), &data.Map{}
	if err := own.readTree(); err != nil {
		return nil, err
	}
	for _, key := range []string{"root_dir", "state_dir", "id"} {
		if !own.opts.Has(key) && master.Where(key) != "" && (key != "state_dir" || !own.opts.Has("root_dir")) {
			overrides.Set(key, master.Opts.Value(key))
		}
	}
	self, err := LoadMinion(master.ConfigDir, overrides)
	if err != nil {
		return nil, err
	}
	// master_finger is for the minion's own master, which is often the one beside it.
	isAbove := func(address string) bool { return slices.Contains(master.SyndicMasters, address) }
	if len(master.SyndicFingers) > 0 || !slices.ContainsFunc(self.Masters, isAbove) {
		self.MasterFingers = master.SyndicFingers
	}
	self.IsSyndic = true
	return self, nil
}
