package files

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"
)

// A Cache is a folder of owner-only copies, such as cachedir/files.
type Cache string

// Dest returns the place of a file. No two pairs of environment and path share one.
func (c Cache) Dest(env, name string) (Dest, error) {
	if env == "" || env == "." || env == ".." {
		return Dest{}, fmt.Errorf("environment %q is %w", env, ErrRefused)
	}
	name, err := Clean(name)
	top := filepath.Clean(string(c))
	return Dest{Path: filepath.Join(top, url.PathEscape(env), name), Mode: 0o600, MakeDirs: 0o700, cache: top}, err
}

// Copies returns the full paths of an environment's files.
func (c Cache) Copies(env string) (paths []string, err error) {
	top, err := c.Dest(env, "")
	if err != nil {
		return nil, err
	}
	err = filepath.WalkDir(top.Path, func(name string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), partPrefix) {
			paths = append(paths, name)
		}
		return err
	})
	return paths, err
}
