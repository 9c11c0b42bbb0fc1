// Package disktest gives tests a disk that can be filled.
package disktest

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"
)

const maxFiles = 512

// A Disk is a small file system of the test's own. The processes that the test starts can use it too.
type Disk struct {
	Dir string

	t          testing.TB
	root, size int
}

// New returns an empty disk, or skips the test if it may not mount one.
func New(t testing.TB, mebibytes int) *Disk {
	t.Helper()
	// It is mounted in a namespace of its own and reached through a handle, so that even a killed test leaves no mount.
	d := &Disk{t: t, size: mebibytes << 20}
	setup, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err == nil {
		defer unix.Close(setup)
		err = errors.Join(setLimits(setup, d.size, maxFiles), unix.FsconfigSetString(setup, "mode", "700"), unix.FsconfigCreate(setup))
	}
	if err == nil {
		d.root, err = unix.Fsmount(setup, unix.FSMOUNT_CLOEXEC, 0)
	}
	if err != nil {
		t.Skipf("cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { _ = unix.Close(d.root) })
	d.Dir = fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), d.root)
	return d
}

func setLimits(setup, bytes, files int) error {
	return errors.Join(unix.FsconfigSetString(setup, "size", strconv.Itoa(bytes)), unix.FsconfigSetString(setup, "nr_inodes", strconv.Itoa(files)))
}

// Fill leaves no free space, until Free is called. It shrinks the disk to what is on it, which takes no time.
func (d *Disk) Fill() {
	d.resize(func(bytesUsed, _ int) (int, int) { return max(1, bytesUsed), maxFiles })
}

// UseUpFiles leaves the space free, but no new file can be made until Free is called.
func (d *Disk) UseUpFiles() { d.resize(func(_, filesUsed int) (int, int) { return d.size, filesUsed }) }

// Free undoes Fill and UseUpFiles.
func (d *Disk) Free() { d.resize(func(int, int) (int, int) { return d.size, maxFiles }) }

func (d *Disk) resize(limits func(bytesUsed, filesUsed int) (bytes, files int)) {
	var err error
	for range 100 { // It is refused if more has just been written.
		var now unix.Statfs_t
		var setup int
		if setup, err = unix.Fspick(d.root, "", unix.FSPICK_CLOEXEC|unix.FSPICK_EMPTY_PATH); err != nil {
			break
		}
		err = unix.Fstatfs(d.root, &now)
		bytes, files := limits(int(now.Blocks-now.Bfree)*int(now.Bsize), int(now.Files-now.Ffree))
		if err = errors.Join(err, setLimits(setup, bytes, files), unix.FsconfigReconfigure(setup), unix.Close(setup)); err == nil {
			return
		}
	}
	d.t.Fatal("resizing a tmpfs: ", err)
}
