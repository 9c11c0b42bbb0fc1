package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
)

type sysV struct{ root string }

const scriptDir = "etc/init.d"

func (s sysV) all(context.Context) ([]string, error) {
	names, err := namesIn(filepath.Join(s.root, scriptDir))
	return slices.DeleteFunc(names, isClutter), err
}

func isClutter(name string) bool {
	return name == "README" || name == "functions" || strings.HasPrefix(name, ".")
}

func (s sysV) has(name string) bool {
	info, err := os.Stat(filepath.Join(s.root, scriptDir, name))
	return err == nil && !info.IsDir() && !isClutter(name)
}

func (s sysV) available(_ context.Context, name string) (bool, error) { return s.has(name), nil }

// enabled looks for a link such as S01cron, at boot or in the present runlevel.
func (s sysV) enabled(ctx context.Context, name string) (bool, error) {
	level, err := runlevel(ctx)
	if err != nil {
		return false, err
	}
	for _, dir := range []string{"etc/rcS.d", "etc/rc" + level + ".d", "etc/rc.d/rc" + level + ".d"} {
		links, err := namesIn(filepath.Join(s.root, dir))
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(links, func(link string) bool { return len(link) > 3 && link[0] == 'S' && link[3:] == name }) {
			return true, nil
		}
	}
	return false, nil
}

// runlevel is 2, Debian's default, where there is none, as in a container.
func runlevel(ctx context.Context) (string, error) {
	out, err := hosttool.Run(ctx, "runlevel")
	if err != nil && !errors.Is(err, hosttool.ErrNotInstalled) {
		return "", err
	}
	if levels := strings.Fields(out.Stdout); len(levels) == 2 {
		return levels[1], nil
	}
	return "2", nil
}

// running gives only the name of a script to service, which is a shell script and may split others.
func (s sysV) running(ctx context.Context, name string) (bool, error) {
	if !s.has(name) {
		return false, nil
	}
	program, args := s.command(name, "status")
	return succeeds(ctx, program, args...)
}

// command prefers service, which gives the script a clean environment.
func (s sysV) command(name string, action Action) (program string, args []string) {
	if _, err := hosttool.Find("service"); err == nil {
		return "service", []string{name, string(action)}
	}
	return filepath.Join(s.root, scriptDir, name), []string{string(action)}
}

func (s sysV) require(name string) error {
	if !s.has(name) {
		return fmt.Errorf("service %q has no script in /%s", name, scriptDir)
	}
	return nil
}

func (s sysV) act(ctx context.Context, name string, action Action, _ Options) error {
	if err := s.require(name); err != nil {
		return err
	}
	program, args := s.command(name, action)
	return change(ctx, program, args...)
}

// setEnabled first makes the links that the script's header asks for, since both tools only
// switch links that exist. Neither touches a script that already has some.
func (s sysV) setEnabled(ctx context.Context, name string, enabled bool, _ Options) error {
	if err := s.require(name); err != nil {
		return err
	}
	tool, install, words := "update-rc.d", []string{name, "defaults"}, map[bool]string{true: "enable", false: "disable"}
	if _, err := hosttool.Find(tool); err != nil {
		tool, install, words = "chkconfig", []string{"--add", name}, map[bool]string{true: "on", false: "off"}
	}
	if err := change(ctx, tool, install...); err != nil {
		return err
	}
	return change(ctx, tool, name, words[enabled])
}
