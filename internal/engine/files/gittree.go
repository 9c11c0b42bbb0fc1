package files

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/brine-fleet/brine/internal/engine/config"
)

const (
	maxLinkHops   = 40
	maxLinkTarget = 4096
	maxTreeDepth  = 1000
)

// An index holds every path of one commit.
type index map[string]gitEntry

type gitEntry struct {
	mode   filemode.FileMode
	hash   plumbing.Hash
	target string // of a link
}

// A gitTree is a folder of one commit, served at a mountpoint in any environment.
type gitTree struct {
	repo             *Repo
	index            index
	root, mountpoint string
	rules            *config.FileRules
}

// Tree returns the folder root of a branch, tag or commit as it is now, placed at mountpoint.
// The Source has no Envs, and ignores the one it is asked for. An unknown ref is fs.ErrNotExist.
func (r *Repo) Tree(ctx context.Context, ref, root, mountpoint string) (Source, error) {
	t, err := r.tree(ctx, config.GitEnv{Ref: ref, Root: root, Mountpoint: mountpoint}, []string{"branch", "tag", "sha"}, &config.FileRules{})
	if err != nil {
		return nil, err
	} else if t == nil {
		return nil, fmt.Errorf("%s has no branch, tag or commit %q: %w", r, ref, fs.ErrNotExist)
	}
	return t, nil
}

// tree returns nil if there is no such ref.
func (r *Repo) tree(ctx context.Context, at config.GitEnv, kinds []string, rules *config.FileRules) (*gitTree, error) {
	s, err := r.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	hash, ok := s.resolve(at.Ref, kinds)
	if !ok && isCommitID(at.Ref) && r.savedRefs() == nil { // Unlike a ref, an id is looked up on disk, and that is gone.
		if err := r.replace(ctx, s, nil); err != nil {
			return nil, err
		}
		hash, ok = r.current.Load().resolve(at.Ref, kinds)
	}
	if !ok {
		return nil, nil
	}
	tidy := func(dir string) string { return path.Clean("/" + strings.TrimPrefix(dir, "salt://"))[1:] }
	t := &gitTree{repo: r, root: tidy(at.Root), mountpoint: tidy(at.Mountpoint), rules: rules}
	if t.index, ok = r.indexes.get(hash); ok {
		return t, nil
	}
	t.index = index{}
	if err := r.withStore(ctx, func(store *filesystem.Storage) error { return t.index.add(store, hash, "") }); err != nil {
		return nil, err
	}
	if len(t.index) > maxListing {
		return nil, fmt.Errorf("%s: %s has more than %d files and folders", r, at.Ref, maxListing)
	}
	r.indexes.put(hash, t.index, len(t.index)*memoOverhead)
	return t, nil
}

