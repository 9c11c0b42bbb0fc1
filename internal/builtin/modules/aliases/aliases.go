// Package aliases is Salt's aliases module, for the mail aliases in /etc/aliases.
package aliases

import (
	"context"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "aliases.list_aliases", "Return the target of each mail alias.", list)
	fn.Add(r, "aliases.get_target", "Return the target of a mail alias, or ''.", getTarget)
	fn.Add(r, "aliases.has_target", "Report whether a mail alias has this target.", hasTarget)
	fn.Add(r, "aliases.set_target", "Set the target of a mail alias.", textfile.Function(setTarget))
	fn.Add(r, "aliases.rm_alias", "Remove a mail alias.", textfile.Function(remove))
}

// TargetArg is where an alias leads.
type TargetArg struct {
	Targets []string `arg:"target,required" doc:"where the mail goes; a list is joined with commas"`
}

// Target returns the text for the file.
func (a TargetArg) Target() string { return strings.TrimSpace(strings.Join(a.Targets, ", ")) }

type aliasArg struct {
	Alias string `arg:"alias,required" doc:"the alias"`
}

type targetArgs struct {
	aliasArg
	TargetArg
}

func list(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	t, err := Open(ctx, env)
	if err != nil {
		return nil, err
	}
	all := &data.Map{}
	for _, e := range t.entries {
		if e.alias != "" {
			all.Set(e.alias, e.target)
		}
	}
	return all, nil
}

func getTarget(ctx context.Context, env fn.Env, a aliasArg) (data.Value, error) {
	t, err := Open(ctx, env)
	if err != nil {
		return nil, err
	}
	return t.Target(a.Alias), nil
}

func hasTarget(ctx context.Context, env fn.Env, a targetArgs) (data.Value, error) {
	target, err := getTarget(ctx, env, a.aliasArg)
	return target != "" && target == a.Target(), err
}

func setTarget(ctx context.Context, env fn.Env, a targetArgs) (data.Value, error) {
	t, err := Open(ctx, env)
	if err != nil || a.Target() != "" && t.Target(a.Alias) == a.Target() {
		return true, err
	}
	if err := t.Set(a.Alias, a.Target()); err != nil {
		return nil, err
	}
	return save(ctx, env, t)
}

func remove(ctx context.Context, env fn.Env, a aliasArg) (data.Value, error) {
	t, err := Open(ctx, env)
	if err != nil || t.Target(a.Alias) == "" {
		return true, err
	}
	t.Remove(a.Alias)
	return save(ctx, env, t)
}

func save(ctx context.Context, env fn.Env, t *Table) (data.Value, error) {
	warnings, err := t.Save(ctx)
	for _, warning := range warnings {
		env.Notify(warning)
	}
	return true, err
}
