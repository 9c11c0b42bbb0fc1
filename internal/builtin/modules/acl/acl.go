// Package acl is Salt's acl module, for POSIX access control lists. It reads them from the files'
// extended attributes, and leaves changes to setfacl, which also works out the mask.
package acl

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
)

// A tag is the kernel's number for a kind of entry.
type tag uint16

const (
	owner tag = 1 << iota
	namedUser
	owningGroup
	namedGroup
	mask
	other
)

type entry struct {
	tag         tag
	permissions Permissions
	id          uint32 // for namedUser and namedGroup
}

// Permissions are 4 to read, 2 to write and 1 to execute.
type Permissions uint16

func (p Permissions) String() string { return fs.FileMode(p).String()[7:] }

// A File is a path and its lists.
type File struct {
	Path             string
	info             fs.FileInfo
	access, defaults []entry
}

func read(path string, info fs.FileInfo) (f File, err error) {
	f = File{Path: path, info: info}
	if f.access, err = readList(path, "system.posix_acl_access"); f.access == nil { // The mode says it all.
		mode := Permissions(info.Mode().Perm())
		f.access = []entry{{owner, mode >> 6, 0}, {owningGroup, mode >> 3 & 7, 0}, {other, mode & 7, 0}}
	}
	if err == nil && info.IsDir() {
		f.defaults, err = readList(path, "system.posix_acl_default")
	}
	return f, err
}

// readList decodes a version number and then the entries, as in linux/posix_acl_xattr.h.
func readList(path, attribute string) (entries []entry, err error) {
	const headerSize, entrySize = 4, 8
	value := make([]byte, 256)
	size, err := unix.Getxattr(path, attribute, value)
	if errors.Is(err, unix.ERANGE) {
		value = make([]byte, 64<<10) // the most that an attribute holds
		size, err = unix.Getxattr(path, attribute, value)
	}
	if errors.Is(err, unix.ENODATA) || errors.Is(err, unix.ENOTSUP) {
		return nil, nil
	} else if err != nil {
		return nil, &fs.PathError{Op: "reading the ACL of", Path: path, Err: err}
	}
	for rest := value[min(headerSize, size):size]; len(rest) >= entrySize; rest = rest[entrySize:] {
		le := binary.LittleEndian
		entries = append(entries, entry{tag(le.Uint16(rest)), Permissions(le.Uint16(rest[2:])), le.Uint32(rest[4:])})
	}
	return entries, nil
}

// Walk visits a path and, with recursive, all below it until visit returns false. Like setfacl, it
// follows the path itself if that is a link, and passes over the links below.
func Walk(path string, recursive bool, visit func(File) bool) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if f, err := read(path, info); err != nil || !visit(f) || !recursive || !info.IsDir() {
		return err
	}
	top := strings.TrimSuffix(path, "/") + "/"
	return filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == top || d.Type()&fs.ModeSymlink != 0 {
			return err
		}
		var f File
		if info, err = d.Info(); err == nil {
			f, err = read(path, info)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist): // It has just been deleted.
			return nil
		case err == nil && !visit(f):
			return fs.SkipAll
		}
		return err
	})
}

func setfacl(ctx context.Context, recursive bool, paths []string, options ...string) error {
	if len(paths) == 0 || slices.Contains(paths, "-") { // For a dash, it would read names from its input.
		return errors.New("name at least one file or folder")
	}
	if recursive {
		options = append(options, "--recursive")
	}
	options = append(options, "--")
	for _, path := range paths {
		_, resolved, err := file.Look(path, true) // setfacl would follow any link, even one that a user has planted.
		if err != nil {
			return err
		}
		options = append(options, resolved)
	}
	_, err := hosttool.Command{Name: "setfacl", Args: options, Timeout: -1}.Do(ctx)
	return err
}

// Wipe removes all that the mode does not say.
func Wipe(ctx context.Context, recursive bool, paths ...string) error {
	return setfacl(ctx, recursive, paths, "--remove-all")
}
