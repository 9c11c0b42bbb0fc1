// Package sysctlstate holds the sysctl state.
package sysctlstate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/brine-fleet/brine/internal/builtin/modules/sysctl"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the state to r.
func Register(r *state.Registry) {
	state.Add(r, "sysctl.present", "Set a kernel parameter, now and at each boot.", present).Strict = true
}

type presentArgs struct {
	Name   string     `arg:"name,required" doc:"the parameter, such as vm.swappiness"`
	Value  data.Value `arg:"value,required" doc:"a number or text"`
	Config string     `arg:"config" doc:"the file; by default /etc/sysctl.d/99-salt.conf under systemd, and otherwise /etc/sysctl.conf"`
}

func present(_ context.Context, env fn.Env, a presentArgs) (state.Plan, error) {
	switch a.Value.(type) {
	case nil, *data.List, *data.Map:
		return state.Plan{}, fmt.Errorf("value: got %s, want a number or text", data.TypeName(a.Value))
	}
	value, config := data.Str(a.Value), cmp.Or(a.Config, sysctl.DefaultConfig(env))
	setting, err := sysctl.NewSetting(a.Name, value)
	if err != nil {
		return state.Plan{}, err
	}
	saved, err := setting.SavedIn(config)
	comment := fmt.Sprintf("Sysctl option %s set to be changed to %s", a.Name, value)
	switch active := setting.Active(); {
	case err != nil || (saved && active):
		return state.Plan{Comment: fmt.Sprintf("Sysctl value %s = %s is already set", a.Name, value)}, err
	case active:
		comment = "Sysctl value is currently set on the running system but not in a config file. " + comment + " in config file."
	}
	return state.Plan{
		Comment: comment,
		Done:    fmt.Sprintf("Updated sysctl value %s = %s", a.Name, value),
		Apply: textfile.Commit(data.MapOf(a.Name, a.Value), func(ctx context.Context) error {
			if err := setting.Persist(ctx, config); err != nil {
				return fmt.Errorf("failed to set %s to %s: %w", a.Name, value, err)
			}
			return nil
		}),
	}, nil
}
