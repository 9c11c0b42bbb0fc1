// Package accounts is Salt's user and group modules.
package accounts

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the functions of both modules to r.
func Register(r *fn.Registry) {
	fn.Add(r, "user.info", "Return a user's account, or an empty map.", userInfo)
	fn.Add(r, "user.list_users", "List the names of all users.", listUsers)
	fn.Add(r, "user.list_groups", "List the groups that a user is in.", listGroups)
	fn.Add(r, "user.primary_group", "Return the name of a user's primary group.", primaryGroup)
	fn.Add(r, "group.info", "Return a group, or an empty map.", groupInfo)
}

type rootArg struct {
	Root string `arg:"root" doc:"folder of another system, whose etc holds the accounts"`
}

type nameArgs struct {
	Name string `arg:"name,required" doc:"the account's name"`
	rootArg
}

func userInfo(_ context.Context, _ fn.Env, a nameArgs) (data.Value, error) {
	db, err := account.Load(a.Root)
	u, found := db.User(a.Name)
	if err != nil || !found {
		return &data.Map{}, err
	}
	var gecos [5]string
	copy(gecos[:], strings.SplitN(u.Gecos, ",", len(gecos)))
	return data.MapOf(
		"gid", int(u.GID), "groups", groupNames(db, u), "home", u.Home, "name", u.Name, "passwd", u.Password,
		"shell", u.Shell, "uid", int(u.UID),
		"fullname", gecos[0], "roomnumber", gecos[1], "workphone", gecos[2], "homephone", gecos[3], "other", gecos[4],
	), nil
}

func groupNames(db account.Database, u account.User) *data.List {
	var names []string
	ids := db.GroupIDs(u)
	for _, g := range db.Groups {
		if slices.Contains(ids, g.GID) {
			names = append(names, g.Name)
		}
	}
	slices.Sort(names)
	return data.ListOf(slices.Compact(names)...)
}

func listUsers(_ context.Context, _ fn.Env, a rootArg) (data.Value, error) {
	db, err := account.Load(a.Root)
	names := make([]string, len(db.Users))
	for i, u := range db.Users {
		names[i] = u.Name
	}
	slices.Sort(names)
	return data.ListOf(names...), err
}

func listGroups(_ context.Context, _ fn.Env, a nameArgs) (data.Value, error) {
	db, err := account.Load(a.Root)
	u, found := db.User(a.Name)
	if err != nil || !found {
		return &data.List{}, err
	}
	return groupNames(db, u), nil
}

func primaryGroup(_ context.Context, _ fn.Env, a nameArgs) (data.Value, error) {
	db, err := account.Load(a.Root)
	if err != nil {
		return nil, err
	}
	u, found := db.User(a.Name)
	if !found { // Salt returns the complaint of id, which a template would take for a group.
		return nil, fmt.Errorf("user %q: no such user", a.Name)
	}
	if g, found := db.GroupByID(u.GID); found {
		return g.Name, nil
	}
	return strconv.Itoa(int(u.GID)), nil
}

func groupInfo(_ context.Context, _ fn.Env, a nameArgs) (data.Value, error) {
	db, err := account.Load(a.Root)
	g, found := db.Group(a.Name)
	if err != nil || !found {
		return &data.Map{}, err
	}
	return data.MapOf("name", g.Name, "passwd", g.Password, "gid", int(g.GID), "members", data.ListOf(g.Members...)), nil
}
