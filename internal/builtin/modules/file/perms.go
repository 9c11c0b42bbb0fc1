package file

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Mode is the twelve permission bits. The zero Mode asks for none in particular.
type Mode struct {
	Bits uint32
	Set  bool
}

// ModeOf returns the permissions in a mode of stat(2).
func ModeOf(bits uint32) Mode { return Mode{bits & 0o7777, true} }

// ParseMode reads 644, '0644' or '0o644', all in octal. None is the zero Mode.
func ParseMode(v data.Value) (Mode, error) {
	if v == nil || v == "" {
		return Mode{}, nil
	} else if hostos.Windows {
		return Mode{}, fn.SaltError("The 'mode' option is not supported on Windows")
	}
	bits, err := strconv.ParseUint(strings.TrimPrefix(strings.Trim(data.Str(v), `"'`), "0o"), 8, 12)
	if err != nil {
		return Mode{}, fmt.Errorf("mode %s: want up to four octal digits, such as 0644", data.Repr(v))
	}
	return ModeOf(uint32(bits)), nil
}

// String returns four octal digits.
func (m Mode) String() string { return fmt.Sprintf("%04o", m.Bits) }

// FileMode returns the mode as package os has it.
func (m Mode) FileMode() fs.FileMode {
	mode := fs.FileMode(m.Bits).Perm()
	for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if m.Bits&(0o1000<<i) != 0 {
			mode |= special
		}
	}
	return mode
}

// ForFolder returns the mode for the folders above a file: whoever may use the file may enter them.
func (m Mode) ForFolder() Mode {
	m.Bits &= 0o777
	for shift := 0; shift < 9; shift += 3 {
		if m.Bits>>shift&7 != 0 {
			m.Bits |= 1 << shift
		}
	}
	return m
}

// Perms are the owner and mode that a file should have. The zero Perms asks for nothing.
type Perms struct {
	User, Group data.Value // as they were given; nil for any
	Mode        Mode

	uid, gid int // -1 for one that is unknown
}

// ParsePerms reads the user, group and mode of a state, each of which may be None.
// With an *UnknownOwnerError the Perms are still good for comparing, and differ from every file's.
func ParsePerms(user, group, mode data.Value) (p Perms, err error) {
	if p.Mode, err = ParseMode(mode); err != nil {
		return p, err
	}
	var accounts account.Database
	if user != nil || group != nil {
		if accounts, err = account.Load(""); err != nil {
			return p, err
		}
	}
	var unknown UnknownOwnerError
	if user != nil && user != "" && user != false {
		if p.User, p.uid = user, idOf(users, accounts, user); p.uid < 0 {
			unknown.User = data.Str(user)
		}
	}
	if group != nil && group != "" && group != false {
		if hostos.Windows {
			return p, fn.SaltError("The 'group' option is not supported on Windows")
		}
		if p.Group, p.gid = group, idOf(groups, accounts, group); p.gid < 0 {
			unknown.Group = data.Str(group)
		}
	}
	if unknown != (UnknownOwnerError{}) {
		return p, &unknown
	}
	return p, nil
}

// An UnknownOwnerError names a user or a group that is not there, and may come from an earlier state.
type UnknownOwnerError struct{ User, Group string }

func (e *UnknownOwnerError) Error() string {
	var parts []string
	if e.User != "" {
		parts = append(parts, "User "+e.User+" is not available")
	}
	if e.Group != "" {
		parts = append(parts, "Group "+e.Group+" is not available")
	}
	return strings.Join(parts, " ")
}

// WithMode returns the same owner with another mode.
func (p Perms) WithMode(mode Mode) Perms {
	p.Mode = mode
	return p
}

// Owner returns the numbers for chown.
func (p Perms) Owner() files.Owner {
	owner := files.Owner{UID: -1, GID: -1}
	if p.User != nil {
		owner.UID = p.uid
	}
	if p.Group != nil {
		owner.GID = p.gid
	}
	return owner
}

// Dest returns a file that gets p. What p leaves open is kept from the old file, or follows the umask.
func (p Perms) Dest(path string) files.Dest {
	dest := files.Dest{Path: path, Mode: 0o666}
	if p.Mode.Set {
		dest.Mode, dest.ForceMode = p.Mode.FileMode(), true
	}
	if p.User != nil || p.Group != nil {
		dest.Owner = new(p.Owner())
	}
	return dest
}

// Changes returns those of user, group and mode in which a file differs from p, or nil.
func (p Perms) Changes(st *files.Stat) *data.Map {
	var pairs []data.Value
	if p.User != nil && p.uid != int(st.UID) {
		pairs = append(pairs, "user", p.User)
	}
	if !hostos.Windows && p.Group != nil && p.gid != int(st.GID) {
		pairs = append(pairs, "group", p.Group)
	}
	if !hostos.Windows && p.Mode.Set && p.Mode != ModeOf(st.Mode) && !st.IsLink() {
		pairs = append(pairs, "mode", p.Mode.String())
	}
	if pairs == nil {
		return nil
	}
	return data.MapOf(pairs...)
}

// Apply gives p to a file. As with chown(1), a new owner takes away setuid, unless p's mode has it.
func (p Perms) Apply(at files.Place) error {
	if p.User != nil || p.Group != nil {
		st, err := at.Stat()
		if err == nil && p.Mode.Set { // The new owner must not get, even briefly, what only the old mode allows.
			err = at.Chmod(st.Mode & p.Mode.Bits)
		}
		if err == nil && p.WithMode(Mode{}).Changes(&st) != nil {
			err = at.Chown(p.Owner())
		}
		if err != nil {
			return err
		}
	}
	if p.Mode.Set {
		return at.Chmod(p.Mode.Bits)
	}
	return nil
}

// PermsOf returns the owner and mode that a file has.
func PermsOf(st *files.Stat) Perms {
	m := metadata{*st}
	accounts, _ := account.Load("") // Without names, numbers do.
	return Perms{User: m.user(accounts), Group: m.group(accounts), Mode: ModeOf(st.Mode), uid: int(st.UID), gid: int(st.GID)}
}

// OrOwner fills in the owner that p leaves open: the minion's user, and the user's primary group.
// On Windows, where a new file's owner is often Administrators and not its maker, it stays open.
func (p Perms) OrOwner() Perms {
	if hostos.Windows {
		return p
	}
	var st files.Stat
	if p.User == nil {
		st.UID = uint32(os.Geteuid())
		p.User, p.uid = PermsOf(&st).User, os.Geteuid()
	}
	if p.Group == nil {
		st.GID = uint32(os.Getegid())
		accounts, _ := account.Load("")
		if user, found := accounts.UserByID(uint32(p.uid)); found {
			st.GID = user.GID
		}
		p.Group, p.gid = PermsOf(&st).Group, int(st.GID)
	}
	return p
}

// Or fills in from other what p leaves open. Only root can give a file away, so only root tries.
func (p Perms) Or(other Perms) Perms {
	if p.User == nil && os.Geteuid() == 0 {
		p.User, p.uid = other.User, other.uid
	}
	if p.Group == nil && os.Geteuid() == 0 {
		p.Group, p.gid = other.Group, other.gid
	}
	return p.WithMode(cmp.Or(p.Mode, other.Mode))
}
