// Package fntest provides an in-memory fn.Env for the tests of modules.
package fntest

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// Env is a minion held in memory. Every field may be left nil; set them before the first call.
type Env struct {
	OptsMap, GrainsMap, PillarMap *data.Map
	Registry                      *fn.Registry
	Source                        files.Source
	Master                        fn.Fleet
	Custom                        fn.Extensions // nil for none

	GrainsFile *data.Map // what EditGrains has saved
	Notices    []string  // what Notify was given
	Refreshes  int       // calls of RefreshGrains

	editing sync.Mutex
	mu      sync.Mutex
}

// New returns an Env that has the functions of the given modules.
func New(modules ...func(*fn.Registry)) *Env {
	e := &Env{Registry: &fn.Registry{}}
	for _, register := range modules {
		register(e.Registry)
	}
	return e
}

// Opts returns OptsMap.
func (e *Env) Opts() *data.Map { return e.OptsMap.Copy() }

// Pillar returns PillarMap.
func (e *Env) Pillar(context.Context) (*data.Map, error) { return e.PillarMap.Copy(), nil }

// Files returns Source.
func (e *Env) Files() files.Source { return e.Source }

// Fleet returns Master, with the nodegroups of the "nodegroups" option.
func (e *Env) Fleet() fn.Fleet { return fleet{e.Master, e} }

type fleet struct {
	fn.Fleet
	env *Env
}

// Functions returns Registry.
func (e *Env) Functions() *fn.Registry { return e.Registry }

// Extensions returns Custom.
func (e *Env) Extensions() fn.Extensions {
	if e.Custom == nil {
		return noExtensions{}
	}
	return e.Custom
}

type noExtensions struct{}

func (noExtensions) States(builtin *fn.Registry) *fn.Registry { return builtin }

func (noExtensions) RunScript(context.Context, fn.Env, fn.Script) (data.Value, error) {
	return nil, &fn.ScriptError{Problem: "this Env runs no Python"}
}

// Grains returns GrainsMap under GrainsFile.
func (e *Env) Grains() *data.Map {
	e.mu.Lock()
	defer e.mu.Unlock()
	grains := e.GrainsMap.Copy()
	grains.Update(e.GrainsFile)
	return grains
}

func (f fleet) Nodegroups(context.Context) (*data.Map, error) {
	groups, _ := f.env.OptsMap.Value("nodegroups").(*data.Map)
	return groups.Copy(), nil
}

// EditGrains changes GrainsFile, unless decide fails.
func (e *Env) EditGrains(_ context.Context, decide func() (fn.GrainsEdit, error)) error {
	e.editing.Lock()
	defer e.editing.Unlock()
	edit, err := decide()
	if err != nil {
		return err
	}
	file := e.GrainsFile.Clone()
	file.Update(edit.Set)
	for _, key := range edit.Remove {
		file.Delete(key)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.GrainsFile = file
	return nil
}

// RefreshGrains counts the call.
func (e *Env) RefreshGrains(context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.Refreshes++
	return nil
}

// Notify adds to Notices.
func (e *Env) Notify(notice string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.Notices = append(e.Notices, notice)
}

// Call runs a function. Its arguments are written as the inside of a YAML list, in which
// the last member may be "**: {...}" to give some by name: `site:rack, "**": {default: 7}`.
func (e *Env) Call(t testing.TB, name, arguments string) (fn.Result, error) {
	t.Helper()
	args := fn.Args{}
	args.Positional, _ = data.Items(Value(t, "["+arguments+"]"))
	if last := len(args.Positional) - 1; last >= 0 {
		if m, ok := args.Positional[last].(*data.Map); ok && m.Has("**") {
			args.Positional, args.Keyword = args.Positional[:last], m.Value("**").(*data.Map)
		}
	}
	return e.Registry.Call(t.Context(), e, name, args)
}

// Expect fails the test unless a Call returns the value that want spells in YAML.
func (e *Env) Expect(t testing.TB, name, arguments, want string) {
	t.Helper()
	got, err := e.Call(t, name, arguments)
	if wanted := Value(t, want); err != nil || !data.Equal(got.Value, wanted) {
		t.Errorf("%s(%s) = %s, %v; want %s", name, arguments, data.Repr(got.Value), err, data.Repr(wanted))
	}
}

// Value returns the value that text spells in YAML.
func Value(t testing.TB, text string) data.Value {
	t.Helper()
	v, err := yaml.Load([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

// Map is Value for a map.
func Map(t testing.TB, text string) *data.Map {
	t.Helper()
	return Value(t, text).(*data.Map)
}

// ExpectError fails the test unless a Call fails with a message that contains want.
func (e *Env) ExpectError(t testing.TB, name, arguments, want string) {
	t.Helper()
	if got, err := e.Call(t, name, arguments); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s(%s) = %s, %v; want an error with %q", name, arguments, data.Repr(got.Value), err, want)
	}
}

// Replay runs each case of a YAML list in a new Env. A case has the keys call and args, and
// either want or fails. Its stored and removed, if any, are the change to the grains file.
func Replay(t *testing.T, path string, newEnv func(testing.TB) *Env) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, item := range Value(t, string(text)).(*data.List).Items {
		c, env := item.(*data.Map), newEnv(t)
		file := env.GrainsFile.Clone()
		stored, _ := c.Value("stored").(*data.Map)
		file.Update(stored)
		removed, _ := data.Items(c.Value("removed"))
		for _, key := range removed {
			file.Delete(key)
		}
		name, arguments := data.Str(c.Value("call")), data.Str(c.Value("args"))
		got, err := env.Call(t, name, arguments)
		// The recording is JSON, which has no tuples.
		if (err != nil) != c.Has("fails") || !data.Equal(untupled(got.Value), c.Value("want")) {
			t.Errorf("%s(%s) = %s, %v; want %s", name, arguments, data.Repr(got.Value), err, data.Repr(c.Value("want")))
		}
		if !data.Equal(env.GrainsFile.Copy(), file) {
			t.Errorf("%s(%s) left the grains %s, want %s", name, arguments, data.Repr(env.GrainsFile), data.Repr(file))
		}
	}
}

func untupled(v data.Value) data.Value {
	if m, ok := v.(*data.Map); ok {
		plain := &data.Map{}
		for key, value := range m.All() {
			plain.Set(key, untupled(value))
		}
		return plain
	}
	items, ok := data.Items(v)
	if !ok {
		return v
	}
	plain := &data.List{}
	for _, item := range items {
		plain.Items = append(plain.Items, untupled(item))
	}
	return plain
}
