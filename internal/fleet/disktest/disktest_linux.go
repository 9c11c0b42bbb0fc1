// Package disktest gives tests a disk that can be filled.
package disktest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"
)

const maxFiles = 512

// A Disk is a small file system of the test's own.
type Disk struct {
	Dir string
	t   testing.TB
}

// New returns an empty disk, or skips the test if it may not mount one.
func New(t testing.TB, mebibytes int) *Disk {
	t.Helper()
	point := t.TempDir()
	if err := unix.Mount("none", point, "tmpfs", 0, fmt.Sprintf("size=%dm,nr_inodes=%d,mode=700", mebibytes, maxFiles)); err != nil {
		t.Skipf("cannot mount a tmpfs: %v", err)
	}
	// Detached at once and reached through a handle, so that even a killed test leaves no mount.
	root, err := os.Open(point)
	if err = errors.Join(err, unix.Unmount(point, unix.MNT_DETACH)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	return &Disk{Dir: fmt.Sprintf("/proc/self/fd/%d", root.Fd()), t: t}
}

// Fill takes all the free space, until Free is called.
func (d *Disk) Fill() { d.fillWith(make([]byte, 1<<20)) }

// UseUpFiles leaves the space free, but no new file can be made until Free is called.
func (d *Disk) UseUpFiles() { d.fillWith(nil) }

func (d *Disk) fillWith(content []byte) {
	err := os.Mkdir(filepath.Join(d.Dir, "filler"), 0o700)
	for i := 0; err == nil; i++ {
		err = os.WriteFile(filepath.Join(d.Dir, "filler", strconv.Itoa(i)), content, 0o600)
	}
	if !errors.Is(err, unix.ENOSPC) {
		d.t.Fatal(err)
	}
}

// Free undoes Fill and UseUpFiles.
func (d *Disk) Free() {
	if err := os.RemoveAll(filepath.Join(d.Dir, "filler")); err != nil {
		d.t.Fatal(err)
	}
}
