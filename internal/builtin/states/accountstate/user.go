package accountstate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/builtin/modules/accounts"
	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type userName struct {
	Name string `arg:"name,required" doc:"the user"`
}

type userArgs struct {
	userName
	UID            data.Value `arg:"uid" doc:"the user's number; by default the next free one"`
	GID            data.Value `arg:"gid" doc:"the primary group, by name or number"`
	UserGroup      *bool      `arg:"usergroup" doc:"whether the primary group has the user's name; by default login.defs decides"`
	Groups         []string   `arg:"groups" doc:"supplementary groups, which must exist"`
	OptionalGroups []string   `arg:"optional_groups" doc:"more groups, if they exist"`
	RemoveGroups   bool       `arg:"remove_groups" default:"true" doc:"if groups are given, take the user out of all others"`
	Home           data.Value `arg:"home" doc:"the home folder; an old one is not moved"`
	CreateHome     bool       `arg:"createhome" default:"true" doc:"make the home folder if it is missing"`
	Shell          data.Value `arg:"shell" doc:"the login shell"`
	Unique         bool       `arg:"unique" default:"true" doc:"refuse a uid that another user has"`
	System         bool       `arg:"system" doc:"choose a new user's number from the range for system accounts"`
	FullName       *string    `arg:"fullname" doc:"the user's full name"`
	RoomNumber     *string    `arg:"roomnumber" doc:"the user's room"`
	WorkPhone      *string    `arg:"workphone" doc:"the user's number at work"`
	HomePhone      *string    `arg:"homephone" doc:"the user's number at home"`
	Other          *string    `arg:"other" doc:"the rest of the comment field"`
	NoLogInit      bool       `arg:"nologinit" doc:"leave a new user out of lastlog and faillog"`
	AllowUIDChange bool       `arg:"allow_uid_change" doc:"let an existing user's uid change"`
	AllowGIDChange bool       `arg:"allow_gid_change" doc:"let an existing user's primary group change"`
	LoginClass     data.Value `arg:"loginclass" doc:"ignored: it is for BSD"`
	passwordArgs
}

// gecos returns the comment field with the given parts replaced.
func (a userArgs) gecos(g accounts.Gecos) accounts.Gecos {
	for i, part := range []*string{a.FullName, a.RoomNumber, a.WorkPhone, a.HomePhone, a.Other} {
		if part != nil {
			g[i] = *part
		}
	}
	return g
}

// wanted checks the arguments, and returns the user that they describe, with the optional groups that exist.
func (a userArgs) wanted(db account.Database) (accounts.NewUser, error) {
	uid, err := number("uid", a.UID)
	u := accounts.NewUser{
		Name: a.Name, UID: uid, GID: accounts.Optional(a.GID), Home: accounts.Optional(a.Home), Shell: accounts.Optional(a.Shell),
		Groups: accounts.SplitNames(a.Groups), Gecos: a.gecos(accounts.Gecos{}),
		SharedUID: !a.Unique, System: a.System, CreateHome: a.CreateHome, NoLogInit: a.NoLogInit, UserGroup: a.UserGroup,
	}
	for _, name := range accounts.SplitNames(a.OptionalGroups) {
		if _, found := db.Group(name); found && !slices.Contains(u.Groups, name) {
			u.Groups = append(u.Groups, name)
		}
	}
	return u, cmp.Or(err, accounts.CheckNames(a.Name), accounts.CheckNames(u.Groups...), u.Gecos.Check(),
		accounts.CheckField("home", u.Home), accounts.CheckField("shell", u.Shell), a.check())
}

func userPresent(_ context.Context, _ fn.Env, a userArgs) (state.Plan, error) {
	db, err := account.Load("")
	if err != nil {
		return state.Plan{}, err
	}
	wanted, err := a.wanted(db)
	if err != nil {
		return state.Plan{}, err
	}
	u, found := db.User(a.Name)
	if !found {
		return state.Plan{
			Comment: fmt.Sprintf("User %s set to be added", a.Name),
			Done:    fmt.Sprintf("New user %s created", a.Name),
			Apply:   func(ctx context.Context, result *state.Result) error { return a.create(ctx, wanted, result) },
		}, nil
	}
	change, err := a.compare(db, u, wanted)
	if err != nil || change.differences.Len() == 0 {
		return state.Plan{Comment: fmt.Sprintf("User %s is present and up to date", a.Name)}, err
	}
	comment := listing("user", change.differences)
	if err := accounts.RequireGroups(db, wanted.Groups); err != nil {
		return state.Blocked(nil, comment, err), nil // An earlier state may add the group.
	}
	return state.Plan{Comment: comment, Done: "Updated user " + a.Name, Apply: change.apply}, nil
}

func (a userArgs) create(ctx context.Context, wanted accounts.NewUser, result *state.Result) error {
	err := host.AddUser(ctx, wanted)
	db, u, readErr := host.User(a.Name)
	if readErr != nil {
		return fmt.Errorf("failed to create new user %s: %w", a.Name, cmp.Or(err, readErr))
	}
	result.Changes = redacted(accounts.UserInfo(db, u))
	if !a.CreateHome {
		result.Changes.Set("home", "")
	}
	if err = cmp.Or(err, a.initialize(ctx, a.Name, result.Changes)); err != nil {
		return fmt.Errorf("user %s was created, but is not complete: %w", a.Name, err)
	}
	return nil
}

type absentArgs struct {
	userName
	Purge bool `arg:"purge" doc:"remove the home folder and mail too"`
	Force bool `arg:"force" doc:"even if the user is logged in"`
}

func userAbsent(_ context.Context, _ fn.Env, a absentArgs) (state.Plan, error) {
	db, err := account.Load("")
	u, found := db.User(a.Name)
	if err != nil || !found {
		return state.Plan{Comment: fmt.Sprintf("User %s is not present", a.Name)}, err
	}
	return state.Plan{
		Comment: fmt.Sprintf("User %s set for removal", a.Name),
		Done:    "Removed user " + a.Name,
		Apply: func(ctx context.Context, result *state.Result) error {
			groups := accounts.GroupNames(db, u)
			err := host.DeleteUser(ctx, a.Name, a.Purge, a.Force)
			after, readErr := account.Load("")
			if _, remains := after.User(a.Name); !remains && readErr == nil { // It may be gone, and its home not.
				result.Changes = &data.Map{}
				for _, name := range groups {
					if _, remains := after.Group(name); !remains {
						result.Changes.Set(name+" group", "removed")
					}
				}
				result.Changes.Set(a.Name, "removed")
			}
			if err != nil {
				return fmt.Errorf("failed to remove user %s: %w", a.Name, err)
			}
			return readErr
		},
	}, nil
}
