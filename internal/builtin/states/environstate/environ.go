// Package environstate holds the state that sets the minion's environment variables.
package environstate

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/brine-fleet/brine/internal/builtin/modules/environmod"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the state to r.
func Register(r *state.Registry) {
	state.Add(r, "environ.setenv", "Set environment variables for later states, until the minion restarts.", setenv).Strict = true
}

type setenvArgs struct {
	Name         string     `arg:"name,required" doc:"the variable, unless value is a map"`
	Value        data.Value `arg:"value,required" doc:"text, False to empty the variable, or a map of names to these"`
	FalseUnsets  bool       `arg:"false_unsets" doc:"False removes a variable instead"`
	ClearAll     bool       `arg:"clear_all" doc:"treat every other variable as False; needs update_minion"`
	UpdateMinion bool       `arg:"update_minion" doc:"confirms clear_all; every change reaches later jobs"`
	environmod.Permanence
}

func setenv(_ context.Context, env fn.Env, a setenvArgs) (state.Plan, error) {
	if err := a.Check(); err != nil {
		return state.Plan{}, err
	}
	given, isMap := a.Value.(*data.Map)
	if !isMap {
		given = data.MapOf(a.Name, a.Value)
	}
	changes, err := a.changes(given)
	if err != nil {
		return state.Plan{}, err
	}
	if changes.Len() == 0 {
		return state.Plan{Comment: "Environ values were already set with the correct values"}, nil
	}
	return state.Plan{
		Changes: changes,
		Comment: "Environ values will be changed",
		Done:    "Environ values were set",
		Apply: func(ctx context.Context, r *state.Result) error {
			stored, err := fn.Call(ctx, env, "environ.setenv", given, a.FalseUnsets, a.ClearAll, a.UpdateMinion)
			r.Changes, _ = stored.(*data.Map)
			return err
		},
	}, nil
}

// changes returns the variables that differ, with None for one to remove.
func (a setenvArgs) changes(given *data.Map) (*data.Map, error) {
	wanted, changes := &data.Map{}, &data.Map{}
	if a.ClearAll {
		if !a.UpdateMinion {
			return nil, errors.New("clear_all would empty PATH and the rest for all later jobs too; add update_minion if you mean that")
		}
		for name := range environmod.Variables().All() {
			wanted.Set(name, false)
		}
	}
	wanted.Update(given)
	for name, value := range wanted.All() {
		old, isSet := os.LookupEnv(data.Str(name))
		switch text, isText := value.(string); {
		case !isText && value != false:
			return nil, fmt.Errorf("Environ value must be string, dict or False: %v is %s, so quote it", name, data.TypeName(value))
		case !isText && a.FalseUnsets:
			if isSet {
				changes.Set(name, nil)
			}
		case !isSet || old != text:
			changes.Set(name, text)
		}
	}
	return changes, nil
}
