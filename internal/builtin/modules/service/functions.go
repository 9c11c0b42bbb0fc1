package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) { module{root: "/"}.register(r) }

func (m module) register(r *fn.Registry) {
	fn.Add(r, "service.get_all", "List every service.", m.getAll)
	fn.Add(r, "service.get_enabled", "List the services that start at boot.", m.listBy("enabled"))
	fn.Add(r, "service.get_disabled", "List the services that could start at boot, and do not.", m.listBy("disabled"))
	fn.Add(r, "service.get_static", "List the systemd units that cannot be enabled or disabled.", m.listBy("static"))
	fn.Add(r, "service.get_running", "List the running services.", m.getRunning)
	fn.Add(r, "service.offline", "Report whether systemd is installed but did not boot this system.", offline)
	fn.Add(r, "service.systemctl_reload", "Have systemd read its unit files again.", daemonReload)

	fn.Add(r, "service.available", "Report whether a service exists.", named(m, exists(true)))
	fn.Add(r, "service.missing", "Report whether a service does not exist.", named(m, exists(false)))
	fn.Add(r, "service.enabled", "Report whether a service starts at boot.", named(m, enabled))
	fn.Add(r, "service.disabled", "Report whether a service does not start at boot.", named(m, disabled))
	fn.Add(r, "service.status", "Report whether a service is running; for a glob, give a map.", m.status)
	fn.Add(r, "service.masked", "Report whether a systemd unit is masked.", named(m, masked))
	fn.Add(r, "service.show", "Return the properties of a systemd unit.", named(m, show))

	fn.Add(r, "service.start", "Start a service.", named(m, perform(Start)))
	fn.Add(r, "service.stop", "Stop a service.", named(m, perform(Stop)))
	fn.Add(r, "service.restart", "Restart a service.", named(m, perform(Restart)))
	fn.Add(r, "service.reload", "Have a service read its configuration again.", named(m, perform(Reload)))
	fn.Add(r, "service.force_reload", "Reload a service, or restart it if it cannot reload.", named(m, perform(ForceReload)))
	fn.Add(r, "service.zap", "Have OpenRC count a crashed service as stopped.", named(m, zap))
	fn.Add(r, "service.enable", "Make a service start at boot.", named(m, setEnabled(true)))
	fn.Add(r, "service.disable", "Keep a service from starting at boot.", named(m, setEnabled(false)))
	fn.Add(r, "service.mask", "Keep a systemd unit from being started at all.", named(m, setMasked(true)))
	fn.Add(r, "service.unmask", "Let a masked systemd unit be started.", named(m, setMasked(false)))
	registerForWindows(r)
}

type nameArg struct {
	Name string `arg:"name,required" doc:"the service"`
}

func (a nameArg) service() string { return a.Name }

// An operation is a function of one service.
type operation[A any] func(context.Context, Service, A) (data.Value, error)

func named[A interface{ service() string }](m module, run operation[A]) func(context.Context, fn.Env, A) (data.Value, error) {
	return func(ctx context.Context, env fn.Env, a A) (data.Value, error) {
		s, err := m.find(env, a.service())
		if err != nil {
			return nil, err
		}
		return run(ctx, s, a)
	}
}

func (m module) getAll(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	b := m.backend(env)
	if rc, ok := b.(openRC); ok {
		return rc.runlevelMap(ctx, false)
	}
	names, err := b.all(ctx)
	return data.ListOf(names...), err
}

// those returns the services that pass a test.
func those(ctx context.Context, b backend, test func(name string) (bool, error)) (data.Value, error) {
	names, err := b.all(ctx)
	names = slices.DeleteFunc(names, func(name string) bool {
		if err != nil || checkName(name) != nil {
			return true
		}
		var passes bool
		passes, err = test(name)
		return !passes
	})
	return data.ListOf(names...), err
}

func (m module) listBy(bootState string) func(context.Context, fn.Env, struct{}) (data.Value, error) {
	return func(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
		b := m.backend(env)
		if units, ok := b.(*systemd); ok {
			return units.list(ctx, 1, bootState, "list-unit-files")
		} else if bootState == "static" {
			return nil, ErrNoSystemd
		} else if jobs, ok := b.(*launchd); ok {
			return jobs.list(ctx, bootState)
		} else if rc, ok := b.(openRC); ok && bootState == "enabled" {
			return rc.runlevelMap(ctx, true)
		}
		return those(ctx, b, func(name string) (bool, error) {
			enabled, err := b.enabled(ctx, name)
			return enabled == (bootState == "enabled"), err
		})
	}
}

func (m module) getRunning(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	b := m.backend(env)
	if units, ok := b.(*systemd); ok {
		return units.list(ctx, 3, "running", "list-units")
	} else if jobs, ok := b.(*launchd); ok {
		return jobs.list(ctx, "running")
	}
	return those(ctx, b, func(name string) (bool, error) { return b.running(ctx, name) })
}

func offline(_ context.Context, env fn.Env, _ struct{}) (data.Value, error) { return Offline(env), nil }

func daemonReload(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	if Offline(env) { // It will read them when it starts.
		return true, nil
	}
	return true, new(systemd).daemonReload(ctx)
}

