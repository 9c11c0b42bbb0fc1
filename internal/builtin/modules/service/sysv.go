package service

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
)

type sysV struct{ root string }

const scriptDir = "etc/init.d"

func (s sysV) all(context.Context) ([]string, error) {
	names, err := namesIn(filepath.Join(s.root, scriptDir))
	return slices.DeleteFunc(names, func(name string) bool {
		return name == "README" || name == "functions" || strings.HasPrefix(name, ".")
	}), err
}

func (s sysV) available(ctx context.Context, name string) (bool, error) {
	names, err := s.all(ctx)
	return slices.Contains(names, name), err
}

// enabled looks for a link such as S01cron, at boot or in the present runlevel.
func (s sysV) enabled(ctx context.Context, name string) (bool, error) {
	level, err := runlevel(ctx)
	if err != nil {
		return false, err
	}
	for _, dir := range []string{"etc/rcS.d", "etc/rc" + level + ".d"} {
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

func (s sysV) disabled(ctx context.Context, name string) (bool, error) {
	if available, err := s.available(ctx, name); err != nil || !available {
		return false, err
	}
	enabled, err := s.enabled(ctx, name)
	return !enabled, err
}

// running gives only the name of a script to service, which is a shell script and may split others.
func (s sysV) running(ctx context.Context, name string) (bool, error) {
	if available, err := s.available(ctx, name); err != nil || !available {
		return false, err
	}
	return succeeds(ctx, "service", name, "status")
}
