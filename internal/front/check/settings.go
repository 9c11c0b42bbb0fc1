package check

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/sdb"
	"github.com/brine-fleet/brine/internal/engine/beacon"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/pillar"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/engine/schedule"
	"github.com/brine-fleet/brine/internal/fleet/master/eauth"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// review reports what the loader of configuration refuses or passes over.
func (c *checker) review(r config.Review, scope Scope) {
	for _, fault := range r.Faults {
		kind := "setting"
		if fault.Key == "fileserver_backend" {
			kind = "fileserver"
		}
		c.found.add(lacks(kind, fault.Key, "the %s would not start: %s", scope, fault.Problem), scope, fault.File, fault.Line)
	}
	for _, s := range r.Ignored {
		if !slices.Contains(pillar.GitKeys(), s.Key) {
			c.found.add(ignored(s, scope), scope, s.File, s.Line)
		}
	}
}

// ignored weighs a key that has no effect. Most only tune Salt's processes and sockets.
func ignored(s config.Setting, scope Scope) *Finding {
	gone := func(severity Severity, consequence string) *Finding {
		return lacks("setting", s.Key, "Brine ignores %s: %s", s.Key, consequence).as(severity)
	}
	switch key := s.Key; {
	case key == "job_cache" && !data.Truthy(s.Value):
		return gone(Warning, "every job and its returns are stored")
	case !data.Truthy(s.Value):
	case key == "transport" && s.Value != "zeromq" && scope == Master:
		return lacks("setting", key, "with transport: %s this master cannot keep its stock minions, since Brine speaks only ZeroMQ to them; "+
			"move the fleet to transport: zeromq first, or convert every minion at once", data.Str(s.Value))
	case key == "key_pass" && scope == Master:
		return gone(Error, "stock minions need master.pem, which Brine reads only without a passphrase")
	case key == "require_minion_sign_messages":
		return gone(Warning, "it does not ask stock minions to sign their messages")
	case key == "master_tops" || key == "external_nodes":
		return gone(Error, "only top files give states to minions")
	case key == "engines":
		return gone(Error, "it runs no engines")
	case key == "event_return" || key == "ext_job_cache" || key == "return" || (key == "master_job_cache" && s.Value != "local_cache"):
		return gone(Error, "it has no returners, and keeps jobs and events in its own store")
	case key == "rest_tornado" || key == "rest_wsgi":
		return gone(Error, "salt-api takes its settings from rest_cherrypy")
	case key == "thorium_roots" || key == "range_server" || key == "vault" || key == "proxy" || key == "discovery" || key == "enable_ssh_minions":
		return gone(Error, "it does not have this feature")
	case key == "providers":
		return gone(Warning, "it chooses the package and service managers itself")
	case strings.HasSuffix(key, "_dirs"):
		return gone(Warning, "it loads no extensions of this kind")
	case strings.HasPrefix(key, "gitfs_env_"):
		return gone(Warning, "its name is now "+strings.Replace(key, "_env_", "_saltenv_", 1))
	case strings.HasPrefix(key, "winrepo_remotes"):
		return gone(Warning, "it does not fetch Windows package definitions")
	case key == "pillar_cache" || key == "pass_to_ext_pillars" || key == "metadata_server_grains" || key == "start_event_grains":
		return gone(Warning, "it does not have this feature")
	}
	return lacks("setting", s.Key, "%s has no effect in Brine", s.Key).as(Note)
}

// warned reports a daemon's own warnings, each of which starts with its place. They say more than a note does.
func (c *checker) warned(warnings []string, scope Scope) {
	for _, warning := range warnings {
		place, problem, _ := strings.Cut(warning, ": ")
		file, line := splitPlace(place)
		key, _, _ := strings.Cut(strings.TrimPrefix(problem, "Brine ignores "), ":")
		if known := c.found.bySubject[subject{scope, "setting", key, file}]; len(known) == 0 {
			c.found.add(lacks("setting", "", "%s", problem).as(Warning), scope, file, line)
		} else if known[0].Severity == Note {
			known[0].Severity, known[0].Message = Warning, problem
		}
	}
}

func (c *checker) addAt(f *Finding, scope Scope, place string) {
	file, line := splitPlace(place)
	c.found.add(f, scope, file, line)
}

func (c *checker) commonSettings(cfg *config.Common, scope Scope, scheduled string) {
	c.warned(cfg.Warnings, scope)
	for key, value := range cfg.Opts.All() {
		profile, _ := value.(*data.Map)
		if name := data.Str(key); profile.Has("driver") {
			if err := sdb.CheckDriver(name, profile.Value("driver")); err != nil {
				c.addAt(lacks("setting", name, "%v", err), scope, cfg.Where(name, "driver"))
			}
		}
	}
	if _, err := render.RecipeOf(nil, true, cfg.Opts); err != nil {
		c.addAt(lacks("renderer", "", "%v", err), scope, cfg.Where("renderer"))
	}
	all := cfg.Definitions("schedule", everyFile)
	for _, d := range all {
		entry, err := schedule.Read(d, all, schedule.Whens(cfg.Opts))
		if err != nil {
			c.addAt(lacks("setting", "schedule", "schedule: %s: %v", d.Name, err), scope, d.Where)
		} else if entry != nil {
			c.addAt(c.function(scheduled, entry.Function), scope, d.Where)
			c.needOnMaster(c.owner(scheduled, entry.Function), scope)
		}
	}
}

