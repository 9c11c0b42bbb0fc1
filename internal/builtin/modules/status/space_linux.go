package status

import "golang.org/x/sys/unix"

// space returns the bytes of the file system that holds path.
func space(path string) (available, total int, err error) {
	var stats unix.Statfs_t
	err = unix.Statfs(path, &stats)
	return int(stats.Bavail) * int(stats.Bsize), int(stats.Blocks) * int(stats.Bsize), err
}
