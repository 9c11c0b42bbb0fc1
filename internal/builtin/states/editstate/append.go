package editstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/modules/fileedit"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/diff"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

type addArgs struct {
	nameArg
	Text     data.Value `arg:"text" doc:"the text, or a list of texts that are each looked for on their own"`
	MakeDirs bool       `arg:"makedirs" doc:"make the missing folders above the file"`
	sourceArgs
}

// prepare returns the file, and the texts that it should have.
func (a addArgs) prepare(ctx context.Context, env fn.Env) (*textfile.File, []string, error) {
	f, err := a.read(true)
	if err != nil {
		return nil, nil, err
	}
	chunks, err := a.render(ctx, env)
	switch {
	case err != nil || chunks != nil:
		return f, chunks, err
	case a.Text == nil:
		return nil, nil, errors.New("no text found to add: give text, source or sources")
	}
	return f, fileedit.Texts(a.Text), nil
}

func (a addArgs) plan(f *textfile.File, text, done string, diff func(before, after string) string) state.Plan {
	if f.Exists() && text == f.Text {
		return state.Plan{Comment: "File " + f.Dest.Path + " is in correct state"}
	}
	changes := data.MapOf("new", f.Dest.Path)
	if text != f.Text {
		changes = data.MapOf("diff", diff(f.Text, text))
	}
	plan := state.Plan{Changes: changes, Comment: willUpdate(f), Done: done}
	if !f.Exists() {
		plan.Changes, plan.Comment = data.MapOf("new", f.Dest.Path), "File "+f.Dest.Path+" is set to be created"
	}
	plan.Apply = textfile.Commit(changes, func(context.Context) error {
		if a.MakeDirs {
			if err := file.MakeParents(f.Dest.Path, file.Perms{}); err != nil {
				return err
			}
		}
		return f.Save(text)
	})
	return plan
}

// bareLines returns the lines of texts without their endings.
func bareLines(texts ...string) (lines []string) {
	for _, text := range texts {
		for _, line := range textedit.Lines(text) {
			lines = append(lines, textedit.Chomp(line))
		}
	}
	return lines
}

type appendArgs struct {
	addArgs
	IgnoreWhitespace bool `arg:"ignore_whitespace" default:"true" doc:"if False, look for the exact text, anywhere in the file"`
}

func appendText(ctx context.Context, env fn.Env, a appendArgs) (state.Plan, error) {
	f, chunks, err := a.prepare(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	var lines []string
	for _, chunk := range chunks {
		var has bool
		if a.IgnoreWhitespace {
			has = textedit.HasLines(f.Text, chunk)
		} else if has, err = textedit.HasText(f.Text, chunk); err != nil {
			return state.Plan{}, err
		}
		if !has {
			lines = append(lines, bareLines(chunk)...)
		}
	}
	return a.plan(f, textedit.Append(f.Text, hostos.Newline, lines...), fmt.Sprintf("Appended %d lines", len(lines)), appendDiff), nil
}

// appendDiff is the diff of this one state in Salt, which joins lines that have no endings, and headers that do.
func appendDiff(before, after string) string {
	even := func(text string) string { return textedit.Append("", "\n", bareLines(text)...) }
	lines := slices.Collect(strings.Lines(diff.Unified(even(before), even(after))))
	for i, line := range lines {
		if i < 2 || line[0] == '@' {
			lines[i] += "\n"
		}
	}
	return textedit.Legible(strings.TrimSuffix(strings.Join(lines, ""), "\n"))
}

type prependArgs struct {
	addArgs
	Header bool `arg:"header" doc:"the text must be at the very start, not just anywhere"`
}

func prependText(ctx context.Context, env fn.Env, a prependArgs) (state.Plan, error) {
	f, chunks, err := a.prepare(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	if !a.Header {
		chunks = slices.DeleteFunc(chunks, func(chunk string) bool { return textedit.HasLines(f.Text, chunk) })
	}
	lines := bareLines(chunks...)
	if a.Header {
		head := bareLines(strings.TrimPrefix(f.Text, textedit.ByteOrderMark))
		if slices.Equal(head[:min(len(head), len(lines))], lines) {
			lines = nil
		}
	}
	return a.plan(f, textedit.Prepend(f.Text, hostos.Newline, lines...), fmt.Sprintf("Prepended %d lines", len(lines)), textedit.Diff), nil
}
