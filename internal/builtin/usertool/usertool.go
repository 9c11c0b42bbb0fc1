// Package usertool runs programs such as git and pip, which depend on a user's own settings and may take long.
package usertool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/cmd"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Tool is a program, and the user that runs it.
type Tool struct {
	Program []string // its path, and any arguments that always come first
	Dir     string   // by default the user's home
	Env     []string // as NAME=value; the last one wins

	user    string
	account *process.Account
}

// For returns a Tool that lacks only its Program. It has the login environment of user, which is
// where version managers put themselves. Without a user, it is a state's runas or the minion's own.
func For(ctx context.Context, user string) (t Tool, err error) {
	t.user = cmp.Or(user, process.UserOf(ctx))
	t.account, err = process.LookupAccount(t.user, "")
	switch {
	case t.user == "" && err != nil: // A container's user need not be in /etc/passwd.
		t.account, err = &process.Account{Home: "/"}, nil
	case err != nil:
		return t, err
	case t.user != "":
		t.Env, err = cmd.LoginVariables(ctx, t.user)
	case os.Getenv("HOME") == "": // A service manager may not set it.
		t.Env = []string{"HOME=" + t.account.Home}
	}
	return t, err
}

// AsUser reports whether a user was named.
func (t Tool) AsUser() bool { return t.user != "" }

// Home returns the user's home.
func (t Tool) Home() string {
	if t.user == "" {
		return cmp.Or(os.Getenv("HOME"), t.account.Home)
	}
	return t.account.Home
}

// Getenv returns a variable as the program will see it.
func (t Tool) Getenv(name string) string {
	for _, pair := range slices.Backward(t.Env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return os.Getenv(name)
}

// With returns t with more variables.
func (t Tool) With(variables ...string) Tool {
	t.Env = slices.Concat(t.Env, variables)
	return t
}

// Using returns t with its Program, which is looked for on the user's PATH and then on the minion's.
func (t Tool) Using(name string, args ...string) (_ Tool, err error) {
	path := name
	if !filepath.IsAbs(name) {
		dirs := slices.DeleteFunc(filepath.SplitList(t.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
		var found bool
		if path, found = process.Find(name, dirs); !found {
			path, err = hosttool.Find(name)
		}
	} else if !process.IsExecutable(name) {
		err = fmt.Errorf("%s: %w", name, hosttool.ErrNotInstalled)
	}
	t.Program = append([]string{path}, args...)
	return t, err
}

// Run runs the program without a time limit. An exit status other than 0 is not an error.
func (t Tool) Run(ctx context.Context, args ...string) (hosttool.Output, error) {
	dir := cmp.Or(t.Dir, t.Home())
	if _, err := os.Stat(dir + "/."); err != nil {
		if t.Dir != "" {
			return hosttool.Output{}, fmt.Errorf("working directory %s: %w", dir, errors.Unwrap(err))
		}
		dir = "/"
	}
	return hosttool.Command{
		Name: t.Program[0], Args: slices.Concat(t.Program[1:], args),
		Dir: dir, Env: t.Env, User: t.user, Timeout: -1,
	}.Run(ctx)
}

// Do is Run for a program that must succeed. It returns its standard output.
func (t Tool) Do(ctx context.Context, args ...string) (string, error) {
	out, err := t.Run(ctx, args...)
	if err == nil {
		err = Failure(filepath.Base(t.Program[0]), out)
	}
	return out.Stdout, err
}

// Failure is Output.Failure without the credentials in URLs.
func Failure(program string, out hosttool.Output) error {
	out.Stdout, out.Stderr = Redact(out.Stdout), Redact(out.Stderr)
	return out.Failure(program)
}

// Report returns output in the form of cmd.run_all, without the pid.
func Report(out hosttool.Output) *data.Map {
	return data.MapOf("retcode", out.Code, "stdout", Redact(out.Stdout), "stderr", Redact(out.Stderr))
}

var credentials = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(https?://)[^/\s]+@`) })

// Redact hides the user and password of each HTTP URL in text.
func Redact(text string) string { return credentials().ReplaceAllString(text, "${1}<redacted>@") }

// IsSecret reports whether text holds a URL with credentials, which must stay out of an argument list.
func IsSecret(text string) bool { return credentials().MatchString(text) }

// Scratch writes files, by relative path, into a new folder that only the user can enter.
// The caller removes it.
func (t Tool) Scratch(files map[string][]byte) (dir string, err error) {
	if dir, err = os.MkdirTemp("", "brine-tool-*"); err != nil {
		return "", err
	}
	for name, content := range files {
		path := filepath.Join(dir, filepath.Clean("/"+name))
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
	}
	if t.user != "" { // The folder goes last, so that the user cannot plant a link in it meanwhile.
		var paths []string
		err = errors.Join(err, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			paths = append(paths, path)
			return err
		}))
		for _, path := range slices.Backward(paths) {
			err = errors.Join(err, os.Lchown(path, int(t.account.UID), -1))
		}
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}

// Unready turns a failure to look into a plan, if an earlier state may yet supply the user, program or
// folder that was missing. Otherwise the state fails.
func Unready(comment string, cause error) (state.Plan, error) {
	if errors.Is(cause, process.ErrUnknownUser) || errors.Is(cause, hosttool.ErrNotInstalled) || errors.Is(cause, fs.ErrNotExist) {
		return state.Blocked(nil, fmt.Sprintf("%s, if an earlier state mends this: %v", comment, cause), cause), nil
	}
	return state.Plan{}, cause
}
