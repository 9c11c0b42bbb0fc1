// Package fileedit holds the functions of Salt's file module that edit text.
package fileedit

import (
	"context"
	"os"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

// Register adds the functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "file.replace", "Replace the matches of a regular expression in a file, and return the diff.", textfile.Function(replace))
	fn.Add(r, "file.line", "Insert, replace or delete a line of a file, and return the diff.", textfile.Function(line))
	fn.Add(r, "file.blockreplace", "Replace what is between two markers in a file, and return the diff.", textfile.Function(blockreplace))
	fn.Add(r, "file.comment", "Comment out the lines that match, and return their diff.", textfile.Function(comment))
	fn.Add(r, "file.uncomment", "Bring back the commented lines that match, and return their diff.", textfile.Function(uncomment))
	fn.Add(r, "file.comment_line", "Comment out the lines that match, or bring them back.", textfile.Function(commentLine))
	fn.Add(r, "file.append", "Add lines to the end of a file.", textfile.Function(appendLines))
	fn.Add(r, "file.prepend", "Add lines to the start of a file.", textfile.Function(prependLines))
	fn.Add(r, "file.patch", "Run patch on a file or a folder.", patch)
	fn.Add(r, "file.grep", "Run grep on the files that a glob names.", grep)
}

type pathArg struct {
	Path string `arg:"path,required" doc:"a path on the minion"`
}

func (a pathArg) read() (*textfile.File, error) { return textfile.Read(file.ExpandHome(a.Path)) }

// readText reads a text file that must exist.
func (a pathArg) readText() (*textfile.File, error) {
	f, err := a.read()
	if err != nil {
		return nil, err
	}
	if !f.Exists() {
		return nil, notFound(f)
	}
	return f, f.CheckText()
}

func notFound(f *textfile.File) error {
	return fn.SaltError("File not found: %s", f.Dest.Path)
}

// BackupArg is the argument that names a copy of the file as it was.
type BackupArg struct {
	Backup data.Value `arg:"backup" default:"'.bak'" doc:"the suffix of a copy of the old file; False for none"`
}

func (a BackupArg) suffix() string {
	switch {
	case !data.Truthy(a.Backup):
		return ""
	case a.Backup == true:
		return ".bak"
	}
	return data.Str(a.Backup)
}

// Change returns the change of f to text, with the backup.
func (a BackupArg) Change(f *textfile.File, text string) Change {
	c := Change{File: f, Text: text}
	if a.suffix() != "" {
		c.backup = file.Resolve(f.Dest.Path) + a.suffix()
	}
	return c
}

// A Change is a new text for a file, which is not saved yet.
type Change struct {
	File *textfile.File
	Text string

	backup     string        // a path, or empty for none
	backupLink string        // a link to make to it
	diff       func() string // nil for that of the two texts
}

// Needed reports whether the text differs from the file's.
func (c Change) Needed() bool { return c.Text != c.File.Text }

// Diff returns the change as a unified diff.
func (c Change) Diff() string {
	if c.diff != nil {
		return textedit.Legible(c.diff())
	}
	return textedit.Diff(c.File.Text, c.Text)
}

// Report returns the diff if it may be shown, or else whether there is one.
func (c Change) Report(show bool) data.Value {
	if show {
		return c.Diff()
	}
	return c.Needed()
}

// Save makes the backup, and then the change.
func (c Change) Save(context.Context) error {
	if c.backup != "" && c.File.Exists() {
		if err := c.File.Backup(c.backup); err != nil {
			return err
		}
		if c.backupLink != "" {
			if err := c.linkBackup(); err != nil {
				return err
			}
		}
	}
	return c.File.Save(c.Text)
}

// linkBackup gives a file that is a link a backup beside it too: a link to that of its target.
func (c Change) linkBackup() error {
	path := c.File.Dest.Path
	target, _ := os.Readlink(path) // It is empty unless the file is a link.
	if target == "" {
		return nil
	}
	suffix := strings.TrimPrefix(c.backupLink, path)
	return file.At(c.backupLink, false, func(p files.Place) error { return p.Symlink(target + suffix) })
}

// finish saves a change that is needed, unless this is a dry run, and reports it.
func (c Change) finish(ctx context.Context, dryRun, show bool) (data.Value, error) {
	if c.Needed() && !dryRun {
		if err := c.Save(ctx); err != nil {
			return nil, err
		}
	}
	return c.Report(show), nil
}
