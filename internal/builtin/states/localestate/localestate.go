// Package localestate holds the locale states.
package localestate

import (
	"context"

	"github.com/brine-fleet/brine/internal/builtin/modules/locale"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "locale.present", "Generate a locale.", present).Strict = true
	state.Add(r, "locale.system", "Set the system's LANG.", system).Strict = true
}

type nameArg struct {
	Name string `arg:"name,required" doc:"the locale, such as en_US.UTF-8; a space and a charmap may follow"`
}

func present(ctx context.Context, env fn.Env, a nameArg) (state.Plan, error) {
	name, err := locale.Parse(a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	if available, err := name.Available(ctx); err != nil || available {
		return state.Plan{Comment: "Locale " + a.Name + " is already present"}, err
	}
	return state.Plan{
		Comment: "Locale " + a.Name + " needs to be generated",
		Done:    "Generated locale " + a.Name,
		Apply: textfile.Commit(data.MapOf("locale", a.Name), func(ctx context.Context) error {
			_, err := name.Generate(ctx, env)
			return err
		}),
	}, nil
}

func system(_ context.Context, env fn.Env, a nameArg) (state.Plan, error) {
	name, err := locale.Parse(a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	if current, err := locale.System(env); err != nil || current == name.String() {
		return state.Plan{Comment: "System locale " + a.Name + " already set"}, err
	}
	return state.Plan{
		Comment: "System locale " + a.Name + " needs to be set",
		Done:    "Set system locale " + a.Name,
		Apply:   textfile.Commit(data.MapOf("locale", a.Name), func(ctx context.Context) error { return name.MakeSystem(ctx, env) }),
	}, nil
}
