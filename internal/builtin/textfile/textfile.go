// Package textfile reads a text file for editing, and saves it unless it has changed in between.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// maxSize bounds what is edited in memory.
const maxSize = 1 << 30

// ErrChanged reports a file that was not saved, since that would undo another's change.
var ErrChanged = errors.New("was changed by something else while it was being edited; try again")

// A File is a file as it was when it was read. A missing one has no text.
type File struct {
	Dest files.Dest // where and how it is saved
	Text string
	Stat files.Stat

	allow func(files.Place) error
}

// Read reads the file at path, or the one that it links to if files.Locate allows. A missing file is no error.
func Read(path string) (*File, error) {
	return ReadGuarded(path, func(files.Place) error { return nil })
}

// ReadGuarded is Read for a path that may lead only where allow agrees, now and when it is saved.
func ReadGuarded(path string, allow func(files.Place) error) (*File, error) {
	f := &File{Dest: files.Dest{Path: path, Mode: 0o666}, allow: allow}
	if err := file.At(path, true, f.read); err != nil && !files.Missing(err) {
		return nil, err
	}
	return f, nil
}

func (f *File) read(p files.Place) (err error) {
	if err := f.allow(p); err != nil {
		return err
	}
	if f.Stat, err = p.Stat(); err != nil {
		return err
	}
	switch {
	case !f.Stat.IsRegular():
		return fmt.Errorf("%s is not a regular file", f.Dest.Path)
	case f.Stat.Size > maxSize:
		return fmt.Errorf("%s is larger than %d MiB, the most that can be edited", f.Dest.Path, maxSize>>20)
	}
	in, err := p.Open(os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer in.Close()
	opened, err := hostos.Fstat(in)
	if err != nil {
		return err
	}
	f.Stat = opened // The owner and mode must be those of this text, even if the file was just swapped.
	var text strings.Builder
	text.Grow(int(min(opened.Size, maxSize)))
	if _, err = io.Copy(&text, io.LimitReader(in, maxSize+1)); text.Len() > maxSize {
		return fmt.Errorf("%s %w", f.Dest.Path, ErrChanged)
	}
	f.Text = text.String()
	return err
}

// Exists reports whether the file was there.
func (f *File) Exists() bool { return f.Stat.Exists() }

// CheckText refuses a binary file, which includes one in UTF-16.
func (f *File) CheckText() error {
	if !file.LooksLikeText([]byte(f.Text[:min(len(f.Text), file.SampleSize)])) {
		return fmt.Errorf("cannot perform string replacements on a binary file: %s", f.Dest.Path)
	}
	return nil
}

// likeItself returns dest with the file's own owner and mode, where dest leaves those open.
func (f *File) likeItself(dest files.Dest) files.Dest {
	owner := files.Owner{UID: int(f.Stat.UID), GID: int(f.Stat.GID)}
	if dest.Owner != nil && dest.Owner.UID >= 0 {
		owner.UID = dest.Owner.UID
	}
	if dest.Owner != nil && dest.Owner.GID >= 0 {
		owner.GID = dest.Owner.GID
	}
	if dest.Owner = &owner; !dest.ForceMode {
		dest.Mode, dest.ForceMode = file.ModeOf(f.Stat.Mode).FileMode(), true
	}
	return dest
}

// Backup writes the text that was read to path, with the file's owner and mode. It follows no link there.
func (f *File) Backup(path string) error {
	return closed(f.likeItself(files.Dest{Path: path, NoFollow: true}).Write(strings.NewReader(f.Text)))
}

func closed(written *os.File, err error) error {
	if err != nil {
		return err
	}
	return written.Close()
}

// saving makes the check for another's change, and the write, one step among this process's jobs and states.
var saving sync.Mutex

// Save replaces the file by text, or fails with ErrChanged. A File can be saved once.
func (f *File) Save(text string) error {
	saving.Lock()
	defer saving.Unlock()
	err := file.At(f.Dest.Path, true, func(p files.Place) error {
		now := &File{Dest: f.Dest, allow: f.allow}
		if err := now.read(p); err != nil && !files.Missing(err) {
			return err
		}
		if now.Exists() != f.Exists() || now.Text != f.Text {
			return fmt.Errorf("it %w", ErrChanged)
		}
		dest := f.Dest
		if now.Exists() && now.Stat.Mode&0o004 == 0 { // Whoever owns the folder could swap the file, to be given its text.
			dest = now.likeItself(dest)
		}
		return closed(dest.WriteAt(p, strings.NewReader(text)))
	})
	if files.Missing(err) {
		return fmt.Errorf("cannot write %s: its folder does not exist", f.Dest.Path)
	} else if err != nil {
		return fmt.Errorf("cannot write %s: %w", f.Dest.Path, err)
	}
	return nil
}

// Update saves text if it differs from what was read.
func (f *File) Update(text string) error {
	if text == f.Text {
		return nil
	}
	return f.Save(text)
}
