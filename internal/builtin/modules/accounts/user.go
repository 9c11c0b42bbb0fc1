package accounts

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Gecos holds the parts of a user's comment field, in the order of GecosKeys.
type Gecos [5]string

// GecosKeys are Salt's names for the parts of a Gecos.
var GecosKeys = Gecos{"fullname", "roomnumber", "workphone", "homephone", "other"}

// ParseGecos splits a comment field.
func ParseGecos(field string) (g Gecos) {
	copy(g[:], strings.SplitN(field, ",", len(g)))
	return g
}

// Check refuses a part that would not read back as it was given. Only the last may hold a comma.
func (g Gecos) Check() error {
	for i, part := range g {
		if strings.Contains(part, ",") && i < len(g)-1 {
			return fmt.Errorf("Unsupported char ',' in %s", part) //nolint:staticcheck // Salt's comment.
		}
		if err := CheckField(GecosKeys[i], part); err != nil {
			return err
		}
	}
	return nil
}

func (g Gecos) String() string { return strings.TrimRight(strings.Join(g[:], ","), ",") }

// UserInfo is what user.info returns.
func UserInfo(db account.Database, u account.User) *data.Map {
	info := data.MapOf(
		"gid", int(u.GID), "groups", data.ListOf(GroupNames(db, u)...), "home", u.Home, "name", u.Name,
		"passwd", u.Password, "shell", u.Shell, "uid", int(u.UID),
	)
	for i, part := range ParseGecos(u.Gecos) {
		info.Set(GecosKeys[i], part)
	}
	return info
}

// GroupNames returns all of a user's groups, sorted, the primary one among them.
func GroupNames(db account.Database, u account.User) []string {
	var names []string
	for _, gid := range db.GroupIDs(u) {
		if g, found := db.GroupByID(gid); found {
			names = append(names, g.Name)
		}
	}
	for _, g := range db.Groups { // Two groups may share a number.
		if slices.Contains(g.Members, u.Name) {
			names = append(names, g.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// User returns a user that must exist, and the accounts that it is among.
func (s System) User(name string) (account.Database, account.User, error) {
	db, err := account.Load(s.Root)
	u, found := db.User(name)
	if err == nil && !found {
		err = fmt.Errorf("user %q: no such user", name)
	}
	return db, u, err
}

// A NewUser is a user to add. What is empty is left to useradd.
type NewUser struct {
	Name, UID, GID, Home, Shell              string // GID may be a group's name
	Groups                                   []string
	Gecos                                    Gecos
	SharedUID, System, CreateHome, NoLogInit bool
	UserGroup                                *bool // whether to have a group of the same name
}

// AddUser adds a user.
func (s System) AddUser(ctx context.Context, u NewUser) error {
	db, err := account.Load(s.Root)
	if err = cmp.Or(err, u.Gecos.Check(), CheckNames(u.Groups...), RequireGroups(db, u.Groups)); err != nil {
		return err
	}
	wantsOwn, refusesOwn := u.UserGroup != nil && *u.UserGroup, u.UserGroup != nil && !*u.UserGroup
	if _, exists := db.Group(u.Name); exists && u.GID == "" && (wantsOwn || slices.Contains(u.Groups, u.Name) && s.makesUserGroups()) {
		u.GID = u.Name // useradd would refuse to make it again.
	}
	var o options
	o.value("uid", u.UID)
	o.value("gid", u.GID)
	o.value("shell", u.Shell)
	o.value("home-dir", u.Home)
	o.value("comment", u.Gecos.String())
	o.flag("user-group", wantsOwn && u.GID == "")
	o.flag("no-user-group", refusesOwn)
	o.flag("create-home", u.CreateHome)
	o.flag("no-create-home", !u.CreateHome)
	o.flag("no-log-init", u.NoLogInit)
	o.flag("non-unique", u.SharedUID && u.UID != "")
	o.flag("system", u.System)
	if err := s.change(ctx, "useradd", u.Name, o...); err != nil || len(u.Groups) == 0 {
		return err
	}
	return s.SetGroups(ctx, u.Name, u.Groups, false)
}

// RequireGroups names the groups that do not exist.
func RequireGroups(db account.Database, names []string) error {
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := db.Group(name)
		return found
	})
	if len(missing) > 0 {
		return fmt.Errorf("The following group(s) are not present: %s", strings.Join(missing, ",")) //nolint:staticcheck // Salt's comment.
	}
	return nil
}

func (s System) makesUserGroups() bool {
	settings, _ := os.ReadFile(filepath.Join(s.Root, "/etc/login.defs")) // Without the file, it does not.
	for line := range strings.Lines(string(settings)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "USERGROUPS_ENAB" {
			return strings.EqualFold(fields[1], "yes")
		}
	}
	return false
}

// ChangeUser runs usermod with options such as --shell=/bin/sh, which it applies together or not at all.
func (s System) ChangeUser(ctx context.Context, name string, options ...string) error {
	return s.change(ctx, "usermod", name, options...)
}

// SetGroups sets, or adds to, a user's supplementary groups.
func (s System) SetGroups(ctx context.Context, name string, groups []string, add bool) error {
	db, u, err := s.User(name)
	if err = cmp.Or(err, CheckNames(groups...)); err != nil {
		return err
	}
	if slices.Equal(GroupNames(db, u), slices.Compact(slices.Sorted(slices.Values(groups)))) {
		return nil
	}
	o := options{"--groups=" + strings.Join(groups, ",")}
	o.flag("append", add)
	return s.ChangeUser(ctx, name, o...)
}

// DeleteUser removes a user: with purge, the home folder and mail too, and with force, even if logged in.
func (s System) DeleteUser(ctx context.Context, name string, purge, force bool) error {
	const cannotRemoveHome = 12
	var o options
	o.flag("remove", purge)
	o.flag("force", force)
	out, err := s.run(ctx, "userdel", name, o...)
	if out.Code == cannotRemoveHome && !strings.Contains(out.Stderr, "\n") && strings.Contains(out.Stderr, "/mail/") {
		return nil // Some versions count it as a failure that the user had no mail.
	}
	return err
}
