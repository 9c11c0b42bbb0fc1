package cmd

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// checkPermitted applies cmd_blacklist_glob and cmd_whitelist_glob. The blacklist wins.
func checkPermitted(env fn.Env, cmd data.Value) error {
	blacklist, err := globOption(env, "cmd_blacklist_glob")
	if err != nil {
		return err
	}
	whitelist, err := globOption(env, "cmd_whitelist_glob")
	if err != nil {
		return err
	}
	line := commandLine(cmd)
	matches := func(pattern string) bool { return glob.Match(pattern, line) }
	if slices.ContainsFunc(blacklist, matches) || (len(whitelist) > 0 && !slices.ContainsFunc(whitelist, matches)) {
		return saltError(`The shell command "%s" is not permitted`, text(cmd))
	}
	return nil
}

// globOption looks where config.get does. It does not call it, since that module can be disabled.
func globOption(env fn.Env, name string) (patterns []string, err error) {
	for _, source := range []*data.Map{env.Opts(), env.Grains(), env.Pillar()} {
		if value := source.Value(name); value != nil {
			if err := data.Assign(reflect.ValueOf(&patterns).Elem(), value); err != nil {
				return nil, fmt.Errorf("option %s: %w", name, err)
			}
			break
		}
	}
	return patterns, nil
}
