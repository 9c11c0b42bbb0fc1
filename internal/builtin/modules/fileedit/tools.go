package fileedit

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

// RunAll returns a program's output in the shape that cmd.run_all gives it.
func RunAll(out hosttool.Output) *data.Map {
	return data.MapOf("pid", out.PID, "retcode", out.Code, "stdout", textedit.Legible(out.Stdout), "stderr", textedit.Legible(out.Stderr))
}

func runAllResult(out hosttool.Output, err error) (data.Value, error) {
	if err != nil {
		return nil, err
	}
	return fn.Result{Value: RunAll(out), Retcode: out.Code}, nil
}

// Options reads a program's options, given as a list or as words in a string.
func Options(v data.Value) ([]string, error) {
	if _, isList := data.Items(v); isList {
		return Texts(v), nil
	}
	if v == nil {
		return nil, nil
	}
	words, err := process.SplitWords(data.Str(v))
	if err != nil {
		return nil, fmt.Errorf("options: %w", err)
	}
	return words, nil
}

// Patch runs patch on a file or a folder, with content as its input. Unless options say otherwise, it
// writes no rejects, and takes the paths in the patch from the folder as they stand.
func Patch(ctx context.Context, target string, content []byte, options ...string) (hosttool.Output, error) {
	if err := hosttool.CheckOperand("the path to patch", target); err != nil {
		return hosttool.Output{}, err
	}
	has := func(short, long string) bool {
		return slices.ContainsFunc(options, func(o string) bool { return strings.HasPrefix(o, short) || strings.HasPrefix(o, long) })
	}
	args := append(slices.Clip(options), "--forward")
	if !has("-r", "--reject-file") {
		args = append(args, "--reject-file=-")
	}
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		if !has("-p", "--strip") {
			args = append(args, "--strip=0")
		}
		args = append(args, "-d")
	}
	return hosttool.Command{Name: "patch", Args: append(args, target), Stdin: content}.Run(ctx)
}

type patchArgs struct {
	Original string     `arg:"originalfile,required" doc:"the file or folder to patch"`
	Patch    string     `arg:"patchfile,required" doc:"the path of the patch on the minion"`
	Options  data.Value `arg:"options" default:"''" doc:"more options for patch"`
	DryRun   bool       `arg:"dry_run" doc:"only try the patch"`
}

func patch(ctx context.Context, _ fn.Env, a patchArgs) (data.Value, error) {
	options, err := Options(a.Options)
	if err != nil {
		return nil, err
	}
	if a.DryRun {
		options = append(options, "--dry-run")
	}
	return runAllResult(Patch(ctx, a.Original, nil, append(options, "-i", a.Patch)...))
}

type grepArgs struct {
	Path    string   `arg:"path,required" doc:"a path or a glob"`
	Pattern string   `arg:"pattern,required" doc:"a regular expression, in grep's syntax"`
	Options []string `arg:"*opts" doc:"options for grep, one word each"`
}

func grep(ctx context.Context, _ fn.Env, a grepArgs) (data.Value, error) {
	var args []string
	for _, option := range a.Options {
		words, err := Options(option)
		if err != nil {
			return nil, err
		}
		if len(words) > 1 {
			return nil, fmt.Errorf("pass the words of %q as separate arguments", option)
		}
		args = append(args, words...)
	}
	path := file.ExpandHome(a.Path)
	paths := file.ExpandGlob(path)
	if len(paths) == 0 {
		paths = []string{path}
	}
	return runAllResult(hosttool.Run(ctx, "grep", slices.Concat(args, []string{"-e", a.Pattern, "--"}, paths)...))
}
