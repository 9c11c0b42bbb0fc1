package filestate

import (
	"cmp"
	"context"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/winacl"
	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/state"
)

// accessWish returns the access list that a state asks for on Windows, or nil.
func accessWish(a winacl.Args) (*winacl.Wish, error) {
	if !hostos.Windows {
		return nil, nil
	}
	accounts, err := account.Load("")
	if err != nil {
		return nil, err
	}
	return a.Parse(func(name string) (uint32, bool) {
		user, found := accounts.User(name)
		return user.UID, found
	})
}

// withAccess adds an access list to the plan of a file or a folder. One that is there gets the list first,
// so that new content is never under the old one.
func withAccess(plan state.Plan, wish *winacl.Wish, path string, follow, isDir bool) (state.Plan, error) {
	if wish == nil {
		return plan, nil
	}
	st, _, err := file.Look(path, follow)
	isThere := (isDir && st.IsDir()) || (!isDir && st.IsRegular())
	_, changes := wish.Over(winacl.List{Inherits: true}, isDir)
	if err == nil && isThere {
		err = file.At(path, follow, func(p files.Place) (err error) {
			changes, err = wish.Changes(p)
			return err
		})
	}
	if err != nil || changes == nil || (!isThere && plan.Apply == nil) {
		return plan, err
	}
	rest, planned := plan.Apply, plan.Changes
	if rest == nil {
		plan = state.Plan{Comment: "The permissions of " + path + " are set to be changed", Done: "Set the permissions of " + path}
		rest = reporting(nil, func() error { return nil })
	}
	plan.Changes, plan.Apply = merged(planned, changes), func(ctx context.Context, result *state.Result) error {
		if isThere {
			if err := file.At(path, follow, wish.Apply); err != nil {
				return err
			}
		}
		err := rest(ctx, result)
		if err == nil {
			result.Changes = cmp.Or(result.Changes, planned)
			err = file.At(path, follow, wish.Apply)
		}
		if err == nil || isThere {
			result.Changes = merged(result.Changes, changes)
		}
		return err
	}
	return plan, nil
}
