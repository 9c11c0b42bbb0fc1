package acl

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/account"
)

// A Subject is whom an entry is for, in the access list or in a folder's defaults.
type Subject struct {
	text      string // as setfacl takes it
	isDefault bool
	tag       tag
	id        uint32
	Unknown   bool // the account does not exist, so no entry is for it
}

// ParseSubject takes a type such as user or default:group. With no name, it means the file's own user or group.
func ParseSubject(aclType, name string) (Subject, error) {
	s := Subject{text: aclType + ":" + name}
	kind := aclType
	if prefix, rest, _ := strings.Cut(aclType, ":"); prefix == "d" || prefix == "default" {
		s.isDefault, kind = true, rest
	}
	s.tag = map[string]tag{"user": owner, "u": owner, "group": owningGroup, "g": owningGroup, "mask": mask, "m": mask, "other": other, "o": other}[kind]
	switch {
	case s.tag == 0:
		return s, fmt.Errorf("acl_type %q: want user, group, mask or other, or such as default:user", aclType)
	case name == "":
		return s, nil
	case s.tag >= mask || strings.ContainsAny(name, ":,\n"):
		return s, fmt.Errorf("acl_name %q: want one user or group, and none for mask or other", name)
	}
	s.tag <<= 1
	if id, err := strconv.ParseUint(name, 10, 32); err == nil {
		s.id = uint32(id)
		return s, nil
	}
	accounts, err := account.Load("")
	if s.tag == namedUser {
		u, found := accounts.User(name)
		s.id, s.Unknown = u.UID, !found
	} else {
		g, found := accounts.Group(name)
		s.id, s.Unknown = g.GID, !found
	}
	return s, err
}

// In returns the subject's permissions on a file, if it has an entry there.
func (s Subject) In(f File) (Permissions, bool) {
	entries := f.access
	if s.isDefault {
		entries = f.defaults
	}
	for _, e := range entries {
		if e.tag == s.tag && !s.Unknown && (e.id == s.id || s.tag&(namedUser|namedGroup) == 0) {
			return e.permissions, true
		}
	}
	return 0, false
}

// Suits reports whether a file can have an entry for the subject. Only folders have defaults.
func (s Subject) Suits(f File) bool { return !s.isDefault || f.info.IsDir() }

// A Grant is permissions as setfacl takes them: one digit, or letters among rwxX-.
type Grant string

// Check refuses anything else.
func (g Grant) Check() error {
	if isDigit := len(g) == 1 && '0' <= g[0] && g[0] <= '7'; !isDigit && strings.Trim(string(g), "rwxX-") != "" {
		return fmt.Errorf("perms %q: want letters such as rwx or rX, or one digit", string(g))
	}
	return nil
}

// For returns what the grant comes to on a file. X is x on a folder, or on a file that someone may execute.
func (g Grant) For(f File) (p Permissions) {
	runnable := f.info.IsDir() || slices.ContainsFunc(f.access, func(e entry) bool { return e.permissions&1 != 0 })
	for _, letter := range g {
		switch {
		case '0' <= letter && letter <= '7':
			p = Permissions(letter - '0')
		case letter == 'X' && runnable:
			p |= 1
		default:
			p |= map[rune]Permissions{'r': 4, 'w': 2, 'x': 1}[letter]
		}
	}
	return p
}

// Set gives the subject an entry on each path.
func (s Subject) Set(ctx context.Context, g Grant, recursive bool, paths ...string) error {
	if err := g.Check(); err != nil {
		return err
	}
	return setfacl(ctx, recursive, paths, "--modify="+s.text+":"+cmp.Or(string(g), "-"))
}

// Remove takes the subject's entry from each path.
func (s Subject) Remove(ctx context.Context, recursive bool, paths ...string) error {
	return setfacl(ctx, recursive, paths, "--remove="+s.text)
}
