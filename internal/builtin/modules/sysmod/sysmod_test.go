package sysmod

import (
	"context"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type sampleArgs struct {
	Key   string `arg:"key,required" doc:"what"`
	Count int    `arg:"count" default:"2" doc:"how many"`
	Quiet bool   `arg:"quiet,keyword" doc:"hush"`
}

func TestDescribesTheRegistry(t *testing.T) {
	env := fntest.New(Register)
	for _, name := range []string{"sysctl.get", "sysctl.get_all"} {
		fn.Add(env.Registry, name, "Get it.", func(context.Context, fn.Env, sampleArgs) (data.Value, error) { return nil, nil })
	}
	env.Expect(t, "sys.list_modules", "", "[sys, sysctl]")
	env.Expect(t, "sys.list_modules", "sys", "[sys]")
	env.Expect(t, "sys.list_modules", "'*ctl*'", "[sysctl]")
	env.Expect(t, "sys.list_functions", "sysctl, 'sys.d*'", "[sys.doc, sysctl.get, sysctl.get_all]")
	env.Expect(t, "sys.list_functions", "ghost", "[]")
	env.Expect(t, "sys.doc", "sysctl.get",
		`{sysctl.get: "Get it.\n\n    key (required): what\n    count=2: how many\n    quiet=False: hush"}`)

	got, err := env.Call(t, "sys.argspec", "sysctl.get")
	want := "{'sysctl.get': {'args': ['key', 'count'], 'defaults': (2,), 'varargs': None, 'kwargs': True}}"
	if err != nil || data.Repr(got.Value) != want {
		t.Errorf("got %s, %v", data.Repr(got.Value), err)
	}
}

func TestDescribesTheStates(t *testing.T) {
	states, env := &state.Registry{}, fntest.New(Register)
	state.Add(states, "file.absent", "Remove it.", func(context.Context, fn.Env, sampleArgs) (state.Plan, error) { return state.Plan{}, nil })
	RegisterStates(env.Registry, func() *state.Registry { return states })
	env.Expect(t, "sys.list_state_modules", "", "[file]")
	env.Expect(t, "sys.list_state_functions", "'file.a*', sys", "[file.absent]")
	env.Expect(t, "sys.state_doc", "file",
		`{file.absent: "Remove it.\n\n    key (required): what\n    count=2: how many\n    quiet=False: hush"}`)
	if got, err := env.Call(t, "sys.state_argspec", "file"); err != nil || !got.Value.(*data.Map).Has("file.absent") {
		t.Errorf("got %s, %v", data.Repr(got.Value), err)
	}
}
