package editstate

import (
	"context"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/builtin/modules/fileedit"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

type uncommentArgs struct {
	nameArg
	fileedit.CommentArgs
	fileedit.BackupArg
}

type commentArgs struct {
	uncommentArgs
	IgnoreMissing bool `arg:"ignore_missing" doc:"succeed if no line matches, commented or not"`
}

func (a uncommentArgs) prepare() (*textfile.File, textedit.Commenter, error) {
	commenter, err := textedit.NewCommenter(a.Regex, a.Char)
	if err != nil {
		return nil, commenter, err
	}
	f, err := a.read(false)
	return f, commenter, err
}

func (a uncommentArgs) plan(f *textfile.File, text, done string) state.Plan {
	c := a.Change(f, text)
	return state.Plan{
		Changes: data.MapOf(f.Dest.Path, "updated"), Comment: willUpdate(f), Done: done,
		Apply: textfile.Commit(data.MapOf("diff", c.Diff()), c.Save),
	}
}

func (a uncommentArgs) notFound() error { return fmt.Errorf("%s: Pattern not found", a.Regex) }

func comment(_ context.Context, _ fn.Env, a commentArgs) (state.Plan, error) {
	f, commenter, err := a.prepare()
	if err != nil {
		return state.Plan{}, err
	}
	rewrite, err := commenter.Comment(f.Text)
	if err != nil {
		return state.Plan{}, err
	}
	if slices.ContainsFunc(rewrite.Before, func(line string) bool { return !commenter.IsComment(line) }) {
		return a.plan(f, rewrite.Text, "Commented lines successfully"), nil
	}
	switch done, err := commenter.HasCommented(f.Text); {
	case err != nil || done:
		return state.Plan{Comment: "Pattern already commented"}, err
	case a.IgnoreMissing:
		return state.Plan{Comment: "Pattern not found and ignore_missing set to True"}, nil
	}
	return state.Plan{}, a.notFound()
}

func uncomment(_ context.Context, _ fn.Env, a uncommentArgs) (state.Plan, error) {
	f, commenter, err := a.prepare()
	if err != nil {
		return state.Plan{}, err
	}
	rewrite, err := commenter.Uncomment(f.Text)
	if err != nil {
		return state.Plan{}, err
	}
	if rewrite.Text != f.Text {
		return a.plan(f, rewrite.Text, "Uncommented lines successfully"), nil
	}
	if done, err := commenter.HasUncommented(f.Text); err != nil || done {
		return state.Plan{Comment: "Pattern already uncommented"}, err
	}
	return state.Plan{}, a.notFound()
}
