package accounts

import (
	"context"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// GroupInfo is what group.info returns.
func GroupInfo(g account.Group) *data.Map {
	return data.MapOf("name", g.Name, "passwd", g.Password, "gid", int(g.GID), "members", data.ListOf(g.Members...))
}

// AddGroup adds a group. If gid is empty, groupadd chooses.
func (s System) AddGroup(ctx context.Context, name, gid string, system, sharedGID bool) error {
	var o options
	o.value("gid", gid)
	o.flag("non-unique", sharedGID && gid != "")
	o.flag("system", system)
	return s.change(ctx, "groupadd", name, o...)
}

// DeleteGroup removes a group.
func (s System) DeleteGroup(ctx context.Context, name string) error {
	return s.change(ctx, "groupdel", name)
}

// SetGID changes a group's number, also for the users whose primary group it is.
func (s System) SetGID(ctx context.Context, name, gid string, sharedGID bool) error {
	o := options{"--gid=" + gid}
	o.flag("non-unique", sharedGID)
	return s.change(ctx, "groupmod", name, o...)
}

// SetMembers replaces a group's members.
func (s System) SetMembers(ctx context.Context, name string, users []string) error {
	if err := CheckNames(users...); err != nil {
		return err
	}
	return s.change(ctx, "gpasswd", name, "--members="+strings.Join(users, ","))
}

// AddMember adds a user to a group.
func (s System) AddMember(ctx context.Context, name, user string) error {
	return s.change(ctx, "gpasswd", name, "--add="+user)
}

// RemoveMember takes a user out of a group, if the user is in it.
func (s System) RemoveMember(ctx context.Context, name, user string) error {
	db, err := account.Load(s.Root)
	if g, _ := db.Group(name); err != nil || !slices.Contains(g.Members, user) {
		return err
	}
	return s.change(ctx, "gpasswd", name, "--delete="+user)
}

type sharedGIDArg struct {
	NonUnique bool `arg:"non_unique" doc:"allow a gid that another group has"`
}

type addGroupArgs struct {
	nameArg
	GID      data.Value `arg:"gid" doc:"the group's number"`
	IsSystem bool       `arg:"system" doc:"choose a number from the range for system groups"`
	System
	sharedGIDArg
}

type gidArgs struct {
	nameArg
	GID string `arg:"gid,required" doc:"the new number"`
	System
	sharedGIDArg
}

type memberArgs struct {
	nameArg
	User string `arg:"username,required" doc:"the user"`
	System
}

type membersArgs struct {
	nameArg
	Members []string `arg:"members_list,required" doc:"a list, or names with commas between"`
	System
}

func registerGroup(r *fn.Registry) {
	fn.Add(r, "group.info", "Return a group, or an empty map.", groupInfo)
	fn.Add(r, "group.getent", "Return all groups.", allGroups)
	fn.Add(r, "group.add", "Add a group.", verdict(func(ctx context.Context, a addGroupArgs) error {
		return a.AddGroup(ctx, a.Name, Optional(a.GID), a.IsSystem, a.NonUnique)
	}))
	fn.Add(r, "group.delete", "Remove a group.", verdict(func(ctx context.Context, a nameArgs) error {
		return a.DeleteGroup(ctx, a.Name)
	}))
	fn.Add(r, "group.chgid", "Change a group's number.", verdict(func(ctx context.Context, a gidArgs) error {
		return a.SetGID(ctx, a.Name, a.GID, a.NonUnique)
	}))
	fn.Add(r, "group.adduser", "Add a user to a group.", verdict(func(ctx context.Context, a memberArgs) error {
		return a.AddMember(ctx, a.Name, a.User)
	}))
	fn.Add(r, "group.deluser", "Take a user out of a group.", verdict(func(ctx context.Context, a memberArgs) error {
		return a.RemoveMember(ctx, a.Name, a.User)
	}))
	fn.Add(r, "group.members", "Replace a group's members.", verdict(func(ctx context.Context, a membersArgs) error {
		return a.SetMembers(ctx, a.Name, SplitNames(a.Members))
	}))
}

func groupInfo(_ context.Context, _ fn.Env, a nameArgs) (data.Value, error) {
	db, err := account.Load(a.Root)
	g, found := db.Group(a.Name)
	if err != nil || !found {
		return &data.Map{}, err
	}
	return GroupInfo(g), nil
}

func allGroups(_ context.Context, _ fn.Env, a getentArgs) (data.Value, error) {
	db, err := account.Load(a.Root)
	all := &data.List{}
	for _, g := range db.AllGroups() {
		all.Items = append(all.Items, GroupInfo(g))
	}
	return all, err
}
