//go:build unix

package cmd

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const defaultShell = "/bin/sh"

func registerForSystem(r *fn.Registry) {
	fn.Add(r, "cmd.shells", "List the shells in /etc/shells.", shells)
}

func findShell(path string) (string, error) {
	if !process.IsExecutable(path) {
		return "", fn.SaltError("The shell %s is not available", path)
	}
	return path, nil
}

func (r request) inShell(env fn.Env) (words []string, verbatim bool, err error) {
	items, isList := data.Items(r.Cmd)
	if !isList {
		items = []data.Value{r.Cmd}
	} else if len(items) > 1 {
		env.Notify("cmd: the shell runs only the first item of a list; add python_shell=False to pass the others as arguments")
	}
	return append([]string{r.Shell, "-c"}, texts(items)...), false, nil
}

// invocation returns the command that runs a script.
func (a *scriptArgs) invocation(file string) (data.Value, error) {
	words := []string{process.QuoteWord(file)}
	if items, isList := data.Items(a.Args); isList {
		for _, item := range items {
			words = append(words, process.QuoteWord(text(item)))
		}
	} else if a.Args != nil {
		words = append(words, text(a.Args))
	}
	return strings.Join(words, " "), nil
}

func fromConsole(output []byte) []byte { return output }

func shells(context.Context, fn.Env, struct{}) (data.Value, error) {
	content, err := os.ReadFile("/etc/shells")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	list := &data.List{}
	for line := range strings.Lines(string(content)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			list.Items = append(list.Items, line)
		}
	}
	return list, nil
}
