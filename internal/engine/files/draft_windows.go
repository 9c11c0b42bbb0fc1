package files

import (
	"io/fs"

	"golang.org/x/sys/windows"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// Chown sets the owner. A file has no group that counts.
func (d draft) Chown(uid, _ int) error {
	return pathError("chown", d.Name(), setOwner(handle(d.Fd()), uid))
}

// A draft's mode counted when it was made, and inherit gives it the old file's access list.

func (draft) Chmod(fs.FileMode) error { return nil }
func (draft) keepMode(*Stat) error    { return nil }

// inherit copies the access list of the file at p, and whether it is hidden or read-only.
func (d draft) inherit(p Place) error {
	const kept = windows.FILE_ATTRIBUTE_HIDDEN | windows.FILE_ATTRIBUTE_SYSTEM | windows.FILE_ATTRIBUTE_READONLY
	return p.With(windows.READ_CONTROL|windows.FILE_READ_ATTRIBUTES, func(old handle) error {
		info, err := hostos.BasicInfoOf(old)
		if err == nil {
			err = hostos.CopyAccess(handle(d.Fd()), old)
		}
		if err != nil || info.Attributes&kept == 0 {
			return err
		}
		return hostos.BasicInfo{Attributes: info.Attributes&kept | windows.FILE_ATTRIBUTE_ARCHIVE}.Apply(handle(d.Fd()))
	})
}
