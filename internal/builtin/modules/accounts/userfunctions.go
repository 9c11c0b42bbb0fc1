package accounts

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerUser(r *fn.Registry) {
	fn.Add(r, "user.info", "Return a user's account, or an empty map.", userInfo)
	fn.Add(r, "user.getent", "Return the accounts of all users.", allUsers)
	fn.Add(r, "user.list_users", "List the names of all users.", listUsers)
	fn.Add(r, "user.list_groups", "List the groups that a user is in.", listGroups)
	fn.Add(r, "user.primary_group", "Return the name of a user's primary group.", primaryGroup)
	fn.Add(r, "user.add", "Add a user.", verdict(addUser))
	fn.Add(r, "user.delete", "Remove a user.", verdict(deleteUser))
	fn.Add(r, "user.chgroups", "Set, or add to, a user's supplementary groups.", verdict(changeGroups))
	fn.Add(r, "user.rename", "Change a user's name.", rename)
	fn.Add(r, "user.chuid", "Change a user's number.", changeUID)
	fn.Add(r, "user.chgid", "Change a user's primary group.", changeGID)
	fn.Add(r, "user.chshell", "Change a user's shell.", changeShell)
	fn.Add(r, "user.chhome", "Change a user's home folder.", changeHome)
	registerGecos(r)
}

func userInfo(_ context.Context, _ fn.Env, a nameArgs) (data.Value, error) {
	db, err := account.Load(a.Root)
	u, found := db.User(a.Name)
	if err != nil || !found {
		return &data.Map{}, err
	}
	return UserInfo(db, u), nil
}

func allUsers(_ context.Context, _ fn.Env, a getentArgs) (data.Value, error) {
	db, err := account.Load(a.Root)
	all := &data.List{}
	for _, u := range db.AllUsers() {
		all.Items = append(all.Items, UserInfo(db, u))
	}
	return all, err
}

