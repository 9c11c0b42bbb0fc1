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
	"github.com/brine-fleet/brine/internal/lang/glob"
)

type systemd struct{ root string }

// noSuchUnit is the exit code of "systemctl status" for one.
const noSuchUnit = 4

func isUnit(name string) bool {
	return slices.Contains([]string{
		".service", ".socket", ".device", ".mount", ".automount", ".swap", ".target", ".path", ".timer",
	}, filepath.Ext(name))
}

func unitName(name string) string {
	if isUnit(name) {
		return name
	}
	return name + ".service"
}

// systemctl returns the exit code. That systemd could not be asked is an error, not a "no".
func systemctl(ctx context.Context, name string, command ...string) (int, error) {
	out, err := hosttool.Run(ctx, "systemctl", append(command, "--", unitName(name))...)
	if err == nil && out.Code != 0 && strings.Contains(out.Stderr, "Failed to connect to") {
		err = fmt.Errorf("systemctl: %s", out.Stderr)
	}
	return out.Code, err
}

// all includes init scripts, which systemd also runs.
func (s systemd) all(context.Context) ([]string, error) {
	var all []string
	for _, dir := range []string{"lib/systemd/system", "usr/lib/systemd/system", "etc/systemd/system", scriptDir} {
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

func (systemd) available(ctx context.Context, name string) (bool, error) {
	if glob.Compile(name).HasWildcard() { // systemctl would succeed, whether or not anything matches.
		return false, nil
	}
	code, err := systemctl(ctx, name, "status", "--lines=0")
	return 0 <= code && code < noSuchUnit, err
}

// enabled leaves init scripts to systemctl, which asks the distribution's own tool about them.
func (s systemd) enabled(ctx context.Context, name string) (bool, error) {
	code, err := systemctl(ctx, name, "is-enabled")
	if err != nil || code == 0 || !strings.Contains(name, "@") {
		return code == 0, err
	}
	// An older systemd does not report the instances of a template.
	dirs, _ := filepath.Glob(filepath.Join(s.root, "etc/systemd/system/*.wants"))
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, err := os.Readlink(filepath.Join(dir, unitName(name)))
		return err == nil
	}), nil
}

func (s systemd) disabled(ctx context.Context, name string) (bool, error) {
	enabled, err := s.enabled(ctx, name)
	return !enabled, err
}

func (systemd) running(ctx context.Context, name string) (bool, error) {
	code, err := systemctl(ctx, name, "is-active")
	return code == 0, err
}
