package files

import (
	"errors"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

const (
	folderFlags = unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC
	timeNow     = unix.UTIME_NOW
)

// hasProc is false in a bare chroot.
var hasProc = sync.OnceValue(func() bool { return unix.Access("/proc/self/fd", unix.F_OK) == nil })

func openWithoutLinks(base int, path string, flags int) (int, error) {
	return unix.Openat2(base, path, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// inspectLink reads owner and target from one handle, so that they belong to the same link.
func (p Place) inspectLink() (st Stat, target string, err error) {
	fd, err := unix.Openat(p.dir.fd, p.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return st, "", pathError("open", p.Path, err)
	}
	defer unix.Close(fd)
	target, err = Place{dir: folder{fd: fd}, Path: p.Path}.Readlink()
	st, statErr := hostos.StatOfHandle(fd)
	return st, target, errors.Join(err, statErr)
}

// Chmod sets the permissions. A link has none, and is left alone.
func (p Place) Chmod(bits uint32) error {
	fd, err := unix.Openat(p.dir.fd, p.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return pathError("chmod", p.Path, err)
	}
	defer unix.Close(fd)
	if st, err := hostos.StatOfHandle(fd); err != nil || st.IsLink() {
		return pathError("chmod", p.Path, err)
	}
	if hasProc() {
		return pathError("chmod", p.Path, unix.Chmod(procPath(fd), bits))
	}
	f, err := p.Open(os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return pathError("chmod", p.Path, unix.Fchmod(int(f.Fd()), bits))
}

func procPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// Mknod makes a device or a pipe. mode holds its type.
func (p Place) Mknod(mode, major, minor uint32) error {
	return pathError("mknod", p.Path, unix.Mknodat(p.dir.fd, p.name, mode, int(unix.Mkdev(major, minor))))
}

// createNameless returns a new file in p's folder that has no name, or nil if there can be none.
func (p Place) createNameless(perm uint32) *os.File {
	if hasProc() {
		if fd, err := unix.Openat(p.dir.fd, ".", unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, perm); err == nil {
			return os.NewFile(uintptr(fd), p.Path)
		}
	}
	return nil
}

func (p Place) nameFile(f *os.File) error {
	return unix.Linkat(unix.AT_FDCWD, procPath(int(f.Fd())), p.dir.fd, p.name, unix.AT_SYMLINK_FOLLOW)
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
