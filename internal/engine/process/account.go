package process

import (
	"errors"
	"fmt"
	"os/user"
	"strconv"
)

// Errors that LookupAccount wraps.
var (
	ErrUnknownUser  = errors.New("no such user")
	ErrUnknownGroup = errors.New("no such group")
)

// An Account is the identity that a program runs under.
type Account struct {
	Name, Home string
	UID, GID   uint32
	Groups     []uint32 // supplementary
}

// LookupAccount finds a user in /etc/passwd, and their groups in /etc/group.
// An empty name means the caller, and an empty group the user's primary one.
func LookupAccount(name, group string) (*Account, error) {
	lookup := user.Current
	if name != "" {
		lookup = func() (*user.User, error) { return user.Lookup(name) }
	}
	u, err := lookup()
	if errors.Is(err, user.UnknownUserError(name)) {
		err = ErrUnknownUser
	}
	if err != nil {
		return nil, fmt.Errorf("user %q: %w", name, err)
	}

	gid := u.Gid
	if group != "" {
		g, err := user.LookupGroup(group)
		if errors.Is(err, user.UnknownGroupError(group)) {
			err = ErrUnknownGroup
		}
		if err != nil {
			return nil, fmt.Errorf("group %q: %w", group, err)
		}
		gid = g.Gid
	}
	memberships, err := u.GroupIds()
	if err != nil {
		return nil, fmt.Errorf("groups of user %q: %w", u.Username, err)
	}

	var ids []uint32
	for _, text := range append([]string{u.Uid, gid}, memberships...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("ids of user %q: %w", u.Username, err)
		}
		ids = append(ids, uint32(id))
	}
	return &Account{Name: u.Username, Home: u.HomeDir, UID: ids[0], GID: ids[1], Groups: ids[2:]}, nil
}
