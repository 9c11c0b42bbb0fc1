package pkgstate

import (
	"context"
	"errors"
	"fmt"

	"github.com/brine-fleet/brine/internal/builtin/modules/pkg"
	"github.com/brine-fleet/brine/internal/builtin/modules/pkgrepo"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const repoCaveat = " This may cause pkg states to behave differently than stated if this action is repeated without test=True, due to the differences in the configured repositories."

type repoManagedArgs struct {
	Name string `arg:"name,required" doc:"apt: a line of sources.list, or ppa:owner/name; dnf, zypper: the repository's id"`
	PPA  string `arg:"ppa" doc:"Ubuntu: owner/name of an archive on Launchpad, instead of name"`
	pkgrepo.Definition
}

func repoManaged(ctx context.Context, env fn.Env, a repoManagedArgs) (state.Plan, error) {
	if a.Others.Has("repo") {
		return state.Plan{}, errors.New("'repo' is not an argument of this state; 'name' is probably what was meant")
	}
	if a.Enabled == nil && a.Disabled == nil {
		a.Enabled = new(true)
	}
	repos, err := pkgrepo.Open(env, state.Current(ctx).Saltenv)
	if err != nil {
		return state.Plan{}, err
	}
	name := pkgrepo.Name(env, a.Name, a.PPA)
	if _, isApt := repos.(*pkgrepo.Apt); !isApt && a.HumanName == "" {
		a.HumanName = name
	}
	edit, err := repos.Configure(name, a.Definition)
	if err != nil {
		return state.Plan{}, fmt.Errorf("Failed to examine repo '%s': %w", a.Name, err) //nolint:staticcheck // Salt's words.
	} else if edit.Apply == nil {
		return state.Plan{Comment: fmt.Sprintf("Package repo '%s' already configured", a.Name), Warnings: edit.Warnings}, nil
	}
	changes := edit.Changes
	if changes == nil {
		changes = data.MapOf("repo", name)
	}
	return state.Plan{
		Changes: changes, Warnings: edit.Warnings,
		Comment: fmt.Sprintf("Package repo '%s' would be configured.", a.Name) + repoCaveat,
		Done:    fmt.Sprintf("Configured package repo '%s'", a.Name),
		Apply: func(ctx context.Context, result *state.Result) error {
			if err := applyEdit(ctx, env, edit, changes, result); err != nil {
				return fmt.Errorf("Failed to configure repo '%s': %w", a.Name, err) //nolint:staticcheck // Salt's words.
			}
			return nil
		},
	}, nil
}

// applyEdit reports the changes even if the lists cannot be fetched afterwards.
func applyEdit(ctx context.Context, env fn.Env, edit pkgrepo.Edit, changes *data.Map, result *state.Result) error {
	outdate(ctx)
	if _, err := edit.Apply(ctx); err != nil {
		return err
	}
	if result.Changes = changes; edit.Refresh == nil {
		return nil
	}
	h, err := pkg.Open(env, *edit.Refresh)
	if err != nil {
		return err
	}
	if err = refresh(ctx, h, nil); err != nil || len(h.Options.FromRepo) > 0 {
		outdate(ctx) // Some lists are still to be fetched.
	}
	return err
}

type repoAbsentArgs struct {
	Name     string   `arg:"name,required" doc:"apt: a line of sources.list, or ppa:owner/name; dnf, zypper: the repository's id"`
	PPA      string   `arg:"ppa" doc:"Ubuntu: owner/name of an archive on Launchpad, instead of name"`
	KeyID    string   `arg:"keyid" doc:"apt: a key to remove with the repository"`
	KeyIDPPA bool     `arg:"keyid_ppa" doc:"Ubuntu: remove the key of the ppa too"`
	BaseDir  []string `arg:"basedir" doc:"dnf: the folders of .repo files"`
	File     string   `arg:"file" doc:"ignored: the repository is removed from every file"`
	Refresh  bool     `arg:"refresh" doc:"ignored: apt's lists are always fetched afterwards"`
}

func repoAbsent(ctx context.Context, env fn.Env, a repoAbsentArgs) (state.Plan, error) {
	repos, err := pkgrepo.Open(env, state.Current(ctx).Saltenv)
	if err != nil {
		return state.Plan{}, err
	}
	apt, isApt := repos.(*pkgrepo.Apt)
	removeKey := a.KeyID != "" || a.KeyIDPPA
	if removeKey && !isApt {
		return state.Plan{}, errors.New("Repo key management is not implemented for this platform") //nolint:staticcheck // Salt's words.
	}
	name := pkgrepo.Name(env, a.Name, a.PPA)
	edit, err := repos.Remove(name, a.BaseDir)
	if err != nil || edit.Apply == nil {
		return state.Plan{Comment: fmt.Sprintf("Package repo %s is absent", name)}, err
	}
	return state.Plan{
		Comment: fmt.Sprintf("Package repo '%s' will be removed.", name) + repoCaveat, Done: "Removed repo " + name,
		Apply: func(ctx context.Context, result *state.Result) error {
			err := applyEdit(ctx, env, edit, data.MapOf("repo", name), result)
			if result.Changes == nil || !removeKey {
				return err
			}
			id, keyErr := apt.RemoveKey(ctx, name, a.KeyID, "")
			if keyErr == nil {
				result.Changes.Set("keyid", id)
			}
			if err = errors.Join(err, keyErr); err == nil {
				result.Comment = fmt.Sprintf("Removed repo %s, and keyid %s", name, id)
			}
			return err
		},
	}, nil
}
