package editstate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/modules/fileedit"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type patchArgs struct {
	Name       string     `arg:"name,required" doc:"the absolute path of the file or folder to patch"`
	Source     data.Value `arg:"source,required" doc:"the patch, or a list of which the first that exists is used"`
	Hash       string     `arg:"source_hash" doc:"the hash that a patch from the web must have, or the URL of a file of hashes"`
	HashName   string     `arg:"source_hash_name" doc:"the entry to look for in that file"`
	SkipVerify bool       `arg:"skip_verify" doc:"take a patch from the web without a hash"`
	Template   string     `arg:"template" doc:"the engine that renders the patch"`
	variableArgs
	Options    data.Value `arg:"options" default:"''" doc:"more options for patch, except -N, -r and -o"`
	RejectFile string     `arg:"reject_file" doc:"where a real run saves the hunks that do not fit"`
	Strip      *int       `arg:"strip" doc:"for a folder, how many leading parts to drop from each path in the patch"`
	Saltenv    string     `arg:"saltenv" doc:"the environment of a salt:// patch"`
	OldHash    data.Value `arg:"hash" doc:"ignored: Salt no longer uses it"`
	OldDryRun  data.Value `arg:"dry_run_first" doc:"ignored: the patch is always tried first"`
}

// A patcher runs one patch on one file or folder.
type patcher struct {
	target  string
	content []byte
	options []string
}

func (p patcher) run(ctx context.Context, more ...string) (hosttool.Output, error) {
	return fileedit.Patch(ctx, p.target, p.content, slices.Concat(p.options, more)...)
}

func (a patchArgs) patcher(ctx context.Context, env fn.Env) (p patcher, err error) {
	p.target = file.ExpandHome(a.Name)
	if !filepath.IsAbs(p.target) || a.RejectFile != "" && !filepath.IsAbs(a.RejectFile) {
		return p, errors.New("name and reject_file must be absolute paths")
	}
	if st, _, err := file.Look(p.target, true); err != nil {
		return p, err
	} else if !st.Exists() {
		return p, fmt.Errorf("%s does not exist", p.target)
	}
	if p.options, err = fileedit.Options(a.Options); err != nil {
		return p, err
	}
	for _, option := range p.options {
		startsWith := func(prefix string) bool { return strings.HasPrefix(option, prefix) }
		if slices.ContainsFunc([]string{"-N", "--forward", "-r", "--reject-file", "-o", "--output"}, startsWith) {
			return p, fmt.Errorf("the option %s is not allowed, since the state sets it itself", option)
		}
	}
	if a.Strip != nil { // First, since one among the options overrides it.
		p.options = slices.Insert(p.options, 0, "-p"+strconv.Itoa(*a.Strip))
	}
	source, err := filesource.Source{Saltenv: a.Saltenv, Hash: a.Hash, HashName: a.HashName, SkipVerify: a.SkipVerify}.Choose(ctx, env, a.Source)
	if err != nil {
		return p, err
	}
	text, err := source.Render(ctx, env, a.template(a.Template))
	if err == nil && text == "" {
		err = fmt.Errorf("the patch %s is empty", source)
	}
	p.content = []byte(text)
	return p, err
}

func patch(ctx context.Context, env fn.Env, a patchArgs) (state.Plan, error) {
	p, err := a.patcher(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	trial, err := p.run(ctx, "--dry-run")
	if err != nil {
		return state.Plan{}, err
	}
	if trial.Code == 0 {
		return state.Plan{
			Changes: fileedit.RunAll(trial), Comment: "The patch would be applied", Done: "Patch successfully applied", Apply: p.apply,
		}, nil
	}
	if trial.Code == 2 && trial.Stderr != "" {
		return state.Plan{}, errors.New(trial.Stderr)
	}
	if reverse, err := p.run(ctx, "--dry-run", "-R", "-f"); err != nil || reverse.Code == 0 {
		return state.Plan{Comment: "Patch was already applied"}, err
	}
	misfit := errors.New("Patch would not apply cleanly, no changes made. The trial run said:\n\n" + trial.Stdout)
	if a.RejectFile == "" {
		return state.Plan{}, misfit
	}
	return state.Plan{Comment: misfit.Error(), Apply: func(ctx context.Context, _ *state.Result) error {
		return errors.Join(misfit, p.saveRejects(ctx, a.RejectFile))
	}}, nil
}

func (p patcher) apply(ctx context.Context, result *state.Result) error {
	out, err := p.run(ctx)
	if err != nil {
		return err
	}
	if result.Changes = fileedit.RunAll(out); out.Code != 0 {
		return errors.New("failed to apply patch")
	}
	return nil
}

// saveRejects patches into a scratch folder, since a dry run writes no rejects.
func (p patcher) saveRejects(ctx context.Context, path string) error {
	scratch, err := hostos.MkdirTemp("", "brine-patch-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if _, err := p.run(ctx, "-o", filepath.Join(scratch, "patched"), "-r", filepath.Join(scratch, "rejects")); err != nil {
		return err
	}
	rejects, err := os.ReadFile(filepath.Join(scratch, "rejects"))
	if err != nil {
		return errors.New("patch left no rejects to save")
	}
	return files.Dest{Path: path, Mode: 0o666}.Replace(rejects)
}
