// Package service is Salt's service module. The init and os_family grains choose the service manager.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// An Action is something done to a service's processes.
type Action string

// The actions, as every manager spells them.
const (
	Start       Action = "start"
	Stop        Action = "stop"
	Restart     Action = "restart"
	Reload      Action = "reload"
	ForceReload Action = "force-reload"
)

// Options adjust an action, or whether a service starts at boot. A manager ignores those that it has no use for.
type Options struct {
	NoBlock       bool
	Unmask        bool
	UnmaskRuntime bool
	Runlevels     []string
	Timeout       time.Duration // how long Windows and launchd are waited for; 0 for defaultTimeout
	StartType     string        // of Windows, for an enabled service; "" for auto
	StartDelayed  bool
}

const defaultTimeout = 90 * time.Second

// await asks until done says so, the timeout passes or ctx ends.
func (o Options) await(ctx context.Context, done func() (bool, error)) error {
	limit := cmp.Or(o.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("that has not happened within %v seconds", limit.Seconds()))
	defer cancel()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if finished, err := done(); finished || err != nil {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// A backend is one service manager. The names that it is given have passed checkName.
type backend interface {
	// all returns sorted names.
	all(ctx context.Context) ([]string, error)
	available(ctx context.Context, name string) (bool, error)
	enabled(ctx context.Context, name string) (bool, error)
	running(ctx context.Context, name string) (bool, error)
	act(ctx context.Context, name string, action Action, o Options) error
	setEnabled(ctx context.Context, name string, enabled bool, o Options) error
}

// A nativeBackend is the manager of Windows or macOS. It cannot reload a service.
type nativeBackend interface {
	backend
	// pid returns the process of a service, or 0.
	pid(ctx context.Context, name string) int
	// commandFor returns one that stops or restarts a service, and needs no more of its caller.
	commandFor(name string, action Action) ([]string, error)
}

// module reads files below root.
type module struct{ root string }

func (m module) backend(env fn.Env) backend {
	grains := env.Grains()
	switch family := grains.Value("os_family"); {
	case hostos.Windows:
		return windowsBackend()
	case grains.Value("init") == "launchd":
		return &launchd{root: m.root}
	case grains.Value("init") == "systemd":
		return &systemd{root: m.root}
	case family == "Alpine" || family == "Gentoo":
		return openRC{}
	}
	return sysV(m)
}

// Offline reports whether the host has systemd but was not booted, as a chroot or an image being built.
func Offline(env fn.Env) bool {
	if _, isSysV := (module{}).backend(env).(sysV); !isSysV || env.Grains().Value("init") == "sysvinit" {
		return false
	}
	_, err := hosttool.Find("systemctl")
	return err == nil
}

// A Service is a name, which need not exist, and its manager. It is for one goroutine, and for a
// short time: it remembers what systemd said until it next acts.
type Service struct {
	Name    string
	module  module
	env     fn.Env
	backend backend
	putOff  *bool // the last action waits for the end of the job
}

// Find returns the service called name.
func Find(env fn.Env, name string) (Service, error) { return module{root: "/"}.find(env, name) }

func (m module) find(env fn.Env, name string) (Service, error) {
	if err := checkName(name); err != nil {
		return Service{}, err
	}
	s := Service{Name: name, module: m, env: env, backend: m.backend(env), putOff: new(bool)}
	if units := (&systemd{root: m.root, offline: true}); Offline(env) && !sysV(m).has(name) && units.hasFile(name) {
		s.backend = units
	}
	return s, nil
}

// checkName keeps a name from being an option, or a path to some other program.
func checkName(name string) error {
	if name == "" || strings.Contains(name, "/") {
		return fmt.Errorf("service %q: want a name, with no slash", name)
	}
	return hosttool.CheckOperand("service", name)
}

// Available reports whether the service exists.
func (s Service) Available(ctx context.Context) (bool, error) {
	return s.backend.available(ctx, s.Name)
}

// Runnable is false for a unit of a systemd that is not running.
func (s Service) Runnable() bool {
	units, isSystemd := s.backend.(*systemd)
	return !isSystemd || !units.offline
}

// Running asks the manager. Given sig, it looks for a matching process instead, unless the manager
// is systemd, which knows.
func (s Service) Running(ctx context.Context, sig string) (bool, error) {
	if _, tracksProcesses := s.backend.(*systemd); sig != "" && !tracksProcesses {
		pids, err := fn.Call(ctx, s.env, "status.pid", sig)
		return data.Truthy(pids), err
	}
	return s.backend.running(ctx, s.Name)
}

// Enabled reports whether the service starts at boot. For OpenRC, it must do so in each of runlevels.
func (s Service) Enabled(ctx context.Context, runlevels []string) (bool, error) {
	if rc, ok := s.backend.(openRC); ok {
		return rc.enabledIn(ctx, s.Name, runlevels)
	}
	return s.backend.enabled(ctx, s.Name)
}

// Disabled is not always the opposite of Enabled: only for systemd is a missing service disabled,
// and for OpenRC the service must start in none of runlevels.
func (s Service) Disabled(ctx context.Context, runlevels []string) (bool, error) {
	switch b := s.backend.(type) {
	case openRC:
		return b.disabledIn(ctx, s.Name, runlevels)
	case sysV:
		if !b.has(s.Name) {
			return false, nil
		}
	}
	enabled, err := s.backend.enabled(ctx, s.Name)
	return !enabled, err
}

// Do carries out an action. One that would end the minion under its own job is put off until that has ended.
func (s Service) Do(ctx context.Context, action Action, o Options) error {
	if done, err := s.actOnMinion(ctx, action, o); done {
		return err
	}
	return s.backend.act(ctx, s.Name, action, o)
}

// Reloads reports whether the manager has such an action.
func (s Service) Reloads() bool {
	_, isNative := s.backend.(nativeBackend)
	return !isNative
}

// Waits reports whether Do returns only once the action has ended.
func (s Service) Waits(o Options) bool {
	_, isSystemd := s.backend.(*systemd)
	return !*s.putOff && (!isSystemd || !o.NoBlock)
}

// SetEnabled chooses whether the service starts at boot.
func (s Service) SetEnabled(ctx context.Context, enabled bool, o Options) error {
	return s.backend.setEnabled(ctx, s.Name, enabled, o)
}

// Stale reports whether systemd has yet to read a change to the unit's files.
func (s Service) Stale(ctx context.Context) (bool, error) {
	if units, ok := s.backend.(*systemd); ok {
		return units.stale(ctx, s.Name)
	}
	return false, nil
}

// Refresh has systemd read its files if the unit is stale. Every change does this first.
func (s Service) Refresh(ctx context.Context) error {
	if units, ok := s.backend.(*systemd); ok {
		return units.refresh(ctx, s.Name)
	}
	return nil
}

// ErrNoSystemd reports a request that only systemd could meet.
var ErrNoSystemd = errors.New("this needs systemd, which does not manage this host's services")

func (s Service) systemd() (*systemd, error) {
	if units, ok := s.backend.(*systemd); ok {
		return units, nil
	}
	if Offline(s.env) {
		return &systemd{root: s.module.root, offline: true}, nil
	}
	return nil, ErrNoSystemd
}

// Masked reports whether the unit is masked: with runtime, until the next boot, and otherwise for good.
func (s Service) Masked(runtime bool) (bool, error) {
	units, err := s.systemd()
	return err == nil && units.masked(s.Name, runtime), err
}

// SetMasked adds or removes one of the two kinds of mask.
func (s Service) SetMasked(ctx context.Context, masked, runtime bool) error {
	units, err := s.systemd()
	if err != nil {
		return err
	}
	return units.setMasked(ctx, s.Name, masked, runtime)
}

// namesIn lists a folder, which need not exist.
func namesIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func succeeds(ctx context.Context, program string, args ...string) (bool, error) {
	out, err := hosttool.Run(ctx, program, args...)
	return err == nil && out.Code == 0, err
}

// change sets no time limit: a database may take long to stop, and must not be cut short.
// What it starts is the service's, and stays if the job is killed.
func change(ctx context.Context, program string, args ...string) error {
	_, err := hosttool.Command{Name: program, Args: args, Timeout: -1}.Do(process.WithFamily(ctx, nil))
	return err
}
