package cmd

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// command works out what to start, and how.
func (r request) command(ctx context.Context, env fn.Env) (process.Command, error) {
	c := process.Command{Stdin: r.stdin(), MergeStderr: r.mergeStderr, Timeout: r.Timeout}
	grain, _ := env.Grains().Value("shell").(string)
	var err error
	if r.Shell, err = findShell(cmp.Or(r.Shell, grain, defaultShell)); err != nil {
		return c, err
	}
	if err := checkPermitted(ctx, env, r.Cmd); err != nil {
		return c, err
	}
	if c.Args, c.Verbatim, err = r.words(env); err != nil {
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

func (r request) words(env fn.Env) (words []string, verbatim bool, err error) {
	line := commandLine(r.Cmd)
	items, isList := data.Items(r.Cmd)
	switch {
	case r.Cmd == nil || strings.TrimSpace(line) == "":
		return nil, false, errors.New("the command is empty")
	case isPowerShell(r.Shell) && r.EncodedCmd:
		return inPowerShell(r.Shell, "-EncodedCommand", strings.TrimSpace(line)), false, nil
	case isPowerShell(r.Shell):
		return inPowerShell(r.Shell, "-Command", strings.TrimSpace(line)), false, nil
	case r.PythonShell:
		return r.inShell(env)
	case isList:
		return texts(items), false, nil
	}
	words, err = process.SplitLine(line)
	return words, false, err
}

func isPowerShell(shell string) bool {
	name := strings.ToLower(filepath.Base(shell))
	return strings.Contains(name, "pwsh") || strings.Contains(name, "powershell")
}

func inPowerShell(shell string, args ...string) []string {
	words := []string{shell, "-NonInteractive", "-NoProfile"}
	if hostos.Windows {
		words = append(words, "-ExecutionPolicy", "Bypass")
	}
	return append(words, args...)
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
	home := os.Getenv(hostos.HomeVariable)
	if r.Runas != "" {
		home = account.Home
	} else if home == "" { // A service manager may not set it.
		if own, err := process.LookupAccount("", ""); err == nil {
			home = own.Home
		}
	}
	if !isUsableDirectory(home) {
		return filepath.Abs("/")
	}
	return home, nil
}

func isUsableDirectory(path string) bool {
	info, err := os.Stat(path + "/.") // Only a directory that we may enter has this entry.
	return err == nil && info.IsDir() && filepath.IsAbs(path)
}
