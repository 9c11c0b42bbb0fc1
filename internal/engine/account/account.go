// Package account reads the users and groups of /etc/passwd and /etc/group.
// A static binary cannot load NSS modules, so accounts that only LDAP or SSSD know are not seen.
package account

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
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
type Database struct {
	Users  []User
	Groups []Group
}

// Load reads the accounts of the system below root; "" is this one. A missing file holds none.
func Load(root string) (Database, error) {
	passwd, passwdErr := read(filepath.Join(root, "/etc/passwd"))
	group, groupErr := read(filepath.Join(root, "/etc/group"))
	return parse(passwd, group), errors.Join(passwdErr, groupErr)
}

func read(path string) (string, error) {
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
	return first(d.Users, func(u User) bool { return u.Name == name })
}

// UserByID finds a user by number.
func (d Database) UserByID(uid uint32) (User, bool) {
	return first(d.Users, func(u User) bool { return u.UID == uid })
}

// Group finds a group by name.
func (d Database) Group(name string) (Group, bool) {
	return first(d.Groups, func(g Group) bool { return g.Name == name })
}

// GroupByID finds a group by number.
func (d Database) GroupByID(gid uint32) (Group, bool) {
	return first(d.Groups, func(g Group) bool { return g.GID == gid })
}

// GroupIDs returns the user's primary group, and then those that list the user.
func (d Database) GroupIDs(u User) []uint32 {
	ids := []uint32{u.GID}
	for _, g := range d.Groups {
		if slices.Contains(g.Members, u.Name) && !slices.Contains(ids, g.GID) {
			ids = append(ids, g.GID)
		}
	}
	return ids
}

func first[T any](items []T, wanted func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		return items[i], true
	}
	return item, false
}
