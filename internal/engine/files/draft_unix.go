//go:build unix

package files

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func (d draft) keepMode(old *Stat) error { return unix.Fchmod(int(d.Fd()), old.Mode&0o7777) }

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
		// A container, or a mount with one label for all, allows no choice. Nor does macOS, in its own attributes.
		if errors.Is(err, unix.ENOTSUP) || (errors.Is(err, os.ErrPermission) && (strings.HasPrefix(name, "security.") || strings.HasPrefix(name, "com.apple."))) {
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
