package cmd

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// checkPermitted applies cmd_blacklist_glob and cmd_whitelist_glob. The blacklist wins.
func checkPermitted(ctx context.Context, env fn.Env, cmd data.Value) error {
	blacklist, err := globOption(ctx, env, "cmd_blacklist_glob")
	if err != nil {
		return err
	}
	whitelist, err := globOption(ctx, env, "cmd_whitelist_glob")
	if err != nil {
		return err
	}
	line := commandLine(cmd)
	matches := func(pattern string) bool { return glob.Match(pattern, line) }
	if slices.ContainsFunc(blacklist, matches) || (len(whitelist) > 0 && !slices.ContainsFunc(whitelist, matches)) {
		return fn.SaltError(`The shell command "%s" is not permitted`, text(cmd))
	}
	return nil
}

// globOption looks where config.get does. It does not call it, since that module can be disabled.
func globOption(ctx context.Context, env fn.Env, name string) (patterns []string, err error) {
	// A minion that has never had a pillar has no list there, and commands are how it gets mended.
	pillar, _ := env.Pillar(ctx)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for _, source := range []*data.Map{env.Opts(), env.Grains(), pillar} {
		if value := source.Value(name); value != nil {
			if err := data.Assign(reflect.ValueOf(&patterns).Elem(), value); err != nil {
				return nil, fmt.Errorf("option %s: %w", name, err)
			}
			break
		}
	}
	return patterns, nil
}
