// Package access says who a caller of the master is, and what rules apply: it holds the
// configuration's users, their tokens, and the limits on failed logins.
package access

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/master/acl"
	"github.com/brine-fleet/brine/internal/fleet/master/eauth"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A policy is the access settings of one reading of the configuration.
type policy struct {
	config.Access
	local         acl.Users
	backends      map[string]backend
	barredUsers   acl.Names
	barredModules acl.Names
}

type backend struct {
	eauth.Backend
	users acl.Users
}

func readPolicy(cfg *config.Master) (p *policy, err error) {
	p = &policy{Access: cfg.Access, backends: map[string]backend{}}
	at := func(err error, keys ...string) error {
		return fmt.Errorf("%s: %s: %s: %w", cfg.Where(keys...), keys[0], keys[len(keys)-1], err)
	}
	var key string
	if p.local, key, err = acl.ParseUsers(cfg.PublisherACL, false); err != nil {
		return nil, at(err, "publisher_acl", key)
	}
	for key, list := range cfg.PublisherBlacklist.All() {
		switch key {
		case "users":
			p.barredUsers, err = acl.ParseNames(list)
		case "modules":
			p.barredModules, err = acl.ParseNames(list)
		default:
			err = errors.New("want users or modules")
		}
		if err != nil {
			return nil, at(err, "publisher_acl_blacklist", data.Str(key))
		}
	}
	for each, section := range cfg.ExternalAuth.All() {
		name, b := data.Str(each), backend{}
		settings, ok := section.(*data.Map)
		if !ok {
			return nil, at(fmt.Errorf("got %s, want a map from users to their rules", data.TypeName(section)), "external_auth", name)
		}
		if b.users, key, err = acl.ParseUsers(settings, true); err != nil {
			return nil, at(err, "external_auth", name, key)
		}
		if b.Backend, err = eauth.New(name, settings, cfg.Opts); err != nil {
			return nil, fmt.Errorf("%s: %w", cfg.Where("external_auth", name), err)
		}
		p.backends[name] = b
	}
	return p, nil
}

// Policies follows the access settings in the master's configuration files.
type Policies struct {
	dir string
	log *slog.Logger

	mu    sync.Mutex
	stamp config.Stamp
	last  *policy
}

// ReadPolicies fails, with the file and the line, if a rule is malformed.
func ReadPolicies(cfg *config.Master, log *slog.Logger) (*Policies, error) {
	first, err := readPolicy(cfg)
	return &Policies{dir: cfg.ConfigDir, log: log, stamp: cfg.Stamp, last: first}, err
}

// current returns the last good settings. It looks at the files on every call, so an edit counts at once.
func (p *Policies) current() *policy {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stamp.Changed() {
		if err := p.reload(); err != nil {
			p.log.Error("the master's configuration is broken, so the last good access rules stay in force", "error", err)
		}
	}
	return p.last
}

func (p *Policies) reload() error {
	cfg, err := config.ReloadMaster(p.dir, &p.stamp)
	if err != nil {
		return err
	}
	next, err := readPolicy(cfg)
	if err == nil {
		p.last = next
	}
	return err
}
