package fileedit

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/diff"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

// LineArgs are what the function and the state file.line share.
type LineArgs struct {
	Content     *string `arg:"content" doc:"the line; not needed to delete one"`
	Match       string  `arg:"match" doc:"text or a regular expression that finds the line to replace or delete; by default the content"`
	Mode        string  `arg:"mode" doc:"ensure, insert, replace or delete"`
	Location    string  `arg:"location" doc:"where to insert: start or end"`
	Before      string  `arg:"before" doc:"text or a regular expression that finds the one line that follows the content"`
	After       string  `arg:"after" doc:"text or a regular expression that finds the one line that precedes the content"`
	ShowChanges bool    `arg:"show_changes" default:"true" doc:"if False, report only that there was a change"`
	Backup      bool    `arg:"backup" doc:"keep a copy of the old file, with the time as its suffix"`
	Quiet       bool    `arg:"quiet" doc:"the function returns False for a missing file; the state still fails"`
	Indent      bool    `arg:"indent" default:"true" doc:"indent the content as its neighbour is"`
}

// Plan works out the edit of f.
func (a LineArgs) Plan(f *textfile.File) (Change, error) {
	before := textedit.Lines(f.Text)
	after, err := textedit.LineEdit{
		Mode: a.Mode, Content: a.Content, Match: a.Match, Before: a.Before, After: a.After, Location: a.Location, Indent: a.Indent,
	}.Edit(before)
	c := Change{File: f, Text: strings.Join(after, ""), diff: func() string { return diff.Lines(before, after) }}
	if a.Backup {
		c.backup = file.Resolve(f.Dest.Path) + time.Now().Format(".2006-01-02-15-04-05")
	}
	return c, err
}

type lineArgs struct {
	pathArg
	LineArgs
}

func line(ctx context.Context, _ fn.Env, a lineArgs) (data.Value, error) {
	f, err := a.read()
	switch {
	case err != nil:
		return nil, err
	case !f.Exists() && a.Quiet:
		return false, nil
	case !f.Exists():
		return nil, notFound(f)
	}
	if err := f.CheckText(); err != nil {
		return nil, err
	}
	c, err := a.Plan(f)
	if err != nil {
		return nil, err
	}
	return c.finish(ctx, false, a.ShowChanges && c.Needed())
}

// CommentArgs say which lines to comment out, or to bring back.
type CommentArgs struct {
	Regex string `arg:"regex,required" doc:"a regular expression for the start of the line, without the comment mark"`
	Char  string `arg:"char" default:"#" doc:"what starts a comment"`
}

type commentArgs struct {
	pathArg
	CommentArgs
	BackupArg
}

type commentLineArgs struct {
	pathArg
	CommentArgs
	Comment bool `arg:"cmnt" default:"true" doc:"True to comment out, False to bring back"`
	BackupArg
}

func comment(ctx context.Context, env fn.Env, a commentArgs) (data.Value, error) {
	return commentLine(ctx, env, commentLineArgs{a.pathArg, a.CommentArgs, true, a.BackupArg})
}

func uncomment(ctx context.Context, env fn.Env, a commentArgs) (data.Value, error) {
	return commentLine(ctx, env, commentLineArgs{a.pathArg, a.CommentArgs, false, a.BackupArg})
}

func commentLine(ctx context.Context, _ fn.Env, a commentLineArgs) (data.Value, error) {
	commenter, err := textedit.NewCommenter(a.Regex, a.Char)
	if err != nil {
		return nil, err
	}
	f, err := a.readText()
	if err != nil {
		return nil, err
	}
	edit := commenter.Uncomment
	if a.Comment {
		edit = commenter.Comment
	}
	rewrite, err := edit(f.Text)
	if err != nil {
		return nil, err
	}
	c := a.Change(f, rewrite.Text)
	c.diff = func() string { return diff.Lines(rewrite.Before, rewrite.After) }
	return c.finish(ctx, false, c.Needed())
}

type addArgs struct {
	pathArg
	Lines []data.Value `arg:"*lines" doc:"the lines"`
	Args  data.Value   `arg:"args" doc:"the lines instead, as a list; for those that hold an equals sign"`
}

func (a addArgs) lines() []string {
	if a.Args != nil {
		return Texts(a.Args)
	}
	return Texts(data.Tuple(a.Lines))
}

// Texts returns each item of a list, or else the one value, as Python prints it.
func Texts(v data.Value) []string {
	items, isList := data.Items(v)
	if !isList {
		items = []data.Value{v}
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if raw, isBytes := item.([]byte); isBytes {
			item = string(raw)
		}
		texts[i] = data.Str(item)
	}
	return texts
}

func appendLines(_ context.Context, _ fn.Env, a addArgs) (data.Value, error) {
	f, err := a.readText()
	if err != nil {
		return nil, err
	}
	lines := a.lines()
	return fmt.Sprintf(`Wrote %d lines to "%s"`, len(lines), f.Dest.Path), f.Update(textedit.Append(f.Text, hostos.Newline, lines...))
}

func prependLines(_ context.Context, _ fn.Env, a addArgs) (data.Value, error) {
	f, err := a.read()
	if err != nil {
		return nil, err
	}
	if err := f.CheckText(); err != nil {
		return nil, err
	}
	lines := a.lines()
	return fmt.Sprintf(`Prepended %d lines to "%s"`, len(lines), f.Dest.Path), f.Update(textedit.Prepend(f.Text, hostos.Newline, lines...))
}
