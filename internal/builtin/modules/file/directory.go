package file

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// readdir sorts the names, which Salt leaves in the file system's order.
func readdir(_ context.Context, _ fn.Env, a pathArg) (data.Value, error) {
	dir := a.expanded()
	if !filepath.IsAbs(dir) {
		return nil, fn.SaltError("Dir path must be absolute.")
	}
	if !IsDir(dir) {
		return nil, fn.SaltError("A valid directory was not specified.")
	}
	entries, err := os.ReadDir(dir)
	names := data.ListOf(".", "..")
	for _, entry := range entries {
		names.Items = append(names.Items, entry.Name())
	}
	return names, err
}

// ExpandGlob is Python's glob.glob. Unlike Go's it keeps the pattern's spelling, reads [!a], and
// lets only a dot match the dot of a hidden file.
func ExpandGlob(pattern string) []string {
	if !strings.ContainsAny(pattern, "*?[") {
		if _, err := os.Lstat(pattern); err != nil {
			return nil
		}
		return []string{pattern}
	}
	parent, last := filepath.Split(pattern)
	dirs := []string{parent}
	if strings.ContainsAny(parent, "*?[") {
		dirs = ExpandGlob(withoutLastSeparators(parent))
	}
	var found []string
	for _, dir := range dirs {
		if !strings.ContainsAny(last, "*?[") {
			if _, err := os.Lstat(joinTwo(dir, last)); err == nil {
				found = append(found, joinTwo(dir, last))
			}
			continue
		}
		entries, _ := os.ReadDir(joinTwo(dir, "."))
		for _, entry := range entries {
			if name := entry.Name(); (name[0] != '.' || last[0] == '.') && matchesName(last, name) {
				found = append(found, joinTwo(dir, name))
			}
		}
	}
	return found
}

func matchesName(pattern, name string) bool {
	if hostos.Windows {
		pattern, name = strings.ToLower(pattern), strings.ToLower(name)
	}
	return glob.Match(pattern, name)
}

func pathExistsGlob(_ context.Context, _ fn.Env, a pathArg) (data.Value, error) {
	return len(ExpandGlob(a.expanded())) > 0, nil
}

func diskUsage(ctx context.Context, _ fn.Env, a pathArg) (data.Value, error) {
	total, seen := 0, map[uint64]bool{}
	count := func(p files.Place, st *files.Stat) (bool, error) {
		if m, err := metadataOf(p.Path, true); err == nil && m.IsRegular() && !seen[m.Ino] {
			total, seen[m.Ino] = total+int(m.Size), true
		}
		return st.IsDir(), ctx.Err()
	}
	err := At(a.expanded(), true, func(p files.Place) error {
		st, _ := p.Stat()
		if enter, err := count(p, &st); !enter {
			return err
		}
		return p.Walk(count)
	})
	if files.Missing(err) {
		err = nil
	}
	return total, err
}
