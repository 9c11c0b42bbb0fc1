package filestate

import (
	"context"
	"os"
	"strings"
	"syscall"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func absent(_ context.Context, _ fn.Env, a nameArg) (state.Plan, error) {
	path, err := a.path()
	if err != nil {
		return state.Plan{}, err
	}
	st, resolved, err := file.Look(path, false)
	kind := "File"
	switch {
	case err != nil:
		return state.Plan{}, err
	case hostos.IsTop(resolved):
		return fail(`Refusing to make "%s" absent`, resolved)
	case !st.Exists():
		return fine("File %s is not present", path)
	case st.IsDir():
		kind = "Directory"
	}
	return state.Plan{
		Changes: data.MapOf("removed", path), Comment: kind + " " + path + " is set for removal", Done: "Removed " + strings.ToLower(kind) + " " + path,
		Apply: reporting(nil, func() error { return file.Remove(path) }),
	}, nil
}

type anyPathArg struct {
	Name string `arg:"name,required" doc:"a path; a link that leads nowhere counts as missing"`
}

func exists(_ context.Context, _ fn.Env, a anyPathArg) (state.Plan, error) {
	path := file.ExpandHome(a.Name)
	if _, err := os.Stat(path); err != nil {
		return fail("Specified path %s does not exist", path)
	}
	return fine("Path %s exists", path)
}

func missing(_ context.Context, _ fn.Env, a anyPathArg) (state.Plan, error) {
	path := file.ExpandHome(a.Name)
	if _, err := os.Stat(path); err == nil {
		return fail("Specified path %s exists", path)
	}
	return fine("Path %s is missing", path)
}

type touchArgs struct {
	nameArg
	file.Times
	Makedirs bool `arg:"makedirs" doc:"make missing folders above the file"`
}

func touch(_ context.Context, _ fn.Env, a touchArgs) (state.Plan, error) {
	path, err := a.path()
	if err != nil {
		return state.Plan{}, err
	}
	plan := state.Plan{Changes: data.MapOf("touched", path), Comment: "Times set to be updated on file " + path, Done: "Updated times on file " + path}
	switch st, _, err := file.Look(path, true); {
	case err != nil:
		return state.Plan{}, err
	case !st.Exists():
		plan = state.Plan{Changes: data.MapOf("new", path), Comment: "File " + path + " is set to be created", Done: "Created empty file " + path}
	case a.HeldBy(&st):
		return fine("File %s exists and has the correct times", path)
	case st.IsDir():
		plan.Done = "Updated times on directory " + path
	}
	plan.Apply = reporting(nil, func() error {
		if err := needParent(path, a.Makedirs, file.Perms{}, "Directory not present to touch file "+path); err != nil {
			return err
		}
		return file.Touch(path, a.Times)
	})
	return plan, nil
}

func mknod(_ context.Context, _ fn.Env, n file.Node) (_ state.Plan, err error) {
	if n.Name, err = (nameArg{n.Name}).path(); err != nil {
		return state.Plan{}, err
	}
	format, words, err := n.Kind()
	if err != nil {
		return state.Plan{}, err
	}
	return file.WithPerms(n.User, n.Group, n.Mode, func(perms file.Perms) (state.Plan, error) {
		st, resolved, err := file.Look(n.Name, true)
		major, minor := int(st.Major), int(st.Minor)
		switch {
		case err != nil:
			return state.Plan{}, err
		case !st.Exists():
			return state.Plan{Comment: words + " " + n.Name + " is set to be created", Apply: func(_ context.Context, result *state.Result) error {
				changes, err := n.Make(perms)
				if err == nil {
					result.Changes = changes
				}
				return err
			}}, nil
		case st.Type() != format:
			return fail("File %s exists and is not a %s. Refusing to continue", n.Name, strings.ToLower(words))
		case format != syscall.S_IFIFO && (major != n.Major || minor != n.Minor):
			return fail("%s %s exists and has a different major/minor %d/%d. Refusing to continue", words, n.Name, major, minor)
		case perms.Changes(&st) == nil:
			return fine("%s %s is in the correct state", words, n.Name)
		}
		return state.Plan{Changes: perms.Changes(&st), Apply: reporting(nil, func() error { return file.AtExactly(resolved, perms.Apply) })}, nil
	})
}