func listUsers(_ context.Context, _ fn.Env, a System) (data.Value, error) {
	db, err := account.Load(a.Root)
	var names []string
	for _, u := range db.AllUsers() {
		names = append(names, u.Name)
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
	return data.ListOf(GroupNames(db, u)...), nil
}

func primaryGroup(_ context.Context, _ fn.Env, a nameArgs) (data.Value, error) {
	db, u, err := a.User(a.Name)
	if err != nil { // Salt returns the complaint of id, which a template would take for a group.
		return nil, err
	}
	g, _ := db.GroupByID(u.GID)
	return cmp.Or(g.Name, strconv.Itoa(int(u.GID))), nil
}

type addUserArgs struct {
	nameArg
	UID        data.Value `arg:"uid" doc:"the user's number"`
	GID        data.Value `arg:"gid" doc:"the primary group, by name or number"`
	Groups     []string   `arg:"groups" doc:"supplementary groups"`
	Home       string     `arg:"home" doc:"the home folder"`
	Shell      string     `arg:"shell" doc:"the login shell"`
	Unique     bool       `arg:"unique" default:"true" doc:"refuse a uid that another user has"`
	IsSystem   bool       `arg:"system" doc:"choose a number from the range for system accounts"`
	FullName   string     `arg:"fullname" doc:"the user's full name"`
	RoomNumber string     `arg:"roomnumber" doc:"the user's room"`
	WorkPhone  string     `arg:"workphone" doc:"the user's number at work"`
	HomePhone  string     `arg:"homephone" doc:"the user's number at home"`
	Other      string     `arg:"other" doc:"the rest of the comment field"`
	CreateHome bool       `arg:"createhome" default:"true" doc:"make the home folder"`
	LoginClass data.Value `arg:"loginclass" doc:"ignored: it is for BSD"`
	NoLogInit  bool       `arg:"nologinit" doc:"leave the user out of lastlog and faillog"`
	System
	UserGroup *bool `arg:"usergroup" doc:"whether to make a group of the same name; by default login.defs decides"`
}

func addUser(ctx context.Context, a addUserArgs) error {
	return a.AddUser(ctx, NewUser{
		Name: a.Name, UID: Optional(a.UID), GID: Optional(a.GID), Home: a.Home, Shell: a.Shell, Groups: SplitNames(a.Groups),
		Gecos:     Gecos{a.FullName, a.RoomNumber, a.WorkPhone, a.HomePhone, a.Other},
		SharedUID: !a.Unique, System: a.IsSystem, CreateHome: a.CreateHome, NoLogInit: a.NoLogInit, UserGroup: a.UserGroup,
	})
}

type deleteUserArgs struct {
	nameArg
	Remove bool `arg:"remove" doc:"remove the home folder and mail too"`
	Force  bool `arg:"force" doc:"even if the user is logged in"`
	System
}

func deleteUser(ctx context.Context, a deleteUserArgs) error {
	return a.DeleteUser(ctx, a.Name, a.Remove, a.Force)
}

type groupsArgs struct {
	nameArg
	Groups []string `arg:"groups,required" doc:"a list, or names with commas between"`
	Append bool     `arg:"append" doc:"keep the user's other groups"`
	System
}

func changeGroups(ctx context.Context, a groupsArgs) error {
	return a.SetGroups(ctx, a.Name, SplitNames(a.Groups), a.Append)
}

// modify follows Salt, where a missing user is an error and usermod's refusal is False.
func (s System) modify(ctx context.Context, env fn.Env, name string, options ...string) (data.Value, error) {
	if _, _, err := s.User(name); err != nil {
		return nil, err
	}
	return hosttool.Verdict(env, s.ChangeUser(ctx, name, options...))
}

func rename(ctx context.Context, env fn.Env, a struct {
	nameArg
	NewName string `arg:"new_name,required" doc:"the new name"`
	System
}) (data.Value, error) {
	return a.modify(ctx, env, a.Name, "--login="+a.NewName)
}

func changeUID(ctx context.Context, env fn.Env, a struct {
	nameArg
	UID int `arg:"uid,required" doc:"the new number"`
	System
}) (data.Value, error) {
	return a.modify(ctx, env, a.Name, "--uid="+strconv.Itoa(a.UID))
}

func changeGID(ctx context.Context, env fn.Env, a struct {
	nameArg
	GID string `arg:"gid,required" doc:"the group, by name or number"`
	System
}) (data.Value, error) {
	return a.modify(ctx, env, a.Name, "--gid="+a.GID)
}

func changeShell(ctx context.Context, env fn.Env, a struct {
	nameArg
	Shell string `arg:"shell,required" doc:"the new shell"`
	System
}) (data.Value, error) {
	return a.modify(ctx, env, a.Name, "--shell="+a.Shell)
}

func changeHome(ctx context.Context, env fn.Env, a struct {
	nameArg
	Home    string `arg:"home,required" doc:"the new folder"`
	Persist bool   `arg:"persist" doc:"move the old folder there"`
	System
}) (data.Value, error) {
	o := options{"--home=" + a.Home}
	o.flag("move-home", a.Persist)
	return a.modify(ctx, env, a.Name, o...)
}

// registerGecos needs a struct for each function, since each names its argument differently.
func registerGecos(r *fn.Registry) {
	fn.Add(r, "user.chfullname", "Change a user's full name.", func(ctx context.Context, env fn.Env, a struct {
		nameArg
		Text string `arg:"fullname,required" doc:"the new text"`
		System
	}) (data.Value, error) {
		return a.changeGecos(ctx, env, a.Name, "fullname", a.Text)
	})
	fn.Add(r, "user.chroomnumber", "Change a user's room.", func(ctx context.Context, env fn.Env, a struct {
		nameArg
		Text string `arg:"roomnumber,required" doc:"the new text"`
		System
	}) (data.Value, error) {
		return a.changeGecos(ctx, env, a.Name, "roomnumber", a.Text)
	})
	fn.Add(r, "user.chworkphone", "Change a user's number at work.", func(ctx context.Context, env fn.Env, a struct {
		nameArg
		Text string `arg:"workphone,required" doc:"the new text"`
		System
	}) (data.Value, error) {
		return a.changeGecos(ctx, env, a.Name, "workphone", a.Text)
	})
	fn.Add(r, "user.chhomephone", "Change a user's number at home.", func(ctx context.Context, env fn.Env, a struct {
		nameArg
		Text string `arg:"homephone,required" doc:"the new text"`
		System
	}) (data.Value, error) {
		return a.changeGecos(ctx, env, a.Name, "homephone", a.Text)
	})
	fn.Add(r, "user.chother", "Change the rest of a user's comment field.", func(ctx context.Context, env fn.Env, a struct {
		nameArg
		Text string `arg:"other,required" doc:"the new text"`
		System
	}) (data.Value, error) {
		return a.changeGecos(ctx, env, a.Name, "other", a.Text)
	})
}

func (s System) changeGecos(ctx context.Context, env fn.Env, name, key, text string) (data.Value, error) {
	_, u, err := s.User(name)
	gecos := ParseGecos(u.Gecos)
	gecos[slices.Index(GecosKeys[:], key)] = text
	if err = cmp.Or(err, gecos.Check()); err != nil {
		return nil, err
	}
	return s.modify(ctx, env, name, "--comment="+gecos.String())
}
