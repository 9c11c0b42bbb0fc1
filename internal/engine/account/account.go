// Package account finds users and groups. It reads /etc/passwd and /etc/group, and since a static
// binary cannot load NSS modules, asks getent about those that only LDAP or SSSD may know.
// On macOS and Windows it asks the system.
package account

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// A User is one line of /etc/passwd.
type User struct {
	Name, Password     string
	UID, GID           uint32
	Gecos, Home, Shell string
}

// A Group is one line of /etc/group.
type Group struct {
	Name, Password string
	GID            uint32
	Members        []string // without the users whose primary group it is
}

// A Database holds accounts in the order of their files. Of two with one name or id, the first counts.
// It is shared, and must not be changed.
type Database struct {
	Users  []User
	Groups []Group

	directory *directory // nil for another system's accounts
}

// latest is the last Database that was read.
var latest struct {
	sync.Mutex
	root     string
	stamp    config.Stamp
	database *Database
}

// Load reads the accounts of the system below root; "" is this one. A missing file holds none.
// While the files stay as they are, a call costs only a stat of each.
func Load(root string) (Database, error) {
	latest.Lock()
	defer latest.Unlock()
	if latest.database != nil && latest.root == root && !latest.stamp.Changed() {
		return *latest.database, nil
	}
	passwdPath, groupPath := filepath.Join(root, "/etc/passwd"), filepath.Join(root, "/etc/group")
	stamp := config.StampOf(passwdPath, groupPath, switchPath)
	passwd, passwdErr := read(passwdPath)
	group, groupErr := read(groupPath)
	d := parse(passwd, group)
	if root == "" {
		d.directory = newDirectory(nameSources())
	}
	if err := errors.Join(passwdErr, groupErr); err != nil {
		return d, err
	}
	latest.root, latest.stamp, latest.database = root, stamp, &d
	return d, nil
}

func read(path string) (string, error) {
	if hostos.Windows { // There, any user can make \etc.
		return "", nil
	}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(content), err
}

// parse skips malformed lines, as the C library does.
func parse(passwd, group string) Database {
	var d Database
	for _, f := range records(passwd, 7) {
		uid, uidErr := strconv.ParseUint(f[2], 10, 32)
		gid, gidErr := strconv.ParseUint(f[3], 10, 32)
		if uidErr == nil && gidErr == nil {
			d.Users = append(d.Users, User{f[0], f[1], uint32(uid), uint32(gid), f[4], f[5], f[6]})
		}
	}
	for _, f := range records(group, 4) {
		if gid, err := strconv.ParseUint(f[2], 10, 32); err == nil {
			members := strings.FieldsFunc(f[3], func(r rune) bool { return r == ',' || r == ' ' })
			d.Groups = append(d.Groups, Group{f[0], f[1], uint32(gid), members})
		}
	}
	return d
}

// records pads each line to width fields. It leaves out comments, and the + and - lines of NIS.
func records(text string, width int) [][]string {
	var all [][]string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.ContainsAny(line[:1], "#+-:") {
			fields := make([]string, width)
			copy(fields, strings.SplitN(line, ":", width))
			all = append(all, fields)
		}
	}
	return all
}

// User finds a user by name.
func (d Database) User(name string) (User, bool) {
	if u, found := first(d.Users, func(u User) bool { return u.Name == name }); found {
		return u, true
	}
	return only(parse(d.directory.byName("passwd", name), "").Users)
}

// UserByID finds a user by number.
func (d Database) UserByID(uid uint32) (User, bool) {
	if u, found := first(d.Users, func(u User) bool { return u.UID == uid }); found {
		return u, true
	}
	return only(parse(d.directory.byID("passwd", uid), "").Users)
}

// Group finds a group by name.
func (d Database) Group(name string) (Group, bool) {
	if g, found := first(d.Groups, func(g Group) bool { return g.Name == name }); found {
		return g, true
	}
	return only(parse("", d.directory.byName("group", name)).Groups)
}

// GroupByID finds a group by number.
func (d Database) GroupByID(gid uint32) (Group, bool) {
	if g, found := first(d.Groups, func(g Group) bool { return g.GID == gid }); found {
		return g, true
	}
	return only(parse("", d.directory.byID("group", gid)).Groups)
}

// GroupIDs returns the user's primary group, and then those that list the user.
func (d Database) GroupIDs(u User) []uint32 {
	ids := []uint32{u.GID}
	for _, g := range d.Groups {
		if slices.Contains(g.Members, u.Name) && !slices.Contains(ids, g.GID) {
			ids = append(ids, g.GID)
		}
	}
	for _, gid := range d.directory.memberships(u.Name) {
		if !slices.Contains(ids, gid) {
			ids = append(ids, gid)
		}
	}
	return ids
}

// AllUsers returns Users, and then any others that the directory is willing to list.
func (d Database) AllUsers() []User {
	return union(d.Users, parse(d.directory.all("passwd"), "").Users, func(u User) string { return u.Name })
}

// AllGroups is AllUsers for groups.
func (d Database) AllGroups() []Group {
	return union(d.Groups, parse("", d.directory.all("group")).Groups, func(g Group) string { return g.Name })
}

func union[T any](local, listed []T, name func(T) string) []T {
	known := make(map[string]bool, len(local))
	for _, item := range local {
		known[name(item)] = true
	}
	return slices.Concat(local, slices.DeleteFunc(listed, func(item T) bool { return known[name(item)] }))
}

func only[T any](items []T) (T, bool) { return first(items, func(T) bool { return true }) }

func first[T any](items []T, wanted func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		return items[i], true
	}
	return item, false
}
