package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/lang/glob"
)

// A node is what is at a path. The zero node is nothing.
type node struct {
	Mode, Owner string
	Content     string // text, a link's target, a device's number, or a digest
	Written     int64  // zero for a folder, which a scratch file is enough to stamp
}

// A snapshot is a throwaway's files at one time. Its upper folder lists all that were ever touched.
type snapshot struct {
	lower   string
	touched map[string]node
	hiding  map[string]bool // paths below which nothing of lower shows
}

// bookkeeping is what the minion, and tools that only look, write for themselves.
var bookkeeping = []string{
	"/var/cache/salt", "/var/log", "/var/lib/brine", "/var/lib/salt", "/etc/salt/pki", "/etc/salt/minion_id",
	"/var/cache/apt", "/var/cache/ldconfig", "/root/.cache", "*/__pycache__",
}

// snapshot leaves out what matches a pattern of ignored, and all below it.
func (w *throwaway) snapshot(ignored []string) snapshot {
	w.t.Helper()
	s := snapshot{w.lower, map[string]node{}, map[string]bool{}}
	upper := w.layer("upper")
	must(w.t, filepath.WalkDir(upper, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, upper)
		switch {
		case err != nil || name == "":
			return err
		case matchesAny(bookkeeping, name) || matchesAny(ignored, name):
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		_, notOpaque := unix.Lgetxattr(path, "trusted.overlay.opaque", nil)
		s.hiding[name] = !entry.IsDir() || notOpaque == nil
		s.touched[name], err = readNode(path)
		return err
	}))
	return s
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, name) })
}

func readNode(path string) (node, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return node{}, nil
	} else if err != nil {
		return node{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	n := node{Mode: info.Mode().String(), Owner: fmt.Sprint(stat.Uid, ":", stat.Gid), Written: info.ModTime().UnixNano()}
	switch mode := info.Mode(); {
	case mode&fs.ModeCharDevice != 0 && stat.Rdev == 0: // How overlayfs marks a removal.
		return node{}, nil
	case mode.IsDir():
		n.Written = 0
	case mode&fs.ModeSymlink != 0:
		n.Content, err = os.Readlink(path)
	case mode.IsRegular():
		var content []byte
		content, err = os.ReadFile(path)
		if n.Content = string(content); len(content) > 1<<18 || !utf8.Valid(content) {
			n.Content = fmt.Sprintf("sha256 %x", sha256.Sum256(content))
		}
	default:
		n.Content = fmt.Sprint("device ", stat.Rdev)
	}
	return n, err
}

func (s snapshot) at(name string) node {
	if n, found := s.touched[name]; found {
		return n
	}
	for dir := filepath.Dir(name); dir != "/"; dir = filepath.Dir(dir) {
		if s.hiding[dir] {
			return node{}
		}
	}
	n, err := readNode(filepath.Join(s.lower, name))
	if err != nil {
		n.Content = err.Error()
	}
	return n
}

// changedSince returns the paths that differ from an earlier snapshot, sorted.
func (s snapshot) changedSince(earlier snapshot) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.touched)), maps.Keys(earlier.touched))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return s.at(name) == earlier.at(name) })
}

// contents returns what is at each path, without the time.
func (s snapshot) contents(names []string) map[string]node {
	nodes := map[string]node{}
	for _, name := range names {
		n := s.at(name)
		n.Written = 0
		nodes[name] = n
	}
	return nodes
}
