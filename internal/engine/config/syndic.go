package config

import "fmt"

// Syndic holds the settings of a master that has syndics below it, or is itself below another.
type Syndic struct {
	OrderMasters   bool     `key:"order_masters" default:"false"`
	AllowedSyndics []string `key:"allowed_syndics" default:"['*']"` // globs of ids

	SyndicMasters    []string `key:"syndic_master"` // each as host:port
	SyndicMasterPort int      `key:"syndic_master_port" default:"4506" min:"1" max:"65535"`
	SyndicFinger     string   `key:"syndic_finger" default:"''"`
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
