package file

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/brine-fleet/brine/internal/engine/files"
)

// MakeParents makes the missing folders above path. Each that it makes gets perms.
func MakeParents(path string, perms Perms) error {
	return MakeDirs(filepath.Dir(filepath.Clean(path)), perms)
}

// MakeDirs makes a folder and those above it, if they are missing. Each that it makes gets perms.
func MakeDirs(path string, perms Perms) error {
	if IsDir(path) {
		return nil
	}
	if parent := filepath.Dir(filepath.Clean(path)); parent != path {
		if err := MakeDirs(parent, perms); err != nil {
			return err
		}
	}
	return At(path, false, func(p files.Place) error {
		initial := uint32(0o777)
		if perms.Mode.Set {
			initial = 0o700
		}
		if err := p.Mkdir(initial); errors.Is(err, fs.ErrExist) && IsDir(path) {
			return nil // Another job has made it.
		} else if err != nil {
			return err
		}
		return perms.Apply(p)
	})
}
