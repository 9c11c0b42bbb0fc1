package file

import (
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

// Paths follow Python's os.path, which unlike Go's path cleans only when asked to.

func withoutLastSeparators(dir string) string {
	return strings.TrimRightFunc(dir, func(r rune) bool { return r == '/' || r == filepath.Separator })
}

func dirname(_ context.Context, _ fn.Env, a pathArg) (data.Value, error) {
	dir, _ := filepath.Split(a.Path)
	if trimmed := withoutLastSeparators(dir); len(trimmed) > len(filepath.VolumeName(dir)) {
		return trimmed, nil
	}
	return dir, nil
}

func basename(_ context.Context, _ fn.Env, a pathArg) (data.Value, error) {
	return lastName(a.Path), nil
}

func lastName(p string) string {
	_, name := filepath.Split(p)
	return name
}

type joinArgs struct {
	Parts []string `arg:"*args" doc:"the parts"`
}

func join(_ context.Context, _ fn.Env, a joinArgs) (data.Value, error) {
	if len(a.Parts) == 0 {
		return nil, errors.New("file.join needs at least one part")
	}
	joined := ""
	for _, part := range a.Parts {
		joined = joinTwo(joined, part)
	}
	return joined, nil
}

func joinTwo(dir, name string) string {
	switch {
	case dir == "" || filepath.IsAbs(name):
		return name
	case name != "" && os.IsPathSeparator(name[0]):
		return filepath.VolumeName(dir) + name
	case os.IsPathSeparator(dir[len(dir)-1]):
		return dir + name
	}
	return dir + string(filepath.Separator) + name
}

func normpath(_ context.Context, _ fn.Env, a pathArg) (data.Value, error) {
	if !hostos.Windows && strings.HasPrefix(a.Path, "//") && !strings.HasPrefix(a.Path, "///") { // POSIX keeps exactly two.
		return "/" + filepath.Clean(a.Path), nil
	}
	return filepath.Clean(a.Path), nil
}

func (a pathArg) expanded() string { return ExpandHome(a.Path) }

// ExpandHome returns a path with a leading ~ or ~user replaced by that home, if it is known.
func ExpandHome(name string) string {
	if !strings.HasPrefix(name, "~") {
		return name
	}
	user, _, _ := strings.Cut(filepath.ToSlash(name[1:]), "/")
	home, known := os.LookupEnv(hostos.HomeVariable)
	if user != "" || !known {
		account, err := process.LookupAccount(user, "")
		if err != nil {
			return name
		}
		home = account.Home
	}
	if expanded := strings.TrimRight(home, "/") + name[1+len(user):]; expanded != "" {
		return expanded
	}
	return "/"
}

// absolute is expanded for a function that takes no relative path.
func (a pathArg) absolute() (string, error) {
	p := a.expanded()
	if !filepath.IsAbs(p) {
		return "", fn.SaltError("File path must be absolute: %s", p)
	}
	return p, nil
}
