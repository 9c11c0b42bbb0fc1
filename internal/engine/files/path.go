package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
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

// CheckRead refuses a size that is too large for ReadFile.
func CheckRead(name string, size int64) error {
	if size > MaxRead {
		return fmt.Errorf("%s is too large to read into memory: the limit is %d MiB", name, MaxRead>>20)
	}
	return nil
}

// ReadAll reads at most MaxRead bytes, and fails if there are more.
func ReadAll(name string, r io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, MaxRead+1))
	if err != nil {
		return nil, err
	}
	return content, CheckRead(name, int64(len(content)))
}

// add merges a later layer into l. Call tidy after the last.
func (l *Listing) add(later Listing) {
	l.Files, l.Dirs = append(l.Files, later.Files...), append(l.Dirs, later.Dirs...)
	links := map[string]string{}
	maps.Copy(links, later.Symlinks)
	maps.Copy(links, l.Symlinks)
	l.Symlinks = links
}

func (l *Listing) tidy() {
	slices.Sort(l.Files)
	slices.Sort(l.Dirs)
	l.Files, l.Dirs = slices.Compact(l.Files), slices.Compact(l.Dirs)
}

// EmptyDirs returns the folders that have nothing in the listing.
func (l Listing) EmptyDirs() []string {
	used := map[string]bool{}
	for _, name := range slices.Concat(l.Files, l.Dirs) {
		used[path.Dir(name)] = true
	}
	return slices.DeleteFunc(slices.Clone(l.Dirs), func(dir string) bool { return used[dir] })
}
