// Package kmod is Salt's kmod module, for the kernel's modules.
package kmod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Canonical returns a module's name as the kernel spells it. To modprobe, a dash is an underscore.
func Canonical(name string) string { return strings.ReplaceAll(name, "-", "_") }

// CheckName refuses an option, a path, and whatever would be more than one word in a file.
func CheckName(name string) error {
	if name == "" || strings.ContainsAny(name, "/#; \t\r\n\x00") {
		return fmt.Errorf("module %q: want one name", name)
	}
	return hosttool.CheckOperand("module", name)
}

// table returns the fields of each loaded module: its name, size, count of users and those users.
// A kernel that cannot load modules has no such file.
func table() (rows [][]string, err error) {
	text, err := textfile.Text("/proc/modules")
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) >= 4 {
			rows = append(rows, fields)
		}
	}
	return rows, err
}

// Loaded returns the names of the loaded modules, sorted.
func Loaded() (names []string, err error) {
	rows, err := table()
	for _, row := range rows {
		names = append(names, row[0])
	}
	slices.Sort(names)
	return names, err
}

func moduleDir(env fn.Env) string {
	return filepath.Join("/lib/modules", data.Str(env.Grains().Value("kernelrelease")))
}

// listed returns the modules that one of depmod's files names by their paths.
func listed(env fn.Env, file string) (names []string, err error) {
	text, err := textfile.Text(filepath.Join(moduleDir(env), file))
	for line := range strings.Lines(text) {
		if path, _, found := strings.Cut(line, ".ko"); found {
			names = append(names, Canonical(filepath.Base(path)))
		}
	}
	return names, err
}

// BuiltIn returns the modules that are part of the running kernel.
func BuiltIn(env fn.Env) ([]string, error) { return listed(env, "modules.builtin") }

// available returns the modules that modprobe can find, sorted.
func available(env fn.Env) ([]string, error) {
	builtIn, builtInErr := BuiltIn(env)
	loadable, err := listed(env, "modules.dep")
	return slices.Sorted(slices.Values(append(builtIn, loadable...))), cmp.Or(builtInErr, err)
}

const plainBootFile = "/etc/modules"

func bootFile(env fn.Env) string {
	if env.Grains().Has("systemd") {
		return "/etc/modules-load.d/salt_managed.conf"
	}
	return plainBootFile
}

// moduleOn returns the module that a line of the boot file loads, or "".
func moduleOn(line string) string {
	if fields := strings.Fields(line); len(fields) > 0 && !strings.ContainsAny(fields[0][:1], "#;") {
		return Canonical(fields[0])
	}
	return ""
}

// Persistent returns the modules that the boot file loads, sorted.
func Persistent(env fn.Env) (names []string, err error) {
	text, err := textfile.Text(bootFile(env))
	for line := range strings.Lines(text) {
		if name := moduleOn(line); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// run returns the modules that a program loaded or unloaded.
func run(ctx context.Context, program string, args ...string) (changed []string, err error) {
	before, err := Loaded()
	if err != nil {
		return nil, err
	}
	if _, err := hosttool.Do(ctx, program, args...); err != nil {
		return nil, err
	}
	after, err := Loaded()
	return slices.DeleteFunc(slices.Concat(before, after), func(name string) bool {
		return slices.Contains(before, name) && slices.Contains(after, name)
	}), err
}

// Load loads a module, and with persist has it loaded at boot. It returns the modules that this changed.
func Load(ctx context.Context, env fn.Env, name string, persist bool, parameters ...string) ([]string, error) {
	err := cmp.Or(CheckName(name), hosttool.CheckOperand("parameter", parameters...))
	if persist && len(parameters) > 0 && bootFile(env) != plainBootFile {
		err = cmp.Or(err, errors.New("systemd's list of modules cannot hold parameters; put them in /etc/modprobe.d"))
	}
	if err != nil {
		return nil, err
	}
	words := append([]string{name}, parameters...)
	changed, err := run(ctx, "modprobe", words...)
	if err != nil || !persist {
		return changed, err
	}
	return editBootFile(ctx, env, name, changed, func(text string) string {
		lines, entry := slices.Collect(strings.Lines(text)), strings.Join(words, " ")
		if slices.ContainsFunc(lines, func(line string) bool { return moduleOn(line) == Canonical(name) }) {
			return text
		}
		if i := slices.IndexFunc(lines, func(line string) bool { return strings.Trim(line, "# \t\r\n") == entry }); i >= 0 {
			lines[i] = entry + "\n"
			return strings.Join(lines, "")
		}
		return textfile.AddLine(text, entry)
	})
}

// Remove unloads a module, and with persist comments out or deletes its line. It returns the modules that this changed.
func Remove(ctx context.Context, env fn.Env, name string, persist, comment bool) (changed []string, err error) {
	loaded, err := Loaded()
	if err = cmp.Or(err, CheckName(name)); err == nil && slices.Contains(loaded, Canonical(name)) {
		changed, err = run(ctx, "rmmod", name)
	}
	if err != nil || !persist {
		return changed, err
	}
	return editBootFile(ctx, env, name, changed, func(text string) string {
		return textfile.MapLines(text, func(line string) string {
			switch {
			case moduleOn(line) != Canonical(name):
				return line
			case comment:
				return "#" + line
			}
			return ""
		})
	})
}

// editBootFile adds name to changed if the file changes.
func editBootFile(ctx context.Context, env fn.Env, name string, changed []string, change func(string) string) ([]string, error) {
	edited := false
	err := textfile.Edit(ctx, bootFile(env), func(text string) string {
		result := change(text)
		edited = result != text
		return result
	})
	if edited && err == nil {
		changed = append(changed, Canonical(name))
	}
	slices.Sort(changed)
	return slices.Compact(changed), err
}
