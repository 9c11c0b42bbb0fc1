package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Copy copies a file or a folder over whatever is at dest, which stays until the copy is whole.
// top is for dest itself, and inside for what it holds. What they leave open is as in the source.
func Copy(source, dest string, top, inside Perms) error {
	return At(source, true, func(from files.Place) error {
		return At(dest, false, func(to files.Place) error { return copyOver(from, to, top, inside) })
	})
}

func copyOver(from, to files.Place, top, inside Perms) error {
	st, err := from.Stat()
	if err = errors.Join(err, apart(from, to)); err != nil {
		return err
	}
	if old, _ := to.Stat(); st.IsRegular() && !old.IsDir() {
		return copyFile(from, to, top.Or(PermsOf(&st)))
	}
	part := to.Part()
	if err = copyTree(from, part, &st, top, inside); err == nil {
		err = replace(part, to)
	}
	if err != nil {
		_ = part.Remove()
	}
	return err
}

func apart(from, to files.Place) error {
	// Replacing "a" by "A/b" would remove both, where case makes no difference.
	if a, b := hostos.FoldCase(from.Path), hostos.FoldCase(to.Path); Within(a, b) || Within(b, a) {
		return fmt.Errorf("%s and %s are the same, or one holds the other", from.Path, to.Path)
	}
	return nil
}

// replace is Rename, also where rename(2) refuses what is in the way.
func replace(from, to files.Place) error {
	err := from.Rename(to)
	if errno, _ := errors.AsType[syscall.Errno](err); errno == syscall.EISDIR || errno == syscall.ENOTDIR || errors.Is(err, os.ErrExist) {
		if err = to.Remove(); err == nil {
			err = from.Rename(to)
		}
	}
	return err
}

func copyFile(from, to files.Place, perms Perms) error {
	content, err := from.Open(os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer content.Close()
	f, err := perms.Dest(to.Path).WriteAt(to, content)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", to.Path, err)
	}
	return f.Close()
}

// copyTree keeps links as links, and keeps times. A folder is closed to others until it is full.
func copyTree(from, to files.Place, st *files.Stat, top, inside Perms) (err error) {
	perms := top.Or(PermsOf(st))
	if !top.Mode.Set && top.Changes(st) != nil && !st.IsDir() { // Setuid does not pass to another owner.
		perms.Mode.Bits &^= syscall.S_ISUID | syscall.S_ISGID
	}
	switch {
	case st.IsRegular():
		err = copyFile(from, to, perms)
	case st.IsLink():
		var target string
		if target, err = from.Readlink(); err == nil {
			err = to.Symlink(target)
		}
	case st.IsDir():
		if err = to.Mkdir(0o700); err == nil {
			err = eachChild(from, to, func(from, to files.Place, st *files.Stat) error { return copyTree(from, to, st, inside, inside) })
		}
	default:
		err = fmt.Errorf("%s is not a file, a folder or a link", from.Path)
	}
	if err == nil {
		err = perms.Apply(to)
	}
	if err != nil {
		return err
	}
	return to.SetTimes(time.Unix(st.Atim.Unix()), time.Unix(st.Mtim.Unix()))
}

// eachChild pairs each entry of a folder with its namesake in another.
func eachChild(from, to files.Place, use func(from, to files.Place, st *files.Stat) error) error {
	return from.Walk(func(child files.Place, st *files.Stat) (bool, error) {
		return false, AtExactly(filepath.Join(to.Path, filepath.Base(child.Path)), func(namesake files.Place) error {
			return use(child, namesake, st)
		})
	})
}

// merge copies into a folder, and keeps what only that has.
func merge(from, to files.Place, st *files.Stat) error {
	if old, _ := to.Stat(); st.IsDir() && old.IsDir() {
		return eachChild(from, to, merge)
	}
	own := Perms{User: os.Geteuid(), uid: os.Geteuid(), Group: os.Getegid(), gid: os.Getegid()}
	return copyTree(from, to, st, own, own)
}