func everyFile(string) bool { return true }

func (c *checker) needOnMaster(u *unit, scope Scope) {
	if u != nil && scope == Master {
		u.scope = Master
	}
}

func (c *checker) masterSettings(ctx context.Context, cfg *config.Master, s *site) {
	c.commonSettings(&cfg.Common, Master, runnerKind)
	for key, value := range cfg.ExternalAuth.All() {
		settings, _ := value.(*data.Map)
		if _, err := eauth.New(data.Str(key), settings, cfg.Opts); err != nil {
			c.addAt(lacks("setting", "external_auth", "%v", err), Master, cfg.Where("external_auth", data.Str(key)))
		}
	}
	if cfg.Opts.Value("rest_cherrypy") != nil {
		api, err := config.LoadAPI(cfg)
		if fault, ok := errors.AsType[*config.Error](err); ok {
			c.found.add(lacks("setting", "rest_cherrypy", "salt-api would not start: %s", fault.Problem), Master, fault.File, fault.Line)
		} else if api != nil {
			c.warned(api.Warnings, Master)
		}
	}
	if cfg.OrderMasters {
		c.addAt(lacks("setting", "order_masters", "a stock salt-syndic cannot join Brine: swap the masters below at the same time").as(Warning), Master, cfg.Where("order_masters"))
	}
	for name := range cfg.Nodegroups.All() {
		if _, err := target.Parse(target.Spec{Type: "nodegroup", Expr: data.Str(name)}, cfg.Nodegroups); err != nil {
			c.addAt(lacks("target", data.Str(name), "nodegroup %s: %v", data.Str(name), err), Master, cfg.Where("nodegroups", data.Str(name)))
		}
	}
	for _, rule := range cfg.Rules {
		for _, entry := range rule.Files {
			if !c.addReactor(ctx, s, entry) {
				c.addAt(lacks("file", entry, "reactor: there is no file %s", entry).as(s.absence()), Master, cfg.Where("reactor"))
			}
		}
	}
}

func (c *checker) minionSettings(cfg *config.Minion) {
	c.commonSettings(&cfg.Common, Minion, executionKind)
	if cfg.FileClient != "local" {
		c.addFolders(&site{cfg: &cfg.Common, scope: Minion})
	}
	for _, d := range cfg.Definitions("beacons", everyFile) {
		if _, err := beacon.Read(d); err != nil {
			c.addAt(lacks(beaconKind, d.Name, "beacons: %s: %v", d.Name, err), Minion, d.Where)
		}
	}
	for _, d := range cfg.Definitions("mine_functions", everyFile) {
		c.addAt(c.function(executionKind, mineFunction(d)), Minion, d.Where)
	}
	if data.Truthy(cfg.Opts.Value("reactor")) {
		c.addAt(lacks("setting", "reactor", "Brine ignores reactor: only masters have one"), Minion, cfg.Where("reactor"))
	}
}

// mineFunction returns the function behind an item of mine_functions, which may be an alias.
func mineFunction(d config.Definition) string {
	items, isList := data.Items(d.Value)
	if !isList {
		items = []data.Value{d.Value}
	}
	for _, item := range items {
		if m, _ := item.(*data.Map); m.Has("mine_function") {
			return data.Str(m.Value("mine_function"))
		}
	}
	return d.Name
}

// assigned returns what is wrong with the beacons, schedule and mine functions that a pillar gives
// its minion, each with the keys that lead to it. It names keys, and never a value.
func (c *catalog) assigned(pillar *data.Map, report func(f *Finding, section, name string)) {
	for _, section := range []string{"beacons", "schedule", "mine_functions"} {
		all := config.DefinitionsIn(pillar, section, func(...string) string { return "" })
		for _, d := range all {
			var kind, problem string
			switch section {
			case "beacons":
				if _, err := beacon.Read(d); err != nil {
					kind, problem = beaconKind, "is a beacon that Brine does not have, or has a setting that it refuses"
				}
			case "schedule":
				if entry, err := schedule.Read(d, all, schedule.Whens(pillar)); err != nil {
					kind, problem = "setting", "has a setting that Brine refuses, such as a returner"
				} else if entry != nil && c.function(executionKind, entry.Function) != nil {
					kind, problem = executionKind, "runs a function that Brine does not have"
				}
			default:
				if d.Problem == "" && c.function(executionKind, mineFunction(d)) != nil {
					kind, problem = executionKind, "runs a function that Brine does not have"
				}
			}
			if problem != "" {
				f := lacks(kind, section+":"+d.Name, "the pillar's %s:%s %s", section, d.Name, problem)
				f.Scope = Minion
				report(f, section, d.Name)
			}
		}
	}
}
