package files

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

const (
	maxLinkHops   = 40
	maxLinkTarget = 4096
	maxTreeDepth  = 1000
	gitEntrySize  = 128 // about what one costs in a gitFolder
)

// A gitFolder is one tree object, by name. Each is read when it is first needed, and branches share
// those in which they agree: a highstate looks for a top file in every branch.
type gitFolder map[string]gitEntry

type gitEntry struct {
	mode   filemode.FileMode
	hash   plumbing.Hash
	target string // of a link
}

// folder returns the tree that an object leads to.
func (r *Repo) folder(ctx context.Context, hash plumbing.Hash) (gitFolder, error) {
	folder, ok := r.folders.get(hash)
	if ok {
		return folder, nil
	}
	err := r.withStore(ctx, func(store *filesystem.Storage) (err error) {
		folder, err = readFolder(store, hash)
		return err
	})
	if err == nil {
		r.folders.put(hash, folder, len(folder)*gitEntrySize)
	}
	return folder, err
}

// readFolder leaves out odd names, since they come from the remote.
func readFolder(store *filesystem.Storage, hash plumbing.Hash) (gitFolder, error) {
	found, err := object.GetObject(store, hash)
	switch found := found.(type) {
	case *object.Tag:
		return readFolder(store, found.Target)
	case *object.Commit:
		return readFolder(store, found.TreeHash)
	case *object.Tree:
		folder := make(gitFolder, len(found.Entries))
		for _, e := range found.Entries {
			if !fs.ValidPath(e.Name) || e.Name == "." || strings.Contains(e.Name, "/") || e.Mode == filemode.Submodule {
				continue
			}
			entry := gitEntry{mode: e.Mode, hash: e.Hash}
			if e.Mode == filemode.Symlink {
				if entry.target, err = linkTarget(store, e.Hash); err != nil {
					return nil, err
				}
			}
			folder[e.Name] = entry
		}
		return folder, nil
	}
	return nil, err
}

func linkTarget(store *filesystem.Storage, hash plumbing.Hash) (string, error) {
	blob, err := openBlob(store, hash)
	if err != nil {
		return "", err
	}
	defer blob.Close()
	target, err := io.ReadAll(io.LimitReader(blob, maxLinkTarget))
	return string(target), err
}

// descend follows a clean path of the commit through folders. It returns the entry at which that
// ends, which is the zero one if it is missing, and the rest of the path.
func (t *gitTree) descend(ctx context.Context, name string) (entry gitEntry, rest string, err error) {
	entry, rest = gitEntry{mode: filemode.Dir, hash: t.commit}, name
	for entry.mode == filemode.Dir && rest != "" {
		folder, err := t.repo.folder(ctx, entry.hash)
		if err != nil {
			return gitEntry{}, "", err
		}
		name, rest, _ = strings.Cut(rest, "/")
		entry = folder[name]
	}
	return entry, rest, nil
}

// file finds a regular file, following links. They can lead only to other paths of the commit.
func (t *gitTree) file(ctx context.Context, name string) (_ gitEntry, found bool, _ error) {
	for range maxLinkHops {
		entry, rest, err := t.descend(ctx, name)
		if entry.mode != filemode.Symlink || path.IsAbs(entry.target) {
			return entry, rest == "" && entry.isRegular(), err
		}
		name = path.Join(strings.TrimSuffix(name, rest), "..", entry.target, rest)
	}
	return gitEntry{}, false, nil
}

func (e gitEntry) isRegular() bool { return e.mode.IsFile() && e.mode != filemode.Symlink }

// walk visits what is below a folder of the commit, and follows no link.
func (t *gitTree) walk(ctx context.Context, dir string, visit func(name string, entry gitEntry) error) error {
	top, _, err := t.descend(ctx, dir)
	if top.mode != filemode.Dir {
		return err
	}
	count := 0
	var enter func(string, plumbing.Hash, int) error
	enter = func(dir string, hash plumbing.Hash, depth int) error {
		folder, err := t.repo.folder(ctx, hash)
		if err != nil {
			return err
		} else if count += len(folder); count > maxListing {
			return fmt.Errorf("%s: %s has more than %d files and folders", t.repo, t.ref, maxListing)
		}
		for name, entry := range folder {
			name = path.Join(dir, name)
			if err = visit(name, entry); err == nil && entry.mode == filemode.Dir && depth < maxTreeDepth {
				err = enter(name, entry.hash, depth+1)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return enter(dir, top.hash, 0)
}
