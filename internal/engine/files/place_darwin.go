package files

import "golang.org/x/sys/unix"

const (
	folderFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC
	timeNow     = -1 // UTIME_NOW
)

func openWithoutLinks(base int, path string, flags int) (int, error) {
	return unix.Openat(base, path, flags|unix.O_NOFOLLOW_ANY, 0)
}

// Chmod sets the permissions. A link is left alone.
func (p Place) Chmod(bits uint32) error {
	if st, err := p.Stat(); err != nil || st.IsLink() {
		return err
	}
	return pathError("chmod", p.Path, unix.Fchmodat(p.dir.fd, p.name, bits, unix.AT_SYMLINK_NOFOLLOW))
}

// Mknod makes a device or a pipe. mode holds its type. It goes by path, since macOS 12 has no mknodat.
func (p Place) Mknod(mode, major, minor uint32) error {
	return pathError("mknod", p.Path, unix.Mknod(p.Path, mode, int(unix.Mkdev(major, minor))))
}
