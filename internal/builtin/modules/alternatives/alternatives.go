// Package alternatives is Salt's alternatives module, for the links that update-alternatives keeps.
package alternatives

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
)

// An Alternative is a name, such as editor, that stands for one of several paths.
type Alternative struct {
	name, dir string
	redHat    bool // whose tool of the same purpose prints other words
}

const linkDir = "/etc/alternatives"

// Find returns the alternative called name, which need not exist.
func Find(env fn.Env, name string) (Alternative, error) { return module{linkDir}.find(env, name) }

type module struct{ dir string }

func (m module) find(env fn.Env, name string) (Alternative, error) {
	if name == "" || strings.ContainsAny(name, "/\n") {
		return Alternative{}, fmt.Errorf("alternative %q: want a name, with no slash", name)
	}
	return Alternative{name, m.dir, env.Grains().Value("os_family") == "RedHat"}, hosttool.CheckOperand("name", name)
}

// Current returns the path that it stands for, or "".
func (a Alternative) Current() string {
	target, _ := os.Readlink(filepath.Join(a.dir, a.name))
	return target
}

func (a Alternative) command(args ...string) hosttool.Command {
	if a.redHat {
		return hosttool.Command{Name: "alternatives", Args: args}
	}
	return hosttool.Command{Name: "update-alternatives", Args: args}
}

// A Status is what the tool knows of an alternative. One that does not exist has no Paths.
type Status struct {
	Auto  bool
	Paths []string
}

// Status asks the tool.
func (a Alternative) Status(ctx context.Context) (Status, error) {
	out, err := a.command("--display", a.name).Run(ctx)
	return parseDisplay(out.Stdout), err
}

func parseDisplay(output string) (s Status) {
	heading, _, _ := strings.Cut(output, "\n")
	s.Auto = strings.HasSuffix(heading, " - auto mode") || strings.HasSuffix(heading, " - status is auto.")
	for line := range strings.Lines(output) {
		if i := strings.LastIndex(line, " - "); i > 0 && line[0] == '/' {
			s.Paths = append(s.Paths, line[:i])
		}
	}
	return s
}

// CheckPaths refuses what the tool would take for an option, or write as two lines of its records.
func CheckPaths(paths ...string) error {
	for _, path := range paths {
		if !filepath.IsAbs(path) || strings.Contains(path, "\n") {
			return fmt.Errorf("%q: want an absolute path", path)
		}
	}
	return nil
}

func (a Alternative) change(ctx context.Context, paths []string, args ...string) (string, error) {
	if err := CheckPaths(paths...); err != nil {
		return "", err
	}
	out, err := a.command(args...).Do(ctx)
	return out.Stdout, err
}

// Install adds a path. Like the other changes, it returns what the tool printed.
func (a Alternative) Install(ctx context.Context, link, path string, priority int) (string, error) {
	return a.change(ctx, []string{link, path}, "--install", link, a.name, path, strconv.Itoa(priority))
}

// Remove takes a path away.
func (a Alternative) Remove(ctx context.Context, path string) (string, error) {
	return a.change(ctx, []string{path}, "--remove", a.name, path)
}

// Set chooses a path, whatever its priority.
func (a Alternative) Set(ctx context.Context, path string) (string, error) {
	return a.change(ctx, []string{path}, "--set", a.name, path)
}

// Auto lets priorities choose.
func (a Alternative) Auto(ctx context.Context) (string, error) {
	return a.change(ctx, nil, "--auto", a.name)
}

// link returns the name that users run, such as /usr/bin/editor, or "".
func (a Alternative) link(ctx context.Context) (string, error) {
	if a.redHat { // Its tool does not say. The record holds the mode, and then the link.
		record, err := textfile.Text(filepath.Join("/var/lib/alternatives", a.name))
		_, rest, _ := strings.Cut(record, "\n")
		link, _, _ := strings.Cut(rest, "\n")
		return link, err
	}
	out, err := a.command("--query", a.name).Run(ctx)
	_, rest, _ := strings.Cut(out.Stdout, "\nLink: ")
	link, _, _ := strings.Cut(rest, "\n")
	return link, err
}
