package sshstate

import (
	"context"
	"errors"
	"fmt"

	"github.com/brine-fleet/brine/internal/builtin/modules/ssh"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type hostArgs struct {
	Name string `arg:"name,required" doc:"the host's name or address"`
	ssh.OwnerArg
}

type hostPresentArgs struct {
	hostArgs
	ssh.HostArgs
}

func hostPresent(ctx context.Context, _ fn.Env, a hostPresentArgs) (state.Plan, error) {
	e, err := ssh.Enrol(a.User, a.Name, a.HostArgs)
	if err != nil {
		return state.Plan{}, err
	}
	config := e.File.Config
	plan := state.Plan{Comment: a.Name + " already exists in " + config}
	switch need, err := e.Need(ctx); {
	case errors.Is(err, ssh.ErrNoAnswer):
		plan.Warnings = []string{a.Name + " did not answer, so it is not known whether its keys have changed."}
		return plan, nil
	case err != nil || need == ssh.Exists:
		return plan, err
	case need == ssh.Add:
		plan.Comment = fmt.Sprintf("Key for %s is set to be added to %s", a.Name, config)
	default:
		plan.Comment = fmt.Sprintf("Key for %s is set to be updated in %s", a.Name, config)
	}
	plan.Apply = func(ctx context.Context, result *state.Result) error {
		changes, which, err := e.Apply(ctx)
		if err == nil {
			result.Changes, result.Comment = changes, fmt.Sprintf("%s's key saved to %s (%s)", a.Name, config, which)
		}
		return err
	}
	return plan, nil
}

type hostAbsentArgs struct {
	hostArgs
	ssh.KnownConfigArg
}

func hostAbsent(_ context.Context, _ fn.Env, a hostAbsentArgs) (state.Plan, error) {
	known, err := ssh.OpenKnownHosts(a.User, a.Config)
	if err != nil {
		return state.Plan{}, err
	}
	old := known.Remove(a.Name, 0)
	if old == nil {
		return state.Plan{Comment: "Host is already absent"}, nil
	}
	return state.Plan{
		Comment: fmt.Sprintf("Key for %s is set to be removed from %s", a.Name, known.Config),
		Done:    fmt.Sprintf("Key for %s was removed from %s", a.Name, known.Config),
		Apply:   textfile.Commit(data.MapOf("old", old, "new", nil), known.Save),
	}, nil
}
