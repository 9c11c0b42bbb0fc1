package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

type systemd struct {
	root    string
	offline bool // it is not running, so only its files can be read and changed

	last *unit // what it last said; nil after any change
}

// A unit is systemd's view of one.
type unit struct {
	name                   string
	known, active, changed bool
}

const (
	localUnitDir   = "etc/systemd/system"
	runtimeUnitDir = "run/systemd/system"
)

var unitDirs = []string{"lib/systemd/system", "usr/lib/systemd/system", localUnitDir}

func isUnit(name string) bool {
	return slices.Contains([]string{
		".service", ".socket", ".device", ".mount", ".automount", ".swap", ".target", ".path", ".timer", ".slice", ".scope",
	}, filepath.Ext(name))
}

func unitName(name string) string {
	if isUnit(name) {
		return name
	}
	return name + ".service"
}

// all includes init scripts, which systemd also runs.
func (s *systemd) all(context.Context) ([]string, error) {
	var all []string
	for _, dir := range append([]string{scriptDir}, unitDirs...) {
		names, err := namesIn(filepath.Join(s.root, dir))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			switch {
			case dir == scriptDir && process.IsExecutable(filepath.Join(s.root, dir, name)):
				all = append(all, name)
			case dir != scriptDir && isUnit(name):
				all = append(all, strings.TrimSuffix(name, ".service"))
			}
		}
	}
	return sortedSet(all), nil
}

// hasFile reports whether there is a file for the unit, or for its template.
func (s *systemd) hasFile(name string) bool {
	names := []string{unitName(name)}
	if template, _, isInstance := strings.Cut(names[0], "@"); isInstance {
		names = append(names, template+"@"+filepath.Ext(names[0]))
	}
	for _, dir := range unitDirs {
		for _, name := range names {
			if _, err := os.Stat(filepath.Join(s.root, dir, name)); err == nil {
				return true
			}
		}
	}
	return false
}

// describe answers with one call all that a state asks about a unit's processes.
func (s *systemd) describe(ctx context.Context, name string) (unit, error) {
	switch {
	case s.last != nil && s.last.name == name:
		return *s.last, nil
	case glob.Compile(name).HasWildcard(): // systemctl would describe whatever matches.
		return unit{}, nil
	case s.offline || strings.Contains(unitName(name), "@."): // A template has no state of its own.
		return unit{known: s.hasFile(name)}, nil
	}
	properties, err := s.show(ctx, name, "--property=LoadState,ActiveState,NeedDaemonReload")
	if err != nil {
		return unit{}, err
	}
	load, activity := properties.Value("LoadState"), data.Str(properties.Value("ActiveState"))
	// A file that is newer than systemd's last look makes a unit, as soon as it looks again.
	unread := load == "not-found" && (s.hasFile(name) || process.IsExecutable(filepath.Join(s.root, scriptDir, name)))
	s.last = &unit{
		name:    name,
		known:   load != "not-found" || activity != "inactive" || unread, // One that lost its file may still run.
		active:  slices.Contains([]string{"active", "reloading", "refreshing"}, activity),
		changed: unread || properties.Value("NeedDaemonReload") == "yes",
	}
	return *s.last, nil
}

func (*systemd) show(ctx context.Context, name string, options ...string) (*data.Map, error) {
	out, err := hosttool.Do(ctx, "systemctl", slices.Concat([]string{"show"}, options, []string{"--", unitName(name)})...)
	return parseProperties(out.Stdout), err
}

// parseProperties makes a map of a command such as "{ path=/bin/x ; pid=0 }", and lists where Salt does.
func parseProperties(output string) *data.Map {
	properties := &data.Map{}
	for line := range strings.Lines(output) {
		key, value, found := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		switch {
		case !found:
		case strings.HasPrefix(value, "{ "):
			properties.Set(key, parseProperties(strings.ReplaceAll(strings.TrimSuffix(value[2:], " }"), " ; ", "\n")))
		case key == "Before" || key == "After" || key == "Wants":
			properties.Set(key, data.ListOf(strings.Fields(value)...))
		default:
			properties.Set(key, value)
		}
	}
	return properties
}

