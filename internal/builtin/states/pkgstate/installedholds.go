package pkgstate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/pkg"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// lookAtHolds is the plan when everything is installed.
func (in *installation) lookAtHolds(ctx context.Context) (state.Plan, error) {
	summary := "All specified packages are already installed"
	if slices.ContainsFunc(in.targets, func(t pkg.Target) bool { return t.Version != "" }) {
		summary += " and are at the desired version"
	}
	if in.args.Hold == nil || !in.h.CanHold() {
		return state.Plan{Comment: summary}, nil
	}
	holds, err := in.h.Holds(ctx)
	if err != nil {
		return state.Plan{}, err
	}
	plan, hold := state.Plan{Comment: summary}, *in.args.Hold
	for _, t := range in.targets {
		name, err := realName(ctx, in.h, t.Name)
		if err != nil {
			return state.Plan{}, err
		}
		if _, held := holds[name]; held == hold {
			plan.Comment += ".\n" + in.h.HoldComment(name, hold, false)
			continue
		}
		plan.Comment += fmt.Sprintf(".\nPackage %s is set %s be held.", name, map[bool]string{true: "to", false: "not to"}[hold])
		plan.Apply = func(ctx context.Context, result *state.Result) error {
			result.Changes = &data.Map{}
			comments, err := in.setHolds(ctx, result.Changes)
			result.Comment = strings.Join(append([]string{summary}, comments...), ".\n")
			return err
		}
	}
	return plan, nil
}

// setHolds adds its changes to those of the install, in Salt's way: a second line in old and new.
func (in *installation) setHolds(ctx context.Context, changes *data.Map) (comments []string, _ error) {
	if in.args.Hold == nil || !in.h.CanHold() {
		return nil, nil
	}
	for _, t := range in.targets {
		name, err := realName(ctx, in.h, t.Name)
		if err != nil {
			return nil, err
		}
		account, err := in.h.SetHold(ctx, pkg.Target{Name: name}, *in.args.Hold)
		if err != nil {
			return nil, err
		}
		comments = append(comments, data.Str(account.Value("comment")))
		change := account.Value("changes").(*data.Map)
		switch earlier, _ := changes.Value(name).(*data.Map); {
		case change.Len() == 0:
		case earlier != nil:
			for side, value := range change.All() {
				earlier.Set(side, strings.TrimPrefix(data.Str(earlier.Value(side.(string)))+"\n"+data.Str(value), "\n"))
			}
		case len(in.missing)+len(in.again) > 0:
			changes.Set(name, data.MapOf("new", change.Value("new")))
		default:
			changes.Set(name, change)
		}
	}
	return comments, nil
}
