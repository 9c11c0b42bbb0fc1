// Package aclstate holds the acl states.
package aclstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/brine-fleet/brine/internal/builtin/modules/acl"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "acl.present", "Keep an entry in a file's access control list.", present).Strict = true
	state.Add(r, "acl.absent", "Keep an entry out of a file's access control list.", absent).Strict = true
}

const settled = "Permissions are in the desired state"

type entryArgs struct {
	Path    string `arg:"name,required" doc:"the file or folder"`
	Type    string `arg:"acl_type,required" doc:"user, group, mask or other; for a folder's defaults, with default: before it"`
	Name    string `arg:"acl_name" doc:"the user or group; by default the file's own"`
	Recurse bool   `arg:"recurse" doc:"and all below it, but for links"`
}

func (a entryArgs) describe(perms data.Value) *data.Map {
	return data.MapOf("acl_name", a.Name, "acl_type", a.Type, "perms", perms)
}

type presentArgs struct {
	entryArgs
	Perms string `arg:"perms" doc:"letters such as rwx or rX, or one digit"`
	Force bool   `arg:"force" doc:"when the entry has to be set, first remove all others"`
}

func present(_ context.Context, _ fn.Env, a presentArgs) (state.Plan, error) {
	grant := acl.Grant(a.Perms)
	subject, err := acl.ParseSubject(a.Type, a.Name)
	if err = cmp.Or(err, grant.Check()); err != nil {
		return state.Plan{}, err
	}
	plan := state.Plan{
		Changes: data.MapOf("new", a.describe(a.Perms)),
		Comment: fmt.Sprintf("New permissions will be applied for %s: %s", a.Name, a.Perms),
		Done:    "Applied new permissions for " + a.Name,
	}
	differs := false
	err = acl.Walk(a.Path, a.Recurse, func(f acl.File) bool {
		old, found := subject.In(f)
		if found && f.Path == a.Path {
			plan.Changes.Set("old", a.describe(old.String()))
			plan.Comment = fmt.Sprintf("Updated permissions will be applied for %s: %s -> %s", a.Name, old, a.Perms)
			plan.Done = "Updated permissions for " + a.Name
		}
		// Defaults on a file that was named are left for setfacl to refuse.
		differs = (subject.Suits(f) || !a.Recurse) && (!found || old != grant.For(f))
		return !differs
	})
	if errors.Is(err, fs.ErrNotExist) {
		return state.Blocked(plan.Changes, plan.Comment, fmt.Errorf("%s does not exist", a.Path)), nil
	} else if err != nil || !differs {
		return state.Plan{Comment: settled}, err
	}
	plan.Apply = func(ctx context.Context, _ *state.Result) error {
		if subject.Unknown { // This must not come to light only after force has wiped the list.
			return fmt.Errorf("acl_name %q: no such account", a.Name)
		}
		if a.Force {
			if err := acl.Wipe(ctx, a.Recurse, a.Path); err != nil {
				return err
			}
		}
		return subject.Set(ctx, grant, a.Recurse, a.Path)
	}
	return plan, nil
}

type absentArgs struct {
	entryArgs
	Perms data.Value `arg:"perms" doc:"ignored: the entry goes, whatever it grants"`
}

func absent(_ context.Context, _ fn.Env, a absentArgs) (state.Plan, error) {
	subject, err := acl.ParseSubject(a.Type, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	var old acl.Permissions
	found := false
	err = acl.Walk(a.Path, a.Recurse, func(f acl.File) bool {
		old, found = subject.In(f)
		return !found
	})
	if errors.Is(err, fs.ErrNotExist) {
		return state.Blocked(nil, a.Path+" does not exist yet", fmt.Errorf("%s does not exist", a.Path)), nil
	} else if err != nil || !found {
		return state.Plan{Comment: settled}, err
	}
	return state.Plan{
		Changes: data.MapOf("old", a.describe(old.String())),
		Comment: "Removing permissions",
		Done:    "Removing permissions",
		Apply:   func(ctx context.Context, _ *state.Result) error { return subject.Remove(ctx, a.Recurse, a.Path) },
	}, nil
}