// Move moves anything over whatever is at dest. To another file system it copies, if mayCopy.
func Move(source, dest string, mayCopy bool) error {
	return between(source, dest, func(from, to files.Place) error {
		if err := apart(from, to); err != nil {
			return err
		}
		err := replace(from, to)
		if !errors.Is(err, syscall.EXDEV) || !mayCopy {
			return err
		}
		if err := copyOver(from, to, Perms{}, Perms{}); err != nil {
			return err
		}
		return from.Remove()
	})
}

type pairArgs struct {
	Source string `arg:"src,required" doc:"an absolute path"`
	Dest   string `arg:"dst,required" doc:"where to put it"`
}

func (a pairArgs) paths() (source, dest string, err error) {
	source, err = pathArg{a.Source}.absolute()
	return source, ExpandHome(a.Dest), err
}

type copyArgs struct {
	pairArgs
	Recurse        bool `arg:"recurse" doc:"allow folders"`
	RemoveExisting bool `arg:"remove_existing" doc:"with recurse, drop what only dst has"`
}

func copyPath(_ context.Context, _ fn.Env, a copyArgs) (data.Value, error) {
	source, dest, err := a.paths()
	if err != nil {
		return nil, err
	}
	st, source, err := Look(source, true)
	old, dest, destErr := Look(dest, true)
	switch {
	case err != nil || destErr != nil:
		return nil, errors.Join(err, destErr)
	case !st.Exists():
		return nil, fn.SaltError("No such file or directory '%s'", source)
	case (st.IsDir() || old.IsDir()) && !a.Recurse:
		return nil, fn.SaltError("Cannot copy overwriting a directory without recurse flag set to true!")
	case old.Exists() && st.IsDir() != old.IsDir():
		err = errors.New("one is a folder, and the other is not")
	case old.IsDir() && !a.RemoveExisting:
		err = between(source, dest, func(from, to files.Place) error {
			if err := apart(from, to); err != nil {
				return err
			}
			return errors.Join(merge(from, to, &st), PermsOf(&st).Apply(to))
		})
	default:
		if st.IsDir() {
			err = MakeParents(dest, Perms{})
		}
		if err == nil {
			err = Copy(source, dest, Perms{}, Perms{})
		}
	}
	if err != nil {
		return nil, fn.SaltError("Could not copy '%s' to '%s': %w", source, dest, err)
	}
	return true, nil
}

func rename(_ context.Context, _ fn.Env, a pairArgs) (data.Value, error) {
	source, dest, err := a.paths()
	if err != nil {
		return nil, err
	}
	if err := between(source, dest, files.Place.Rename); err != nil {
		return nil, fn.SaltError("Could not rename '%s' to '%s': %w", source, dest, err)
	}
	return true, nil
}

type moveArgs struct {
	pairArgs
	RenameOnly bool `arg:"disallow_copy_and_unlink" doc:"fail if dst is on another file system"`
}

func move(ctx context.Context, env fn.Env, a moveArgs) (data.Value, error) {
	if a.RenameOnly {
		return rename(ctx, env, a.pairArgs)
	}
	source, dest, err := a.paths()
	if err != nil {
		return nil, err
	} else if !filepath.IsAbs(dest) {
		return nil, fn.SaltError("Destination path must be absolute.")
	}
	target := dest
	if IsDir(dest) {
		target = filepath.Join(dest, filepath.Base(source))
	}
	if _, missing := os.Lstat(target); missing == nil && (target != dest || IsDir(source)) {
		err = fmt.Errorf("%s already exists", target)
	} else {
		err = Move(source, target, true)
	}
	if err != nil {
		return nil, fn.SaltError("Unable to move '%s' to '%s': %w", source, dest, err)
	}
	return data.MapOf("result", true, "comment", fmt.Sprintf("'%s' moved to '%s'", source, dest)), nil
}
