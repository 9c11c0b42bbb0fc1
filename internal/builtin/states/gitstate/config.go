package gitstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/git"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type scopeArgs struct {
	Repo   string `arg:"repo" doc:"path of the repository; required unless global is set"`
	Global bool   `arg:"global" doc:"use the user's global configuration"`
	git.Runner
}

func (a scopeArgs) open(ctx context.Context) (git.Config, error) {
	if a.Repo == "" && !a.Global {
		return git.Config{}, errors.New("Non-global config options require the 'repo' argument to be set")
	}
	return a.OpenConfig(ctx, a.Repo, a.Global)
}

// shown returns values as a list without the credentials of URLs, or None if there are none.
func shown(values []string) data.Value {
	if len(values) == 0 {
		return nil
	}
	list := &data.List{}
	for _, value := range values {
		list.Items = append(list.Items, usertool.Redact(value))
	}
	return list
}

type configSetArgs struct {
	Name string `arg:"name,required" doc:"the key, such as user.name"`
	git.Values
	scopeArgs
}

func configSet(ctx context.Context, _ fn.Env, a configSetArgs) (state.Plan, error) {
	wanted, err := a.List()
	if err != nil {
		return state.Plan{}, err
	}
	name, value := usertool.Redact(a.Name), data.Str(shown(wanted))
	key := "'" + name + "'"
	if a.Global {
		key = "Global key " + key
	}
	if a.Value != nil {
		value = "'" + usertool.Redact(*a.Value) + "'"
	}
	var old []string
	config, err := a.open(ctx)
	if err == nil {
		old, err = config.Get(ctx, a.Name)
	}
	verb := "set to"
	switch {
	case err != nil:
		return usertool.Unready(key+" would be set", err)
	case slices.Equal(old, wanted):
		return state.Plan{Comment: fmt.Sprintf("%s is already set to %s", key, value)}, nil
	case len(old) == 0:
		verb = "added as"
	}
	change := data.MapOf("old", shown(old), "new", shown(wanted))
	return state.Plan{
		Changes: change,
		Comment: fmt.Sprintf("%s would be %s %s", key, verb, value),
		Done:    fmt.Sprintf("%s was %s %s", key, verb, value),
		Apply: func(ctx context.Context, r *state.Result) error {
			err := config.Set(ctx, a.Name, wanted...)
			if err == nil {
				r.Changes = data.MapOf(name, change)
			}
			return err
		},
	}, nil
}

type configUnsetArgs struct {
	Name       string `arg:"name,required" doc:"a regular expression for the whole key"`
	ValueRegex string `arg:"value_regex" doc:"remove only the values that match this"`
	All        bool   `arg:"all" doc:"allow more than one value of a key to go"`
	scopeArgs
}

func configUnset(ctx context.Context, _ fn.Env, a configUnsetArgs) (state.Plan, error) {
	var found *data.Map
	config, err := a.open(ctx)
	if err == nil {
		found, err = config.Search(ctx, "^"+strings.TrimRight(strings.TrimLeft(a.Name, "^"), "$")+"$", a.ValueRegex)
	}
	if err != nil {
		return usertool.Unready("Matching keys would be unset", err)
	}
	if found.Len() == 0 {
		return state.Plan{Comment: "No matching keys are set"}, nil
	}
	changes := &data.Map{}
	for key, list := range found.All() {
		name := usertool.Redact(data.Str(key))
		if items, _ := data.Items(list); len(items) > 1 && !a.All {
			return state.Plan{}, fmt.Errorf("Multiple values of %s match (set 'all' to True to force removal)", name)
		}
		changes.Set(name, shown(usertool.Split(list)))
	}
	return state.Plan{
		Changes: changes,
		Comment: fmt.Sprintf("%d key(s) would have value(s) unset", found.Len()),
		Done:    "Value(s) successfully unset",
		Apply: func(ctx context.Context, _ *state.Result) error {
			for key := range found.All() {
				if err := config.Unset(ctx, data.Str(key), a.ValueRegex); err != nil {
					return err
				}
			}
			return nil
		},
	}, nil
}
