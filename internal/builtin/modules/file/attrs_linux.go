package file

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/engine/files"
)

// EditAttrs gives a file the flags that edit returns, and returns those that it had.
func EditAttrs(p files.Place, edit func(Attrs) Attrs) (Attrs, error) {
	f, err := p.Open(os.O_RDONLY, 0)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	old, err := unix.IoctlGetUint32(int(f.Fd()), unix.FS_IOC_GETFLAGS)
	if errors.Is(err, unix.ENOTTY) || errors.Is(err, unix.ENOTSUP) { // A file system without flags has none set.
		err = nil
	}
	if wanted := edit(Attrs(old)); err == nil && wanted != Attrs(old) {
		err = unix.IoctlSetPointerInt(int(f.Fd()), unix.FS_IOC_SETFLAGS, int(wanted))
	}
	if err != nil {
		return 0, fmt.Errorf("attributes of %s: %w", p.Path, err)
	}
	return Attrs(old), nil
}
