package file

import (
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type chownArgs struct {
	pathArg
	User  data.Value `arg:"user,required" doc:"the owner, by name or number"`
	Group data.Value `arg:"group,required" doc:"the group, by name or number"`
}

// chown returns its complaints as text, as Salt's does, but with a failing exit status.
func chown(follow bool) func(context.Context, fn.Env, chownArgs) (data.Value, error) {
	return func(_ context.Context, _ fn.Env, a chownArgs) (data.Value, error) {
		perms, err := ParsePerms(a.User, a.Group, nil)
		if unknown, ok := errors.AsType[*UnknownOwnerError](err); ok {
			return fn.Result{Value: unknown.complaints(), Retcode: 1}, nil
		} else if err != nil {
			return nil, err
		}
		if err = At(a.expanded(), follow, perms.Apply); files.Missing(err) {
			err = At(a.expanded(), false, perms.Apply) // a link that leads nowhere
		}
		if files.Missing(err) {
			return fn.Result{Value: "File not found", Retcode: 1}, nil
		}
		return nil, err
	}
}

func (e *UnknownOwnerError) complaints() (text string) {
	if e.User != "" {
		text = "User does not exist\n"
	}
	if e.Group != "" {
		text += "Group does not exist\n"
	}
	return text
}

type groupArg struct {
	Group data.Value `arg:"group,required" doc:"a group, by name or number"`
}

type chgrpArgs struct {
	pathArg
	groupArg
}

func chgrp(ctx context.Context, env fn.Env, a chgrpArgs) (data.Value, error) {
	return chown(true)(ctx, env, chownArgs{pathArg: a.pathArg, Group: a.Group})
}

type setModeArgs struct {
	pathArg
	Mode string `arg:"mode,required" doc:"up to four octal digits"`
}

func setMode(_ context.Context, _ fn.Env, a setModeArgs) (data.Value, error) {
	mode, err := ParseMode(a.Mode)
	if err != nil {
		return nil, err
	}
	if err = At(a.expanded(), true, Perms{Mode: mode}.Apply); files.Missing(err) {
		return nil, fn.SaltError("%s: File not found", a.expanded())
	}
	return mode.String(), err
}
