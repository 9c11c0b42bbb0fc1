package sshstate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/ssh"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

type sharedArgs struct {
	ssh.UserArg
	ssh.KeyArgs
	Source string `arg:"source" doc:"the URL of a file of keys; those without options of their own get options"`
	ssh.ConfigArg
	ssh.HashArg
}

// A grant is one or more keys, and the name under which changes to them are reported.
type grant struct {
	name string
	keys []ssh.Key
}

// named reads the keys that a state spells out. Several may be given, a whole line for each.
func (a sharedArgs) named(text string) (g grant) {
	for _, line := range textedit.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			g.keys = append(g.keys, a.Key("").Named(line))
		}
	}
	if len(g.keys) > 1 && slices.ContainsFunc(textedit.Lines(text), isFragment) || len(g.keys) == 0 {
		g.keys = []ssh.Key{a.Key(text)} // It is refused as it stands: a wrapped key must not pass for several.
	}
	g.name = g.keys[0].Data
	return g
}

func isFragment(line string) bool {
	_, whole := ssh.ParseKey(line)
	line = strings.TrimSpace(line)
	return !whole && line != "" && line[0] != '#'
}

// grant returns the keys of the source or, without one, those in name.
func (a sharedArgs) grant(ctx context.Context, env fn.Env, name string) (grant, error) {
	if a.Source == "" {
		return a.named(name), nil
	}
	keys, err := ssh.ReadKeys(ctx, env, a.Source, "", a.Key("").Options)
	return grant{name, keys}, err
}

// authorize sets a grant's keys and notes the change. It returns the comments for before the change, and after.
func (a sharedArgs) authorize(authorized *ssh.Authorized, g grant, changes *data.Map) (pending, done string, err error) {
	need, err := authorized.SetAll(g.keys)
	if need == ssh.Exists {
		done = fmt.Sprintf("The authorized host key %s is already present for user %s", g.name, a.User)
		return done, done, err
	}
	change, verb := "New", "added"
	if need == ssh.Update {
		change, verb = "Updated", "updated"
	}
	changes.Set(g.name, change)
	return fmt.Sprintf("Key %s for user %s is set to be %s", g.name, a.User, verb),
		fmt.Sprintf("The authorized host key %s for user %s was %s", g.name, a.User, verb), err
}

func planOf(authorized *ssh.Authorized, changes *data.Map, pending, done string) state.Plan {
	if changes.Len() == 0 {
		return state.Plan{Comment: done}
	}
	return state.Plan{Comment: pending, Done: done, Apply: textfile.Commit(changes, authorized.Save)}
}

type keyArgs struct {
	Name string `arg:"name,required" doc:"the key in base64, or a whole line of authorized_keys; with source, any text"`
	sharedArgs
}

func (a keyArgs) open(ctx context.Context, env fn.Env) (*ssh.Authorized, grant, error) {
	g, err := a.grant(ctx, env, a.Name)
	if err != nil {
		return nil, g, err
	}
	authorized, err := ssh.OpenAuthorized(a.User, a.Config)
	return authorized, g, err
}

func keyPresent(ctx context.Context, env fn.Env, a keyArgs) (state.Plan, error) {
	authorized, g, err := a.open(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	changes := &data.Map{}
	pending, done, err := a.authorize(authorized, g, changes)
	return planOf(authorized, changes, pending, done), err
}

func keyAbsent(ctx context.Context, env fn.Env, a keyArgs) (state.Plan, error) {
	authorized, g, err := a.open(ctx, env)
	if err != nil || !authorized.Remove(g.keys...) {
		return state.Plan{Comment: "Key not present"}, err
	}
	pending := fmt.Sprintf("Key %s for user %s is set for removal", g.name, a.User)
	return planOf(authorized, data.MapOf(g.name, "Removed"), pending, "Key removed"), nil
}

type manageArgs struct {
	Name string   `arg:"name,required" doc:"any text"`
	Keys []string `arg:"ssh_keys,required" doc:"the keys, each in base64 or as a whole line of authorized_keys"`
	sharedArgs
}

func (a manageArgs) grants(ctx context.Context, env fn.Env) (grants []grant, err error) {
	for _, text := range a.Keys {
		grants = append(grants, a.named(text))
	}
	if a.Source == "" {
		return grants, nil
	}
	g, err := a.grant(ctx, env, a.Name)
	return append(grants, g), err
}

func manageKeys(ctx context.Context, env fn.Env, a manageArgs) (state.Plan, error) {
	grants, err := a.grants(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	authorized, err := ssh.OpenAuthorized(a.User, a.Config)
	if err != nil {
		return state.Plan{}, err
	}
	wanted := map[string]ssh.Key{} // Of two lines for one key the last counts, or each run would change it twice.
	for _, g := range grants {
		for _, k := range g.keys {
			wanted[k.Data] = k
		}
	}
	changes := &data.Map{}
	var pending, done []string
	for _, k := range authorized.Keys() {
		if _, keep := wanted[k.Data]; !keep && authorized.Remove(k) {
			changes.Set(k.Data, "Key removed")
			pending, done = append(pending, k.Data+" Key set for removal"), append(done, k.Data+" Key removed")
		}
	}
	for _, g := range grants {
		for i, k := range g.keys {
			g.keys[i] = wanted[k.Data]
		}
		before, after, err := a.authorize(authorized, g, changes)
		if err != nil {
			return state.Plan{}, err
		}
		pending, done = append(pending, before), append(done, after)
	}
	return planOf(authorized, changes, strings.Join(pending, "\n"), strings.Join(done, "\n")), nil
}
