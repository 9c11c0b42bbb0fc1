package cmd

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// command works out what to start, and how.
func (r request) command(ctx context.Context, env fn.Env) (process.Command, error) {
	c := process.Command{Stdin: r.stdin(), MergeStderr: r.mergeStderr, Timeout: r.Timeout}
	grain, _ := env.Grains().Value("shell").(string)
	r.Shell = cmp.Or(r.Shell, grain, "/bin/sh")
	if !process.IsExecutable(r.Shell) {
		return c, fn.SaltError("The shell %s is not available", r.Shell)
	}
	err := checkPermitted(ctx, env, r.Cmd)
	if err != nil {
		return c, err
	}
	if c.Args, err = r.words(env); err != nil {
		return c, err
	}
	if c.Umask, err = r.umask(); err != nil {
		return c, err
	}
	if c.Account, err = findAccount(r.Runas, r.Group); err != nil {
		return c, err
	}
	if c.Dir, err = r.directory(c.Account); err != nil {
		return c, err
	}
	c.Env, err = r.environment(ctx, c.Account)
	return c, err
}

// commandLine returns cmd as one line. The words of a list are not quoted.
func commandLine(cmd data.Value) string {
	if items, ok := data.Items(cmd); ok {
		return strings.Join(texts(items), " ")
	}
	return text(cmd)
}

func (r request) words(env fn.Env) ([]string, error) {
	line := commandLine(r.Cmd)
	items, isList := data.Items(r.Cmd)
	switch name := strings.ToLower(filepath.Base(r.Shell)); {
	case r.Cmd == nil || strings.TrimSpace(line) == "":
		return nil, errors.New("the command is empty")
	case strings.Contains(name, "pwsh") || strings.Contains(name, "powershell"):
		flag := "-Command"
		if r.EncodedCmd {
			flag = "-EncodedCommand"
		}
		return []string{r.Shell, "-NonInteractive", "-NoProfile", flag, strings.TrimSpace(line)}, nil
	case r.PythonShell && isList:
		if len(items) > 1 {
			env.Notify("cmd: the shell runs only the first item of a list; add python_shell=False to pass the others as arguments")
		}
		return append([]string{r.Shell, "-c"}, texts(items)...), nil
	case r.PythonShell:
		return []string{r.Shell, "-c", line}, nil
	case isList:
		return texts(items), nil
	}
	return process.SplitWords(line)
}

// findAccount returns nil if the command is to run as the minion does.
func findAccount(user, group string) (*process.Account, error) {
	if user == "" && group == "" {
		return nil, nil
	}
	account, err := process.LookupAccount(user, group)
	switch {
	case errors.Is(err, process.ErrUnknownUser):
		return nil, fn.SaltError("User '%s' is not available", user)
	case errors.Is(err, process.ErrUnknownGroup):
		return nil, fn.SaltError("Group '%s' is not available", group)
	}
	return account, err
}

func (r request) directory(account *process.Account) (string, error) {
	if r.Cwd != "" {
		if !isUsableDirectory(r.Cwd) {
			return "", fn.SaltError("Specified cwd '%s' either not absolute or does not exist", r.Cwd)
		}
		return r.Cwd, nil
	}
	home := os.Getenv("HOME")
	if r.Runas != "" {
		home = account.Home
	} else if home == "" { // A service manager may not set it.
		if own, err := process.LookupAccount("", ""); err == nil {
			home = own.Home
		}
	}
	if !isUsableDirectory(home) {
		return "/", nil
	}
	return home, nil
}

func isUsableDirectory(path string) bool {
	_, err := os.Stat(path + "/.") // Only a directory that we may enter has this entry.
	return err == nil && filepath.IsAbs(path)
}
