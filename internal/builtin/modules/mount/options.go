package mount

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/account"
)

// unshown are the options, and keys of options, that only mount and its helpers read.
var unshown = strings.Fields(`
	defaults auto noauto nofail nobootwait _netdev user nouser users owner group comment remount
	bind rbind shared rshared slave rslave private rprivate unbindable runbindable loop offset sizelimit silent loud
	actimeo bg fg intr nointr soft retry port nolock lock ac credentials password pass secret secretfile guest
	delay_connect reconnect nonempty transform_symlinks direct-io-mode backup-volfile-servers`)

// opposites pairs each flag that the kernel shows with the default that it shows by leaving the flag out.
var opposites = [][2]string{
	{"ro", "rw"}, {"noexec", "exec"}, {"nosuid", "suid"}, {"nodev", "dev"}, {"sync", "async"}, {"mand", "nomand"},
	{"noatime", "atime"}, {"nodiratime", "diratime"}, {"relatime", "norelatime"}, {"relatime", "strictatime"},
	{"lazytime", "nolazytime"}, {"noacl", "acl"}, {"nouser_xattr", "user_xattr"},
}

// Quirks extend what is known about how the kernel shows options.
type Quirks struct {
	Unshown     []string          // options, or their keys, that it never shows
	Translation map[string]string // options that it shows as others
}

func (m Mount) shows(option string) bool {
	if option == "rw" || option == "ro" { // Either level can make it read-only.
		return (option == "ro") == (slices.Contains(m.Options, "ro") || slices.Contains(m.SuperOptions, "ro"))
	}
	return slices.ContainsFunc(slices.Concat(m.Options, m.SuperOptions), func(shown string) bool { return normal(m.Type, shown) == option })
}

// Lacks returns the options that are wanted and plainly not in force, as the kernel would spell them.
func (m Mount) Lacks(wanted []string, q Quirks) (lacking []string) {
	if m.Type == "autofs" { // The real mount comes with the first use.
		return nil
	}
	for i, option := range wanted {
		option = normal(m.Type, cmp.Or(q.Translation[option], option))
		inPassword := option == "" || (i > 0 && wanted[i-1] == "") // Two commas stand for one there.
		if !inPassword && !q.hides(m.Type, option) && !m.shows(option) && !m.hasByDefault(option) {
			lacking = append(lacking, option)
		}
	}
	return lacking
}

func (q Quirks) hides(fsType, option string) bool {
	key, value, _ := strings.Cut(option, "=")
	return slices.Contains(unshown, key) || slices.Contains(q.Unshown, key) || slices.Contains(q.Unshown, option) ||
		strings.HasPrefix(strings.ToLower(key), "x-") || (key == "size" && (fsType == "ramfs" || strings.HasSuffix(value, "%")))
}

func (m Mount) hasByDefault(option string) bool {
	if i := slices.IndexFunc(opposites, func(pair [2]string) bool { return pair[1] == option }); i >= 0 {
		return !m.shows(opposites[i][0])
	}
	key, value, _ := strings.Cut(option, "=")
	hasKey := func(prefix string) bool {
		return slices.ContainsFunc(m.SuperOptions, func(shown string) bool { return strings.HasPrefix(shown, prefix) })
	}
	if key == "vers" { // Version 4 is any 4.x.
		return hasKey("vers=" + value + ".")
	}
	return !hasKey(key+"=") && (option == "uid=0" || option == "gid=0" || (m.Type == "tmpfs" && option == "mode=1777"))
}

// Undoing returns the options that were once wanted, are not now, and are still in force. It also
// returns the flags that turn them off, since a remount may keep whatever it is not told about.
func (m Mount) Undoing(once, now []string) (stale, flags []string) {
	for _, option := range once {
		key, _, _ := strings.Cut(option, "=")
		kept := slices.ContainsFunc(now, func(other string) bool { return other == option || strings.HasPrefix(other, key+"=") })
		if kept || slices.Contains([]string{"defaults", "rw", "relatime"}, option) || !m.shows(normal(m.Type, option)) {
			continue
		}
		stale = append(stale, option)
		if i := slices.IndexFunc(opposites, func(pair [2]string) bool { return pair[0] == option }); i >= 0 {
			flags = append(flags, opposites[i][1])
		}
	}
	return stale, flags
}

// normal spells an option as the kernel does.
func normal(fsType, option string) string {
	switch key, value, hasValue := strings.Cut(option, "="); {
	case option == "tcp" || option == "udp":
		return "proto=" + option
	case !hasValue:
	case key == "nfsvers":
		return "vers=" + value
	case key == "user" && fsType == "cifs":
		return "username=" + value
	case key == "size":
		return "size=" + kibibytes(value)
	case strings.HasSuffix(key, "mode") || strings.HasSuffix(key, "mask"):
		return key + "=" + cmp.Or(strings.TrimLeft(value, "0"), "0")
	case key == "uid" || key == "gid":
		accounts, _ := account.Load("") // A name that is not found stays, and so differs.
		if key == "uid" {
			if u, found := accounts.User(value); found {
				return fmt.Sprintf("uid=%d", u.UID)
			}
		} else if g, found := accounts.Group(value); found {
			return fmt.Sprintf("gid=%d", g.GID)
		}
	}
	return option
}

// kibibytes rounds a size up to whole pages, as tmpfs does.
func kibibytes(size string) string {
	digits := strings.TrimRight(strings.ToLower(size), "kmgt")
	count, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return size
	}
	if unit := strings.ToLower(size[len(digits):]); unit != "" {
		count <<= 10 * (strings.Index("kmgt", unit[:1]) + 1)
	}
	page := uint64(os.Getpagesize())
	return fmt.Sprintf("%dk", (count+page-1)/page*page>>10)
}
