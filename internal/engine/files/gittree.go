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
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/brine-fleet/brine/internal/engine/config"
)

// A gitTree is a folder of one commit, served at a mountpoint in any environment.
type gitTree struct {
	repo             *Repo
	ref              string
	commit           plumbing.Hash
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
	return &gitTree{repo: r, ref: at.Ref, commit: hash, root: tidy(at.Root), mountpoint: tidy(at.Mountpoint), rules: rules}, nil
}

func openBlob(store *filesystem.Storage, hash plumbing.Hash) (io.ReadCloser, error) {
	blob, err := store.EncodedObject(plumbing.BlobObject, hash)
	if err != nil {
		return nil, err
	}
	return blob.Reader()
}

func (t *gitTree) find(ctx context.Context, env, name string) (gitEntry, error) {
	name, err := Clean(name)
	if err != nil {
		return gitEntry{}, err
	}
	if inside, ok := below(t.mountpoint, name); ok {
		if entry, ok, err := t.file(ctx, path.Join(t.root, inside)); err != nil || (ok && !ignored(t.rules, name)) {
			return entry, err
		}
	}
	return gitEntry{}, &NotFoundError{Env: env, Path: name}
}

func (t *gitTree) Envs(context.Context) ([]string, error) { return nil, nil }

func (t *gitTree) List(ctx context.Context, _, dir string) (Listing, error) {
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
	start, inMount := below(t.mountpoint, dir)
	if _, aboveMount := below(dir, t.mountpoint); aboveMount {
		start = ""
	} else if !inMount {
		return l, nil
	}
	err = t.walk(ctx, path.Join(t.root, start), func(full string, entry gitEntry) (err error) {
		inside, _ := below(t.root, full)
		name, isFile := path.Join(t.mountpoint, inside), entry.isRegular()
		switch {
		case !wanted(name):
			return nil
		case entry.mode == filemode.Dir:
			l.Dirs = append(l.Dirs, name)
		case entry.mode == filemode.Symlink && !t.rules.HideLinks:
			l.Symlinks[name] = entry.target
			_, isFile, err = t.file(ctx, full)
		}
		if isFile {
			l.Files = append(l.Files, name)
		}
		return err
	})
	if err != nil {
		return Listing{}, err
	}
	l.tidy()
	return l, nil
}

func (t *gitTree) Open(ctx context.Context, env, name string) (io.ReadCloser, error) {
	entry, err := t.find(ctx, env, name)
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
	entry, err := t.find(ctx, env, name)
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
	entry, err := t.find(ctx, env, name)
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
