package files

import (
	"errors"
	"os"
)

// A draft is a file that is being written. Where the file system allows, it has no name until it is
// whole, so nobody can open it and a killed process leaves nothing behind.
type draft struct {
	*os.File
	part *Place // nil if it has no name
}

func newDraft(p Place, perm uint32) (draft, error) {
	if f := p.createNameless(perm); f != nil {
		return draft{File: f}, nil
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
		return pathError("link", p.Path, at.nameFile(d.File))
	}))
}

func (d draft) discard() {
	if _ = d.Close(); d.part != nil {
		_ = d.part.Remove()
	}
}
