package config

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// ReadGrains returns the content of a grains file; a missing or empty one gives an empty map.
// The file is trusted by the same rules as the minion configuration beside it.
// An error is an *Error.
func ReadGrains(path string) (*data.Map, error) {
	l := newLoader(filepath.Dir(path), "minion")
	grains, err := l.readSource(path)
	if err != nil {
		return nil, err
	}
	if len(l.foreign) > 0 { // only the configuration can say whether that owner is its user
		if err := l.readTree(); err != nil {
			return nil, err
		}
		if err := l.checkOwners(); err != nil {
			return nil, err
		}
	}
	return grains.values, nil
}

// vetGrainsFile leaves a good file out of the stamp: editing grains is not a change of configuration.
func (l *loader) vetGrainsFile(path string) error {
	if err := l.vetFile(path); err != nil {
		return err
	}
	return l.checkOwners()
}

// WriteGrains replaces the grains file, or the file that it links to, atomically and durably.
// An existing file keeps its mode and owner.
func WriteGrains(path string, grains *data.Map) error {
	text, err := yaml.Dump(grains, yaml.DumpOptions{})
	if err == nil {
		err = replaceFile(linkTarget(path), []byte(text))
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, cause(err))
	}
	return nil
}

// linkTarget is realPath that also follows a link to a file that does not exist yet.
func linkTarget(path string) string {
	path = realPath(path)
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(realPath(filepath.Dir(path)), target)
}

func replaceFile(path string, content []byte) error {
	if err := hostos.ReplaceFile(path, content); err != nil {
		return err
	}
	return hostos.SyncDir(filepath.Dir(path))
}
