package config

import (
	"errors"
	"fmt"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// owned is a file or directory that belongs to neither root nor the current user.
type owned struct {
	path string
	uid  int
}

// vetFile vets a file and each directory in which it could be swapped for another.
func (l *loader) vetFile(path string) error {
	// In a sticky directory anyone can plant a link, even to a file that is itself trusted.
	if link, err := hostos.LstatOf(path); err == nil {
		l.noteOwner(path, &link)
	}
	paths := []string{filepath.Dir(path), path}
	if resolved := realPath(path); resolved != path {
		paths = append(paths, filepath.Dir(resolved))
	}
	for _, path := range paths {
		if err := l.vet(path); err != nil {
			return err
		}
	}
	return nil
}

// vet refuses a path that anyone can write, and notes a foreign owner for checkOwners.
// Whoever can write the configuration can run code as this process.
func (l *loader) vet(path string) error {
	info, err := hostos.StatOf(path)
	switch {
	case isMissing(err):
		return nil
	case err != nil:
		return l.refuse(path, cause(err).Error())
	case !info.IsDir() && !info.IsRegular():
		return l.refuse(path, "not a regular file")
	case info.OpenToAll() && (!info.IsDir() || info.Mode&syscall.S_ISVTX == 0):
		return l.refuse(path, "refused because it is world-writable; "+hostos.HowToClose)
	}
	l.noteOwner(path, &info)
	return nil
}

func (l *loader) noteOwner(path string, info *hostos.Stat) {
	if uid := int(info.UID); !hostos.IsOurs(uid) {
		l.foreign = append(l.foreign, owned{path, uid})
	}
}

// checkOwners refuses what vet noted, unless it belongs to the configured user.
func (l *loader) checkOwners() error {
	name := l.opts.Value("user")
	for _, file := range l.foreign {
		if name != nil {
			if account, err := user.Lookup(data.Str(name)); err == nil && account.Uid == strconv.Itoa(file.uid) {
				continue
			}
		}
		return l.refuse(file.path, fmt.Sprintf(
			"refused because its owner, %s, is not %s, the current user or the configured user; %s",
			hostos.DescribeUser(uint32(file.uid)), hostos.Root, hostos.HowToOwn))
	}
	return nil
}

// refuse stamps path, so that the chmod or chown that repairs it is noticed.
func (l *loader) refuse(path, problem string) error {
	l.stamp.add(path)
	return l.fail(path, 0, problem)
}

// ReadGuarded is ReadText for a regular file, unless anyone can write it or swap it for another.
func ReadGuarded(path string) ([]byte, error) {
	if err := new(loader).vetFile(path); err != nil {
		return nil, errors.New(err.Error()) // It is not an *Error: the configuration itself is sound.
	}
	return ReadText(path)
}
