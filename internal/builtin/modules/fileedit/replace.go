package fileedit

import (
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

// ReplaceArgs are what the function and the state file.replace share.
type ReplaceArgs struct {
	Pattern  string     `arg:"pattern,required" doc:"a regular expression, in Python's syntax"`
	Repl     data.Value `arg:"repl,required" doc:"what each match becomes; \\1 and \\g<name> are its groups"`
	Count    int        `arg:"count" default:"0" doc:"how many matches to replace; 0 for all"`
	Flags    data.Value `arg:"flags" default:"8" doc:"Python's flags, as a number or by name; 8 is MULTILINE"`
	Bufsize  data.Value `arg:"bufsize" default:"1" doc:"ignored: a match may always span the whole file"`
	Append   bool       `arg:"append_if_not_found" doc:"without a match, add the content as the last line"`
	Prepend  bool       `arg:"prepend_if_not_found" doc:"without a match, add the content as the first line"`
	Fallback *string    `arg:"not_found_content" doc:"the content to add; by default repl"`
	BackupArg
}

func (a ReplaceArgs) replacement(literal bool) (textedit.Replacement, error) {
	flags, err := file.RegexFlags(a.Flags)
	return textedit.Replacement{
		Newline: hostos.Newline,
		Pattern: a.Pattern, With: data.Str(a.Repl), Flags: flags, Count: a.Count, Literal: literal,
		Append: a.Append, Prepend: a.Prepend, Fallback: a.Fallback,
	}, err
}

// Plan works out the replacement in f. If literal, a backslash in Repl is only a backslash.
func (a ReplaceArgs) Plan(f *textfile.File, literal bool) (Change, error) {
	r, err := a.replacement(literal)
	if err != nil {
		return Change{}, err
	}
	if a.Repl == nil {
		return Change{}, errors.New("repl is None; to remove the matches, give ''")
	}
	text, err := r.Edit(f.Text)
	c := a.Change(f, text)
	c.backupLink = f.Dest.Path + a.suffix()
	return c, err
}

type replaceArgs struct {
	pathArg
	ReplaceArgs
	DryRun          bool `arg:"dry_run" doc:"return the diff, and change nothing"`
	SearchOnly      bool `arg:"search_only" doc:"return only whether there is a match"`
	ShowChanges     bool `arg:"show_changes" default:"true" doc:"if False, return only whether there was a change"`
	IgnoreIfMissing bool `arg:"ignore_if_missing" doc:"return False for a missing file, not an error"`
	PreserveInode   bool `arg:"preserve_inode" default:"true" doc:"ignored: the file is always replaced as a whole"`
	Literal         bool `arg:"backslash_literal" doc:"take a backslash in repl as it stands"`
}

func replace(ctx context.Context, _ fn.Env, a replaceArgs) (data.Value, error) {
	f, err := a.read()
	switch {
	case err != nil:
		return nil, err
	case !f.Exists() && a.IgnoreIfMissing:
		return false, nil
	case !f.Exists():
		return nil, notFound(f)
	case a.SearchOnly && (a.Append || a.Prepend):
		return nil, errors.New("search_only cannot be used with append/prepend_if_not_found")
	}
	if err := f.CheckText(); err != nil {
		return nil, err
	}
	if a.SearchOnly {
		r, err := a.replacement(a.Literal)
		if err != nil {
			return nil, err
		}
		return r.Search(f.Text)
	}
	c, err := a.Plan(f, a.Literal)
	if err != nil {
		return nil, err
	}
	return c.finish(ctx, a.DryRun, a.ShowChanges)
}

type blockArgs struct {
	pathArg
	Markers
	BlockArgs
	DryRun      bool  `arg:"dry_run" doc:"return the diff, and change nothing"`
	ShowChanges bool  `arg:"show_changes" default:"true" doc:"if False, return only whether there was a change"`
	Newline     *bool `arg:"append_newline" default:"false" doc:"add a line break to the content; with None, only if it lacks one"`
	BlockPlace
}

// Markers are the arguments that find a block.
type Markers struct {
	Start string `arg:"marker_start" default:"#-- start managed zone --" doc:"text in the line before the block"`
	End   string `arg:"marker_end" default:"#-- end managed zone --" doc:"the text that ends the block"`
}

// BlockArgs are what the function and the state file.blockreplace share.
type BlockArgs struct {
	Content string `arg:"content" doc:"what goes between the markers"`
	Append  bool   `arg:"append_if_not_found" doc:"add a missing block at the end"`
	Prepend bool   `arg:"prepend_if_not_found" doc:"add a missing block at the start"`
	BackupArg
}

// BlockPlace are the arguments that put a missing block next to a line.
type BlockPlace struct {
	Before string `arg:"insert_before_match" doc:"add a missing block before the first line that matches this regular expression"`
	After  string `arg:"insert_after_match" doc:"add a missing block after the first line that matches this regular expression"`
}

// Plan works out the new blocks of f.
func (a BlockArgs) Plan(f *textfile.File, markers Markers, place BlockPlace, newline *bool) (Change, error) {
	text, err := textedit.Block{
		Start: markers.Start, End: markers.End, Content: a.Content, Newline: newline,
		Append: a.Append, Prepend: a.Prepend, Before: place.Before, After: place.After,
	}.Edit(f.Text)
	c := a.Change(f, text)
	if c.backup != "" {
		c.backup = f.Dest.Path + a.suffix() // Salt puts this one beside a link, not its target.
	}
	return c, err
}

func blockreplace(ctx context.Context, _ fn.Env, a blockArgs) (data.Value, error) {
	f, err := a.readText()
	if err != nil {
		return nil, err
	}
	c, err := a.Plan(f, a.Markers, a.BlockPlace, a.Newline)
	if err != nil {
		return nil, err
	}
	return c.finish(ctx, a.DryRun, a.ShowChanges)
}
