package accountstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/accounts"
	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// An update is what an existing user lacks.
type update struct {
	db          account.Database
	user        account.User
	differences *data.Map // the wanted values, by Salt's names for them
	usermod     []string
	missingHome string
	password    passwordUpdate
}

func (a userArgs) compare(db account.Database, u account.User, wanted accounts.NewUser) (*update, error) {
	c := &update{db: db, user: u, differences: &data.Map{}}
	if _, exists := db.Group(a.Name); exists && wanted.GID == "" && a.UserGroup != nil && *a.UserGroup {
		wanted.GID = a.Name
	}
	primary, isKnown := findGroup(db, cmp.Or(wanted.GID, idText(u.GID)))
	var refused error
	if wanted.UID != "" && wanted.UID != idText(u.UID) {
		c.set("uid", wanted.UID)
		if wanted.SharedUID {
			c.usermod = append(c.usermod, "--non-unique")
		}
		refused = forbid("uid", u.UID, wanted.UID, a.AllowUIDChange)
	}
	if !isKnown || primary.GID != u.GID {
		c.set("gid", wanted.GID)
		refused = errors.Join(refused, forbid("gid", u.GID, wanted.GID, a.AllowGIDChange))
	}
	if refused != nil {
		return nil, refused
	}
	c.compareGroups(wanted.Groups, primary.Name, a.RemoveGroups)
	if wanted.Home != "" && wanted.Home != u.Home {
		c.set("home", wanted.Home)
	}
	if home := cmp.Or(wanted.Home, u.Home); a.CreateHome && home != "" {
		if _, err := os.Stat(home); errors.Is(err, os.ErrNotExist) {
			c.missingHome = home
			c.differences.Set("homeDoesNotExist", home)
		}
	}
	if wanted.Shell != "" && wanted.Shell != u.Shell {
		c.set("shell", wanted.Shell)
	}
	var err error
	c.password, err = a.compareShadow(a.Name, c.differences)
	old := accounts.ParseGecos(u.Gecos)
	c.compareGecos(old, a.gecos(old))
	return c, err
}

// findGroup takes a name or a number. A number is known even if no group has it.
func findGroup(db account.Database, text string) (account.Group, bool) {
	if gid, err := strconv.ParseUint(text, 10, 32); err == nil {
		g, _ := db.GroupByID(uint32(gid))
		g.GID = uint32(gid)
		return g, true
	}
	return db.Group(text)
}

func forbid(id string, old uint32, wanted string, allowed bool) error {
	if allowed {
		return nil
	}
	return fmt.Errorf("Changing %s (%d -> %s) not permitted, set allow_%[1]s_change to True to force this change. "+ //nolint:staticcheck // Salt's comment.
		"Files outside the home folder would keep the old number", id, old, wanted)
}

// set notes a difference that has the same name for Salt and for usermod.
func (c *update) set(key, value string) {
	c.differences.Set(key, value)
	c.usermod = append(c.usermod, "--"+key+"="+value)
}

// compareGroups leaves the primary group out of it. As in Salt, the group of the user's own name never counts as one too many.
func (c *update) compareGroups(given []string, primary string, exclusive bool) {
	current := accounts.GroupNames(c.db, c.user)
	wanted := sortedSet(given)
	if !exclusive || given == nil {
		wanted = sortedSet(wanted, current)
	}
	oldPrimary, _ := c.db.GroupByID(c.user.GID)
	wanted, current = without(wanted, primary), without(current, primary, oldPrimary.Name)
	if !slices.Contains(wanted, c.user.Name) {
		current = without(current, c.user.Name)
	}
	if !slices.Equal(wanted, current) {
		c.differences.Set("groups", data.ListOf(wanted...))
		c.usermod = append(c.usermod, "--groups="+strings.Join(wanted, ","))
		if !exclusive {
			c.usermod = append(c.usermod, "--append")
		}
	}
}

func (c *update) compareGecos(old, wanted accounts.Gecos) {
	for i, part := range wanted {
		if part != old[i] {
			c.differences.Set(accounts.GecosKeys[i], part)
		}
	}
	if old != wanted {
		c.usermod = append(c.usermod, "--comment="+wanted.String())
	}
}

// apply reports what the files say afterwards, so a change that partly fails still shows.
func (c *update) apply(ctx context.Context, result *state.Result) error {
	before := accounts.UserInfo(c.db, c.user)
	result.Changes = &data.Map{}
	var err error
	if len(c.usermod) > 0 {
		err = host.ChangeUser(ctx, c.user.Name, c.usermod...)
	}
	db, u, readErr := host.User(c.user.Name)
	if readErr != nil {
		return cmp.Or(err, readErr)
	}
	for key, value := range accounts.UserInfo(db, u).All() {
		if !data.Equal(value, before.Value(data.Str(key))) && key != "passwd" {
			result.Changes.Set(key, value)
		}
	}
	if err == nil && c.missingHome != "" {
		if err = makeHome(u); err == nil {
			result.Changes.Set("home", u.Home)
		}
	}
	// A password is set or locked even if usermod refused, as it does for a user who is logged in.
	return errors.Join(err, c.password.apply(ctx, u.Name, result.Changes))
}

// makeHome gives the user only the folder itself, whatever else it has to make.
func makeHome(u account.User) error {
	home := filepath.Clean(u.Home)
	if !filepath.IsAbs(home) {
		return fmt.Errorf("home %q: want an absolute path", u.Home)
	}
	if err := os.MkdirAll(filepath.Dir(home), 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(home, 0o755); err != nil {
		return err
	}
	return os.Lchown(home, int(u.UID), int(u.GID))
}
