package files

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// ErrRefused marks a path, or a link, that leads out of the tree.
var ErrRefused = errors.New("refused")

// ErrChanged marks a file that was written to while it was read. Trying again may succeed.
var ErrChanged = errors.New("the file changed while it was read")

// Clean returns the shortest form of a path in a tree, "" for its top, or refuses one that leaves it.
func Clean(name string) (string, error) {
	clean := path.Clean(filepath.ToSlash(name))
	switch {
	case clean == ".":
		return "", nil
	case !filepath.IsLocal(clean) || strings.ContainsRune(name, 0):
		return "", fmt.Errorf("path %q is %w: want a relative path that stays inside the tree", name, ErrRefused)
	}
	return clean, nil
}

// A NotFoundError is fs.ErrNotExist for a path in an environment.
type NotFoundError struct{ Env, Path string }

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("%q is not in environment %q", e.Path, e.Env)
}

func (e *NotFoundError) Unwrap() error { return fs.ErrNotExist }

// below returns the part of name that is under dir, of which "" is the top.
func below(dir, name string) (string, bool) {
	rest, ok := strings.CutPrefix(name, dir)
	if !ok || dir == "" || strings.HasSuffix(dir, "/") {
		return strings.TrimPrefix(rest, "/"), ok
	}
	return strings.TrimPrefix(rest, "/"), rest == "" || rest[0] == '/'
}

// ignored reports whether rules hide a path.
func ignored(rules *config.FileRules, name string) bool {
	for _, re := range rules.IgnoreRegex {
		if match, err := re.Search(name); match != nil || err != nil { // In doubt, hide.
			return true
		}
	}
	return slices.ContainsFunc(rules.IgnoreGlob, func(pattern string) bool { return glob.Match(pattern, name) })
}

// ParseURL splits salt://path?saltenv=name. Without a saltenv of its own, it is in env.
func ParseURL(address, env string) (_, name string, ok bool) {
	name, ok = strings.CutPrefix(address, "salt://")
	if !ok {
		return env, address, false
	}
	if path, own, found := strings.Cut(name, "?saltenv="); found {
		if name = path; own != "" {
			env = own
		}
	}
	return env, strings.TrimPrefix(name, "|"), true
}
