package process

import (
	"errors"
	"fmt"
	"os"

	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/hostos"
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

// LookupAccount finds a user and their groups.
// An empty name means the caller, and an empty group the user's primary one.
func LookupAccount(name, group string) (*Account, error) {
	if hostos.Windows {
		return nil, errors.New("running as another user or group is not supported on Windows")
	}
	accounts, err := account.Load("")
	if err != nil {
		return nil, err
	}
	u, found := accounts.User(name)
	if name == "" {
		if u, found = accounts.UserByID(uint32(os.Getuid())); !found { // A container may run under any number.
			u, found = account.User{UID: uint32(os.Getuid()), GID: uint32(os.Getgid())}, true
		}
	}
	if !found {
		return nil, fmt.Errorf("user %q: %w", name, ErrUnknownUser)
	}
	gid := u.GID
	if group != "" {
		g, found := accounts.Group(group)
		if !found {
			return nil, fmt.Errorf("group %q: %w", group, ErrUnknownGroup)
		}
		gid = g.GID
	}
	groups := accounts.GroupIDs(u)
	if hostos.MacOS { // It refuses to set more, and many of its users have more.
		groups = groups[:min(len(groups), 16)]
	}
	return &Account{Name: u.Name, Home: u.Home, UID: u.UID, GID: gid, Groups: groups}, nil
}
