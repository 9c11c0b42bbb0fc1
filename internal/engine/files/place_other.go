//go:build !linux

package files

import (
	"cmp"
	"errors"
	"os"
)

// inspectLink looks twice, so that owner and target belong to the same link.
func (p Place) inspectLink() (st Stat, target string, err error) {
	st, statErr := p.Stat()
	target, err = p.Readlink()
	if again, _ := p.Stat(); err == nil && statErr == nil && (!again.Same(&st) || again.Ctim != st.Ctim) {
		err = pathError("readlink", p.Path, ErrChanged)
	}
	return st, target, cmp.Or(statErr, err)
}

// Only Linux has files without a name, and files that can be written but not replaced.

func (Place) createNameless(uint32) *os.File { return nil }
func (Place) nameFile(*os.File) error        { return errors.ErrUnsupported }
func (Place) fixed() bool                    { return false }
func reserve(*os.File, int) error            { return nil }