// add indexes the tree that an object leads to. Names come from the remote, so odd ones are left out.
func (x index) add(store *filesystem.Storage, hash plumbing.Hash, dir string) error {
	found, err := object.GetObject(store, hash)
	switch found := found.(type) {
	case *object.Tag:
		return x.add(store, found.Target, dir)
	case *object.Commit:
		return x.add(store, found.TreeHash, dir)
	case *object.Tree:
		for _, e := range found.Entries {
			if !fs.ValidPath(e.Name) || e.Name == "." || strings.Contains(e.Name, "/") || e.Mode == filemode.Submodule {
				continue
			}
			name, entry := path.Join(dir, e.Name), gitEntry{mode: e.Mode, hash: e.Hash}
			if e.Mode == filemode.Symlink {
				entry.target, err = linkTarget(store, e.Hash)
			} else if e.Mode == filemode.Dir && len(x) <= maxListing && strings.Count(name, "/") < maxTreeDepth {
				err = x.add(store, e.Hash, name)
			}
			if x[name] = entry; err != nil {
				break
			}
		}
	}
	return err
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

func openBlob(store *filesystem.Storage, hash plumbing.Hash) (io.ReadCloser, error) {
	blob, err := store.EncodedObject(plumbing.BlobObject, hash)
	if err != nil {
		return nil, err
	}
	return blob.Reader()
}

// file finds a regular file, following links. They can lead only to other paths of the commit.
func (x index) file(name string) (gitEntry, bool) {
	for range maxLinkHops {
		link := name
		entry, ok := x[link]
		for !ok && link != "." && link != "/" {
			link = path.Dir(link)
			entry, ok = x[link]
		}
		if entry.mode != filemode.Symlink || path.IsAbs(entry.target) {
			return entry, link == name && entry.mode.IsFile() && entry.mode != filemode.Symlink
		}
		name = path.Join(path.Dir(link), entry.target, name[len(link):])
	}
	return gitEntry{}, false
}

func (t *gitTree) find(env, name string) (gitEntry, error) {
	name, err := Clean(name)
	if err != nil {
		return gitEntry{}, err
	}
	if inside, ok := below(t.mountpoint, name); ok {
		if entry, ok := t.index.file(path.Join(t.root, inside)); ok && !ignored(t.rules, name) {
			return entry, nil
		}
	}
	return gitEntry{}, &NotFoundError{Env: env, Path: name}
}

func (t *gitTree) Envs(context.Context) ([]string, error) { return nil, nil }

func (t *gitTree) List(_ context.Context, _, dir string) (Listing, error) {
	dir, err := Clean(dir)
	if err != nil {
		return Listing{}, err
	}
	wanted := func(name string) bool {
		rest, ok := below(dir, name)
		return ok && rest != "" && !ignored(t.rules, name)
	}
	l := Listing{Symlinks: map[string]string{}}
	for name := t.mountpoint; name != "" && name != "."; name = path.Dir(name) {
		if wanted(name) {
			l.Dirs = append(l.Dirs, name)
		}
	}
	for full, entry := range t.index {
		inside, ok := below(t.root, full)
		name := path.Join(t.mountpoint, inside)
		if !ok || inside == "" || !wanted(name) || (entry.mode == filemode.Symlink && t.rules.HideLinks) {
			continue
		}
		if entry.mode == filemode.Symlink {
			l.Symlinks[name] = entry.target
		}
		if entry.mode == filemode.Dir {
			l.Dirs = append(l.Dirs, name)
		} else if _, ok := t.index.file(full); ok {
			l.Files = append(l.Files, name)
		}
	}
	l.tidy()
	return l, nil
}

func (t *gitTree) Open(ctx context.Context, env, name string) (io.ReadCloser, error) {
	entry, err := t.find(env, name)
	if err != nil {
		return nil, err
	}
	content, large, err := t.repo.blob(ctx, entry.hash)
	if err != nil || large != nil {
		return large, err
	}
	return io.NopCloser(bytes.NewReader(content)), nil
}

func (t *gitTree) ReadFile(ctx context.Context, env, name string) ([]byte, error) {
	entry, err := t.find(env, name)
	if err != nil {
		return nil, err
	}
	content, large, err := t.repo.blob(ctx, entry.hash)
	if large == nil {
		return content, err
	}
	defer large.Close()
	return ReadAll(name, large)
}

func (t *gitTree) Stat(ctx context.Context, env, name string) (Info, error) {
	entry, err := t.find(env, name)
	if err != nil {
		return Info{}, err
	}
	info, known := t.repo.infos.get(entry.hash)
	if !known {
		content, err := t.Open(ctx, env, name)
		if err != nil {
			return Info{}, err
		}
		defer content.Close()
		hash := sha256.New()
		if info.Size, err = io.Copy(hash, content); err != nil {
			return Info{}, t.repo.describe("read", err)
		}
		info.SHA256 = [32]byte(hash.Sum(nil))
		t.repo.infos.put(entry.hash, info, 0)
	}
	if info.Mode = 0o644; entry.mode == filemode.Executable {
		info.Mode = 0o755
	}
	return info, nil
}

// blob returns a small file's content, or else a stream of it.
func (r *Repo) blob(ctx context.Context, hash plumbing.Hash) (content []byte, large io.ReadCloser, err error) {
	if content, ok := r.blobs.get(hash); ok {
		return content, nil, nil
	}
	err = r.withStore(ctx, func(store *filesystem.Storage) error {
		size, err := store.EncodedObjectSize(hash)
		if err != nil {
			return err
		}
		if size > maxRemembered { // It is read outside the lock, so it needs a store of its own.
			large, err = openBlob(r.newStore(), hash)
			return err
		}
		small, err := openBlob(store, hash)
		if err != nil {
			return err
		}
		content = make([]byte, size)
		if _, err = io.ReadFull(small, content); err == nil {
			r.blobs.put(hash, content, len(content))
		}
		return errors.Join(err, small.Close())
	})
	return content, large, err
}
