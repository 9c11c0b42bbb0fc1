// Package service is Salt's service module. The init and os_family grains choose the service manager.
package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) { module{root: "/"}.register(r) }

// module reads files below root.
type module struct{ root string }

func (m module) register(r *fn.Registry) {
	fn.Add(r, "service.get_all", "List every service.", m.getAll)
	fn.Add(r, "service.available", "Report whether a service exists.", m.ask(backend.available, true))
	fn.Add(r, "service.missing", "Report whether a service does not exist.", m.ask(backend.available, false))
	fn.Add(r, "service.enabled", "Report whether a service starts at boot.", m.enabled)
	fn.Add(r, "service.disabled", "Report whether a service does not start at boot.", m.ask(backend.disabled, true))
	fn.Add(r, "service.status", "Report whether a service is running; for a glob, give a map.", m.status)
}

// A backend is one service manager. The names that it is given have passed checkName.
type backend interface {
	// all returns sorted names.
	all(ctx context.Context) ([]string, error)
	available(ctx context.Context, name string) (bool, error)
	enabled(ctx context.Context, name string) (bool, error)
	// disabled is not always the opposite of enabled: only for systemd is a missing service disabled.
	disabled(ctx context.Context, name string) (bool, error)
	running(ctx context.Context, name string) (bool, error)
}

func (m module) backend(env fn.Env) backend {
	grains := env.Grains()
	switch family := grains.Value("os_family"); {
	case grains.Value("init") == "systemd":
		return systemd(m)
	case family == "Alpine" || family == "Gentoo":
		return openRC{}
	}
	return sysV(m)
}

// checkName keeps a name from being an option, or a path to some other program.
func checkName(name string) error {
	if name == "" || strings.Contains(name, "/") {
		return fmt.Errorf("service %q: want a name, with no slash", name)
	}
	return hosttool.CheckOperand("service", name)
}

func (m module) getAll(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	b := m.backend(env)
	if rc, ok := b.(openRC); ok {
		return rc.runlevelMap(ctx)
	}
	names, err := b.all(ctx)
	return data.ListOf(names...), err
}

type nameArg struct {
	Name string `arg:"name,required" doc:"the service"`
}

// ask returns a function that reports whether the backend's answer to a question is the given one.
func (m module) ask(question func(backend, context.Context, string) (bool, error), answer bool) func(context.Context, fn.Env, nameArg) (data.Value, error) {
	return func(ctx context.Context, env fn.Env, a nameArg) (data.Value, error) {
		if err := checkName(a.Name); err != nil {
			return nil, err
		}
		got, err := question(m.backend(env), ctx, a.Name)
		return got == answer, err
	}
}

type enabledArgs struct {
	nameArg
	Runlevels []string  `arg:"runlevels,keyword" doc:"OpenRC: it must start in each of these"`
	Others    *data.Map `arg:"**kwargs" doc:"ignored, since states pass theirs on; but root is refused"`
}

func (m module) enabled(ctx context.Context, env fn.Env, a enabledArgs) (data.Value, error) {
	if a.Others.Value("root") != nil {
		return nil, fmt.Errorf("the argument %q is not supported", "root")
	}
	if rc, ok := m.backend(env).(openRC); ok {
		return rc.enabledIn(ctx, a.Name, a.Runlevels)
	}
	return m.ask(backend.enabled, true)(ctx, env, a.nameArg)
}

type statusArgs struct {
	Name string `arg:"name,required" doc:"the service, or a glob"`
	Sig  string `arg:"sig" doc:"without systemd: look for a process that matches this instead"`
}

func (m module) status(ctx context.Context, env fn.Env, a statusArgs) (data.Value, error) {
	b := m.backend(env)
	if _, tracksProcesses := b.(systemd); a.Sig != "" && !tracksProcesses {
		pids, err := fn.Call(ctx, env, "status.pid", a.Sig)
		return data.Truthy(pids), err
	}
	pattern := glob.Compile(a.Name)
	if !pattern.HasWildcard() {
		return m.ask(backend.running, true)(ctx, env, nameArg{a.Name})
	}
	names, err := b.all(ctx)
	if err != nil {
		return nil, err
	}
	result := &data.Map{}
	for _, name := range names {
		if pattern.Match(name) && checkName(name) == nil {
			running, err := b.running(ctx, name)
			if err != nil {
				return nil, err
			}
			result.Set(name, running)
		}
	}
	return result, nil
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
