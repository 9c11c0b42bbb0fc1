// Package config reads Salt's master and minion configuration, unchanged.
//
// Each key is declared once, as a field with these tags:
//
//	key:"name"        the key in the file
//	default:"10"      its default, as YAML; {role} stands for master or minion, and {conf} for etc/salt
//	min, max          the range of a number, in the unit of the file
//	unit:"1m"         the unit of a duration, if it is not seconds
//	oneof:"a b"       the words that are allowed
//	path:"rooted"     a path that is placed under root_dir
//
// Keys that no field declares are kept in Opts.
package config

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Common holds what masters and minions both have.
type Common struct {
	ConfigDir string
	RootDir   string `key:"root_dir"` // first, since other paths depend on it
	StateDir  string `key:"state_dir" default:"/var/lib/brine" path:"rooted"`
	CacheDir  string `key:"cachedir" default:"/var/cache/salt/{role}" path:"rooted"`
	SockDir   string `key:"sock_dir" default:"/var/run/salt/{role}" path:"rooted"`
	PidFile   string `key:"pidfile" default:"/var/run/salt-{role}.pid" path:"rooted"`
	LogFile   string `key:"log_file" default:"/var/log/salt/{role}" path:"rooted"`

	LogLevel        string `key:"log_level" default:"warning" oneof:"all garbage trace debug profile info warn warning error critical quiet"`
	LogLevelLogfile string `key:"log_level_logfile" oneof:"all garbage trace debug profile info warn warning error critical quiet"`

	User         string `key:"user"` // empty if unset
	Output       string `key:"output"`
	OutputIndent *int   `key:"output_indent" max:"1000"` // nil if unset

	// These two have no default in Opts, where it would hide a grain or pillar from config.get.
	Color      bool      `key:"color"`      // true if unset
	Nodegroups *data.Map `key:"nodegroups"` // never nil

	FileServer
	Pillar
	Extensions
	StateOutput

	// Opts holds every key, with defaults and resolved paths, as Salt's __opts__.
	Opts     *data.Map
	Warnings []string
	Stamp    Stamp

	sources sources
}

// sharedOpts declares the keys that are read only from Opts, by functions and templates.
type sharedOpts struct {
	PKIDir    string `key:"pki_dir" default:"/{conf}/pki/{role}" path:"rooted"`
	HashType  string `key:"hash_type" default:"sha256"`
	Test      bool   `key:"test" default:"false"`
	Saltenv   string `key:"saltenv" default:"null"`
	Pillarenv string `key:"pillarenv" default:"null"`
	Renderer  string `key:"renderer" default:"jinja|yaml"`
}

// Where returns the "file:line" that sets a key, or a key nested in it; "" for a default.
func (c *Common) Where(keys ...string) string {
	return position(c.sources.find(c.Opts, keys))
}

// DefaultDir returns the configuration directory to use when a command names none.
func DefaultDir() string { return cmp.Or(os.Getenv("SALT_CONFIG_DIR"), systemDir()) }

func systemDir() string { return filepath.Join(systemRoot(), confFolder) }

// An Error reports configuration that cannot be used.
type Error struct {
	File    string
	Line    int    // 0 if the whole file is at fault
	Key     string // the setting at fault, if it is one
	Problem string
	Stamp   Stamp // changes when a repair may have been made
}

func (e *Error) Error() string {
	if e.File == "" {
		return e.Problem
	}
	return position(e.File, e.Line) + ": " + e.Problem
}

func position(file string, line int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// load reads the files of a role, and fills common and the structs in declared from them.
func (l *loader) load(common *Common, overrides *data.Map, declared ...any) error {
	// A mistyped folder must not fall back to the defaults, which name the system's own daemon.
	if info, err := os.Stat(l.dir); l.dir != systemDir() && err != nil {
		return &Error{File: l.dir, Problem: "there is no such folder", Stamp: StampOf(l.dir)}
	} else if err == nil && !info.IsDir() {
		return &Error{File: l.dir, Problem: "it is a file; name the folder that holds the configuration", Stamp: StampOf(l.dir)}
	}
	if err := l.readTree(); err != nil {
		return err
	}
	if err := l.checkOwners(); err != nil {
		return err
	}
	if overrides.Len() > 0 {
		l.opts.Update(overrides.Clone())
		l.sources = append(l.sources, source{path: "command line", values: overrides})
	}
	l.opts.Update(l.repairs)
	l.normalize()
	if err := l.guardRoot(); err != nil {
		return err
	}
	common.Color, common.Nodegroups = true, &data.Map{}
	for _, settings := range append(declared, &sharedOpts{}, &stateOpts{}) {
		if err := l.decode(settings); err != nil {
			return err
		}
	}
	for _, finish := range []func(*loader) error{common.FileServer.finish, common.Pillar.finish, common.Extensions.finish} {
		if err := finish(l); err != nil {
			return err
		}
	}
	l.warnAboutKeys()
	if common.User == "" {
		if account, err := user.Current(); err == nil {
			l.opts.Set("user", account.Username)
		}
	}
	l.opts.Set("conf_file", l.mainFile())
	l.opts.Set("config_dir", l.dir)
	l.opts.Set("__role", l.role)
	common.ConfigDir, common.Opts, common.sources = l.dir, l.opts, l.sources
	return nil
}

// normalize rewrites Salt's other ways to say a thing into the one that is declared.
func (l *loader) normalize() {
	switch root := l.opts.Value("root_dir").(type) {
	case nil:
		l.opts.Set("root_dir", systemRoot())
	case string:
		l.opts.Set("root_dir", absolute(root))
	}
	if dir, _ := l.opts.Value("log_dir").(string); dir != "" {
		if file, _ := l.opts.Value("log_file").(string); !filepath.IsAbs(file) {
			l.opts.Set("log_file", filepath.Join(dir, cmp.Or(file, l.role)))
		}
	}
	if env := l.opts.Value("environment"); env != nil && l.opts.Value("saltenv") == nil {
		l.opts.Set("saltenv", env)
	}
	if list, ok := l.opts.Value("nodegroups").(*data.List); ok {
		groups := &data.Map{}
		for _, item := range list.Items {
			group, ok := item.(*data.Map)
			if !ok {
				return
			}
			groups.Update(group)
		}
		l.opts.Set("nodegroups", groups)
	}
}

// absolute leaves path alone if the working directory is gone; opening it then says so.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
