package files

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// partPrefix starts the name of a file that is still being written.
const partPrefix = ".brine-part-"

// hasProc is false in a bare chroot.
var hasProc = sync.OnceValue(func() bool { return unix.Access("/proc/self/fd", unix.F_OK) == nil })

// A draft is a file that is being written. Where the file system allows, it has no name until it is
// whole, so nobody can open it and a killed process leaves nothing behind.
type draft struct {
	*os.File
	part *Place // nil if it has no name
}

func newDraft(p Place, perm uint32) (draft, error) {
	if hasProc() {
		if fd, err := unix.Openat(p.dir.fd, ".", unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, perm); err == nil {
			return draft{File: os.NewFile(uintptr(fd), p.Path)}, nil
		}
	}
	part := p.Part()
	f, err := part.Open(os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
	return draft{f, &part}, errors.Unwrap(err) // The temporary name would only confuse.
}

func (d draft) publish(p Place) error {
	if d.part != nil {
		return errors.Unwrap(d.part.Rename(p))
	}
	return errors.Unwrap(p.install(func(at Place) error {
		return pathError("link", p.Path, unix.Linkat(unix.AT_FDCWD, procPath(int(d.Fd())), at.dir.fd, at.name, unix.AT_SYMLINK_FOLLOW))
	}))
}

func (d draft) discard() {
	if _ = d.Close(); d.part != nil {
		_ = d.part.Remove()
	}
}

const accessACL = "system.posix_acl_access"

// inherit copies the extended attributes of the file at p. The caller sets the mode afterwards.
func (d draft) inherit(p Place) error {
	old, err := p.Open(os.O_RDONLY, 0)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer old.Close()
	from, to := int(old.Fd()), int(d.Fd())
	_ = unix.Fremovexattr(to, accessACL) // The folder's default may have given it one that the old file lacks.
	names, err := sized(func(buf []byte) (int, error) { return unix.Flistxattr(from, buf) })
	if errors.Is(err, unix.ENOTSUP) {
		return nil
	}
	for name := range strings.SplitSeq(string(names), "\x00") {
		if err != nil || name == "" || name == "security.ima" || name == "security.evm" { // These sign the old content.
			continue
		}
		var value []byte
		if value, err = sized(func(buf []byte) (int, error) { return unix.Fgetxattr(from, name, buf) }); err == nil {
			if name == accessACL {
				closeACL(value)
			}
			err = unix.Fsetxattr(to, name, value, 0)
		}
		// A container, or a mount with one label for all, allows no choice.
		if errors.Is(err, unix.ENOTSUP) || (errors.Is(err, os.ErrPermission) && strings.HasPrefix(name, "security.")) {
			err = nil
		} else if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}
	return err
}

// sized calls a function that returns the size it needs when it is given no room.
func sized(read func([]byte) (int, error)) ([]byte, error) {
	n, err := read(nil)
	if err != nil || n == 0 {
		return nil, err
	}
	buf := make([]byte, n)
	n, err = read(buf)
	return buf[:max(n, 0)], err
}

// closeACL clears the two entries that chmod will set, so that the old mode never applies to the new content.
func closeACL(acl []byte) {
	const header, entry, mask, other = 4, 8, 0x10, 0x20
	for i := header; i+entry <= len(acl); i += entry {
		if tag := binary.LittleEndian.Uint16(acl[i:]); tag == mask || tag == other {
			binary.LittleEndian.PutUint16(acl[i+2:], 0)
		}
	}
}

// fixed reports whether the file cannot be replaced: it is mounted there, or is the kernel's own.
func (p Place) fixed() bool {
	var st unix.Statx_t
	if unix.Statx(p.dir.fd, p.name, unix.AT_SYMLINK_NOFOLLOW, 0, &st) == nil && st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
		return true
	}
	var fs unix.Statfs_t
	_ = unix.Fstatfs(p.dir.fd, &fs) // If it fails, so will the write.
	switch fs.Type {
	case unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.CGROUP_SUPER_MAGIC, unix.CGROUP2_SUPER_MAGIC, unix.DEBUGFS_MAGIC:
		return true
	}
	return false
}

// reserve fails if the disk has no room for a file of that size.
func reserve(f *os.File, size int) error {
	if err := unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, int64(size)); errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return err
	}
	return nil
}
