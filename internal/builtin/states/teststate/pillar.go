package teststate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type checkPillarArgs struct {
	Name       string   `arg:"name,required" doc:"any text"`
	Present    []string `arg:"present" doc:"keys that must be set"`
	Boolean    []string `arg:"boolean" doc:"keys that must be True or False"`
	Integer    []string `arg:"integer" doc:"keys that must be whole numbers"`
	String     []string `arg:"string" doc:"keys that must be text"`
	Listing    []string `arg:"listing" doc:"keys that must be lists"`
	Dictionary []string `arg:"dictionary" doc:"keys that must be maps"`
	Verbose    bool     `arg:"verbose" doc:"also name the keys that pass"`
}

func checkPillar(ctx context.Context, env fn.Env, a checkPillarArgs) (state.Plan, error) {
	pillar, err := env.Pillar(ctx)
	if err != nil {
		return state.Plan{}, err
	}
	var failed, passed string
	for _, check := range []struct {
		keys  []string
		shown string   // as Salt names the type
		types []string // nil for any
	}{
		{a.Present, "None", nil},
		{a.Boolean, "<class 'bool'>", []string{"bool"}},
		{a.Integer, "<class 'int'>", []string{"int", "bool"}},
		{a.String, "(<class 'str'>,)", []string{"str"}},
		{a.Listing, "<class 'list'>", []string{"list"}},
		{a.Dictionary, "<class 'dict'>", []string{"dict"}},
	} {
		for _, key := range check.keys {
			switch value, _ := data.Lookup(pillar, key, ":"); {
			case value == nil:
				failed += fmt.Sprintf("Pillar key \"%s\" is missing.\n", key)
			case check.types != nil && !slices.Contains(check.types, data.TypeName(value)):
				failed += fmt.Sprintf("Pillar key \"%s\" is not %s.\n", key, check.shown)
			default:
				passed += fmt.Sprintf("- %s (%s)\n", key, check.shown)
			}
		}
	}
	comment := failed
	if a.Verbose && passed != "" {
		comment += "Those keys passed the check:\n" + passed
	}
	switch {
	case failed != "":
		return state.Plan{}, errors.New(comment)
	case passed == "":
		return state.Plan{}, errors.New("name a key under present, boolean, integer, string, listing or dictionary")
	}
	return state.Plan{Comment: comment}, nil
}