func exists(answer bool) operation[nameArg] {
	return func(ctx context.Context, s Service, _ nameArg) (data.Value, error) {
		available, err := s.Available(ctx)
		return available == answer, err
	}
}

type bootArgs struct {
	Runlevels []string  `arg:"runlevels,keyword" doc:"OpenRC: the runlevels in question"`
	Others    *data.Map `arg:"**kwargs" doc:"ignored, since states pass theirs on; but root is refused"`
}

func (a bootArgs) check() error {
	if a.Others.Value("root") != nil {
		return errors.New(`the argument "root" is not supported`)
	}
	return nil
}

type enabledArgs struct {
	nameArg
	bootArgs
}

func enabled(ctx context.Context, s Service, a enabledArgs) (data.Value, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	return s.Enabled(ctx, a.Runlevels)
}

func disabled(ctx context.Context, s Service, _ nameArg) (data.Value, error) {
	return s.Disabled(ctx, nil)
}

type statusArgs struct {
	Name string `arg:"name,required" doc:"the service, or a glob"`
	Sig  string `arg:"sig" doc:"without systemd: look for a process that matches this instead"`
}

func (m module) status(ctx context.Context, env fn.Env, a statusArgs) (data.Value, error) {
	s, err := m.find(env, a.Name)
	if err != nil {
		return nil, err
	}
	pattern := glob.Compile(a.Name)
	if _, isSystemd := s.backend.(*systemd); !pattern.HasWildcard() || (a.Sig != "" && !isSystemd) {
		return s.Running(ctx, a.Sig)
	}
	result := &data.Map{}
	_, err = those(ctx, s.backend, func(name string) (running bool, err error) {
		if pattern.Match(name) {
			running, err = s.backend.running(ctx, name)
			result.Set(name, running)
		}
		return running, err
	})
	return result, err
}

func show(ctx context.Context, s Service, _ nameArg) (data.Value, error) {
	units, err := s.systemd()
	if err != nil {
		return nil, err
	}
	return units.show(ctx, s.Name)
}

type actionArgs struct {
	nameArg
	NoBlock       *bool         `arg:"no_block" doc:"systemd: do not wait for the end; the default only for force_reload"`
	Unmask        bool          `arg:"unmask" doc:"systemd: first remove a lasting mask"`
	UnmaskRuntime bool          `arg:"unmask_runtime" doc:"systemd: first remove a runtime mask"`
	Timeout       time.Duration `arg:"timeout,keyword" doc:"Windows and launchd: seconds to wait for the end; by default 90"`
}

func (a actionArgs) options(noBlock bool) Options {
	if a.NoBlock != nil {
		noBlock = *a.NoBlock
	}
	return Options{NoBlock: noBlock, Unmask: a.Unmask, UnmaskRuntime: a.UnmaskRuntime, Timeout: a.Timeout}
}

// outcome follows Salt, where systemd's failure to bring a service up is an error, as is any on Windows
// or macOS, and any other is False.
func (s Service) outcome(up bool, err error) (data.Value, error) {
	_, isNative := s.backend.(nativeBackend)
	if _, isSystemd := s.backend.(*systemd); (isSystemd && up) || isNative {
		return true, err
	}
	return hosttool.Verdict(s.env, err)
}

func perform(action Action) operation[actionArgs] {
	return func(ctx context.Context, s Service, a actionArgs) (data.Value, error) {
		return s.outcome(action != Stop, s.Do(ctx, action, a.options(action == ForceReload)))
	}
}

func zap(ctx context.Context, s Service, _ nameArg) (data.Value, error) {
	if _, ok := s.backend.(openRC); !ok {
		return nil, errors.New("this needs OpenRC, which does not manage this host's services")
	}
	return hosttool.Verdict(s.env, s.Do(ctx, "zap", Options{}))
}

type enableArgs struct {
	actionArgs
	StartArgs
	bootArgs
}

// StartArgs say how Windows starts an enabled service.
type StartArgs struct {
	StartType    string `arg:"start_type,keyword" doc:"Windows: auto, the default, or manual, boot or system"`
	StartDelayed bool   `arg:"start_delayed,keyword" doc:"Windows: start it a while after the other automatic ones"`
}

func setEnabled(enabled bool) operation[enableArgs] {
	return func(ctx context.Context, s Service, a enableArgs) (data.Value, error) {
		if err := a.check(); err != nil {
			return nil, err
		}
		o := a.options(false)
		o.Runlevels, o.StartType, o.StartDelayed = a.Runlevels, a.StartType, a.StartDelayed
		return s.outcome(enabled, s.SetEnabled(ctx, enabled, o))
	}
}

type maskArgs struct {
	nameArg
	Runtime bool `arg:"runtime" doc:"the kind of mask that ends at the next boot"`
}

func masked(_ context.Context, s Service, a maskArgs) (data.Value, error) { return s.Masked(a.Runtime) }

func setMasked(masked bool) operation[maskArgs] {
	return func(ctx context.Context, s Service, a maskArgs) (data.Value, error) {
		return true, s.SetMasked(ctx, masked, a.Runtime)
	}
}
