package accountstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/builtin/modules/accounts"
	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type groupName struct {
	Name string `arg:"name,required" doc:"the group"`
}

type groupArgs struct {
	groupName
	GID       data.Value `arg:"gid" doc:"the group's number; by default the next free one"`
	System    bool       `arg:"system" doc:"choose a new group's number from the range for system groups"`
	AddUsers  []string   `arg:"addusers" doc:"users that must be members"`
	DelUsers  []string   `arg:"delusers" doc:"users that must not be members"`
	Members   []string   `arg:"members" doc:"all the members; not with addusers or delusers"`
	NonUnique bool       `arg:"non_unique" doc:"allow a gid that another group has"`
}

func groupPresent(_ context.Context, _ fn.Env, a groupArgs) (state.Plan, error) {
	a.AddUsers, a.DelUsers, a.Members = accounts.SplitNames(a.AddUsers), accounts.SplitNames(a.DelUsers), accounts.SplitNames(a.Members)
	gid, gidErr := number("gid", a.GID)
	db, err := account.Load("")
	if err = cmp.Or(err, gidErr, a.check()); err != nil {
		return state.Plan{}, err
	}
	g, found := db.Group(a.Name)
	if !found {
		return state.Plan{
			Comment: fmt.Sprintf("Group %s set to be added", a.Name),
			Done:    fmt.Sprintf("New group %s created", a.Name),
			Apply:   func(ctx context.Context, result *state.Result) error { return a.create(ctx, db, gid, result) },
		}, nil
	}
	differences, steps := a.compare(g, gid)
	if len(steps) == 0 {
		return state.Plan{Comment: fmt.Sprintf("Group %s is present and up to date", a.Name)}, nil
	}
	comment := listing("group", differences)
	return state.Plan{Comment: comment, Done: comment, Apply: func(ctx context.Context, result *state.Result) error {
		var failures error
		for _, step := range steps { // One missing user does not keep the others out.
			failures = errors.Join(failures, step(ctx))
		}
		result.Changes = data.MapOf("Final", "All changes applied successfully")
		if failures != nil {
			g, _ = reloadGroup(a.Name)
			left, _ := a.compare(g, gid)
			result.Changes = data.MapOf("Failed", left)
			return fmt.Errorf("%sSome changes could not be applied: %w", comment, failures)
		}
		return nil
	}}, nil
}

func (a groupArgs) check() error {
	switch {
	case a.Members != nil && len(a.AddUsers)+len(a.DelUsers) > 0:
		return errors.New(`"members" cannot be used together with "addusers" or "delusers"`)
	case len(without(a.AddUsers, a.DelUsers...)) != len(a.AddUsers):
		return errors.New(`the same user cannot be in both "addusers" and "delusers"`)
	}
	return accounts.CheckNames(slices.Concat([]string{a.Name}, a.Members, a.AddUsers, a.DelUsers)...)
}

func reloadGroup(name string) (account.Group, error) {
	db, err := account.Load("")
	g, _ := db.Group(name)
	return g, err
}

// compare returns what differs, by argument, and the steps that would mend it.
func (a groupArgs) compare(g account.Group, gid string) (differences *data.Map, steps []func(context.Context) error) {
	differences = &data.Map{}
	if gid != "" && gid != idText(g.GID) {
		differences.Set("gid", a.GID)
		steps = append(steps, func(ctx context.Context) error { return host.SetGID(ctx, a.Name, gid, a.NonUnique) })
	}
	if a.Members != nil && !slices.Equal(sortedSet(a.Members), sortedSet(g.Members)) {
		differences.Set("members", data.ListOf(a.Members...))
		steps = append(steps, func(ctx context.Context) error { return host.SetMembers(ctx, a.Name, a.Members) })
	}
	each := func(argument string, users []string, change func(context.Context, string, string) error) {
		if len(users) > 0 {
			differences.Set(argument, data.ListOf(users...))
		}
		for _, user := range users {
			steps = append(steps, func(ctx context.Context) error { return change(ctx, a.Name, user) })
		}
	}
	each("addusers", without(a.AddUsers, g.Members...), host.AddMember)
	each("delusers", without(a.DelUsers, without(a.DelUsers, g.Members...)...), host.RemoveMember)
	return differences, steps
}

func (a groupArgs) create(ctx context.Context, db account.Database, gid string, result *state.Result) error {
	if i := slices.IndexFunc(db.Groups, func(g account.Group) bool { return idText(g.GID) == gid }); i >= 0 && !a.NonUnique {
		return fmt.Errorf("Group %s is not present but gid %s is already taken by group %s", a.Name, gid, db.Groups[i].Name) //nolint:staticcheck // Salt's comment.
	}
	err := host.AddGroup(ctx, a.Name, gid, a.System, a.NonUnique)
	if err != nil {
		return fmt.Errorf("failed to create new group %s: %w", a.Name, err)
	}
	if members := slices.Concat(a.Members, a.AddUsers); len(members) > 0 {
		err = host.SetMembers(ctx, a.Name, members)
	}
	g, readErr := reloadGroup(a.Name)
	result.Changes = redacted(accounts.GroupInfo(g))
	if err != nil {
		left, _ := a.compare(g, gid)
		result.Changes = data.MapOf("Failed", left)
		return fmt.Errorf("group %s has been created, but its members could not be set: %w", a.Name, err)
	}
	return readErr
}

func groupAbsent(_ context.Context, _ fn.Env, a groupName) (state.Plan, error) {
	db, err := account.Load("")
	if _, found := db.Group(a.Name); err != nil || !found {
		return state.Plan{Comment: "Group not present"}, err
	}
	return state.Plan{
		Comment: fmt.Sprintf("Group %s is set for removal", a.Name),
		Done:    "Removed group " + a.Name,
		Apply: func(ctx context.Context, result *state.Result) error {
			if err := host.DeleteGroup(ctx, a.Name); err != nil {
				return fmt.Errorf("failed to remove group %s: %w", a.Name, err)
			}
			result.Changes = data.MapOf(a.Name, "")
			return nil
		},
	}, nil
}