// list returns the units that have the wanted word in a column of one of systemctl's tables.
func (*systemd) list(ctx context.Context, column int, wanted, command string) (*data.List, error) {
	output, err := hosttool.Read(ctx, "systemctl", command, "--full", "--plain", "--no-legend", "--no-pager")
	var names []string
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) > column && fields[column] == wanted && filepath.Ext(fields[0]) != ".scope" {
			names = append(names, strings.TrimSuffix(fields[0], ".service"))
		}
	}
	return data.ListOf(sortedSet(names)...), err
}

func (s *systemd) available(ctx context.Context, name string) (bool, error) {
	u, err := s.describe(ctx, name)
	return u.known, err
}

func (s *systemd) running(ctx context.Context, name string) (bool, error) {
	u, err := s.describe(ctx, name)
	return u.active, err
}

func (s *systemd) stale(ctx context.Context, name string) (bool, error) {
	u, err := s.describe(ctx, name)
	return u.changed, err
}

// enabled leaves init scripts to systemctl, which asks the distribution's own tool about them.
func (s *systemd) enabled(ctx context.Context, name string) (bool, error) {
	out, err := hosttool.Run(ctx, "systemctl", "is-enabled", "--", unitName(name))
	switch {
	case out.Stdout == "alias" && !s.offline: // That counts as a success, whatever the state of the unit behind it.
		properties, err := s.show(ctx, name, "--property=Id")
		if id, _ := properties.Value("Id").(string); id != "" && id != unitName(name) {
			return s.enabled(ctx, id)
		}
		return err == nil, err
	case err != nil || out.Code == 0:
		return err == nil, err
	case strings.Contains(out.Stderr, "Failed to connect to"): // That it could not be asked is not a "no".
		return false, fmt.Errorf("systemctl: %s", out.Stderr)
	case !strings.Contains(name, "@"):
		return false, nil
	}
	// An older systemd does not report the instances of a template.
	dirs, _ := filepath.Glob(filepath.Join(s.root, localUnitDir, "*.wants"))
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, err := os.Readlink(filepath.Join(dir, unitName(name)))
		return err == nil
	}), nil
}

func (s *systemd) masked(name string, runtime bool) bool {
	dir := localUnitDir
	if runtime {
		dir = runtimeUnitDir
	}
	target, _ := os.Readlink(filepath.Join(s.root, dir, unitName(name)))
	return target == os.DevNull
}

func (s *systemd) daemonReload(ctx context.Context) error {
	s.last = nil
	return change(ctx, "systemctl", "--system", "daemon-reload")
}

func (s *systemd) refresh(ctx context.Context, name string) error {
	if stale, err := s.stale(ctx, name); err != nil || !stale {
		return err
	}
	return s.daemonReload(ctx)
}

// prepare makes systemd see the unit as its files now describe it.
func (s *systemd) prepare(ctx context.Context, name string, o Options) error {
	for runtime, wanted := range map[bool]bool{false: o.Unmask, true: o.UnmaskRuntime} {
		if wanted {
			if err := s.setMasked(ctx, name, false, runtime); err != nil {
				return err
			}
		}
	}
	return s.refresh(ctx, name)
}

// change runs a command of systemctl on the unit.
func (s *systemd) change(ctx context.Context, name string, o Options, command ...string) error {
	if err := s.prepare(ctx, name, o); err != nil {
		return err
	}
	if o.NoBlock {
		command = append(command, "--no-block")
	}
	s.last = nil
	return change(ctx, "systemctl", append(command, "--", unitName(name))...)
}

func (s *systemd) act(ctx context.Context, name string, action Action, o Options) error {
	if s.offline { // In a chroot, systemctl would ignore the request, and succeed.
		return fmt.Errorf("cannot %s %s: systemd is not running", action, name)
	}
	return s.change(ctx, name, o, string(action))
}

func (s *systemd) setEnabled(ctx context.Context, name string, enabled bool, o Options) error {
	if enabled {
		return s.change(ctx, name, o, "enable")
	}
	return s.change(ctx, name, o, "disable")
}

func (s *systemd) setMasked(ctx context.Context, name string, masked, runtime bool) error {
	if s.masked(name, runtime) == masked {
		return nil
	}
	command := []string{"unmask"}
	if masked {
		command[0] = "mask"
	}
	if runtime {
		command = append(command, "--runtime")
	}
	return s.change(ctx, name, Options{}, command...)
}
