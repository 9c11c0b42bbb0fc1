// Package convert ships the state that converts stock minions remotely.
package convert

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/brine-fleet/brine/internal/engine/files"
)

//go:embed brine
var tree embed.FS

// Install writes the state into a file root, with the running program for it to hand out, and
// returns their paths. It replaces an earlier program, but not a state that has been edited.
func Install(root string, dryRun bool) (paths []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; name one of file_roots", root)
	}
	machine := cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH], runtime.GOARCH) // as in the grain cpuarch
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return nil, err
	}
	paths, contents := []string{filepath.Join(root, "brine", "brine-"+machine)}, [][]byte{program}
	names, _ := fs.Glob(tree, "brine/*") // The pattern is well formed.
	for _, name := range names {
		content, _ := tree.ReadFile(name) // It was just listed.
		path := filepath.Join(root, name)
		if there, err := files.ReadLocated(path); err == nil && !bytes.Equal(there, content) {
			return nil, fmt.Errorf("%s is not the one that this Brine ships; move it away to get that", path)
		}
		paths, contents = append(paths, path), append(contents, content)
	}
	if dryRun {
		return paths, nil
	}
	dest := files.Dest{Mode: 0o644, ForceMode: true, Owner: &files.Owner{UID: os.Geteuid(), GID: os.Getegid()}, MakeDirs: 0o755, NoFollow: true}
	for i, path := range paths { // Atomically, since a minion may be fetching it.
		dest.Path = path
		if err := dest.Replace(contents[i]); err != nil {
			return nil, err
		}
	}
	return paths, nil
}
