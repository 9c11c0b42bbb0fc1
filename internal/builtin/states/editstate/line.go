package editstate

import (
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/modules/fileedit"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type lineArgs struct {
	nameArg
	fileedit.LineArgs
	Create   bool       `arg:"create" doc:"make the file if it is missing"`
	User     data.Value `arg:"user" doc:"the file's owner"`
	Group    data.Value `arg:"group" doc:"the file's group"`
	FileMode data.Value `arg:"file_mode" doc:"the file's mode, in octal"`
}

func line(_ context.Context, _ fn.Env, a lineArgs) (state.Plan, error) {
	const pending = "Changes would be made"
	f, err := a.read(a.Create)
	if err != nil {
		return state.Plan{}, err
	}
	c, err := a.Plan(f)
	if err != nil {
		return state.Plan{}, err
	}
	plan := planOf(c, a.ShowChanges, pending)
	perms, err := file.ParsePerms(a.User, a.Group, a.FileMode)
	if _, unknown := errors.AsType[*file.UnknownOwnerError](err); unknown {
		return state.Blocked(plan.Changes, pending, err), nil
	} else if err != nil {
		return state.Plan{}, err
	}
	f.Dest = perms.Dest(f.Dest.Path)
	if changes := otherChanges(f, perms); plan.Apply == nil && changes.Len() > 0 {
		return state.Plan{
			Changes: changes, Comment: pending, Done: "Changes were made",
			Apply: func(context.Context, *state.Result) error { return f.Save(f.Text) },
		}, nil
	}
	return plan, nil
}

// otherChanges returns what is wrong with a file apart from its text.
func otherChanges(f *textfile.File, want file.Perms) *data.Map {
	if !f.Exists() {
		return data.MapOf("new", "file "+f.Dest.Path+" created")
	}
	return want.Changes(&f.Stat)
}
