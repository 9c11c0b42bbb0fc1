// Package sysctl is Salt's sysctl module, for the kernel's parameters.
package sysctl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "sysctl.get", "Return a kernel parameter, as text.", get)
	fn.Add(r, "sysctl.show", "Return all kernel parameters, or those that a file sets.", show)
	fn.Add(r, "sysctl.assign", "Set a kernel parameter until the next boot.", assign)
	fn.Add(r, "sysctl.persist", "Set a kernel parameter, now and in a file.", persist)
	fn.Add(r, "sysctl.default_config", "Return the file that sysctl.persist writes to.", defaultConfig)
}

type getArgs struct {
	Name string `arg:"name,required" doc:"the parameter, such as vm.swappiness"`
}

// get returns the program's complaint about an unknown name, since templates look for it.
func get(ctx context.Context, _ fn.Env, a getArgs) (data.Value, error) {
	if strings.Contains(a.Name, "=") {
		return nil, fmt.Errorf("name %q must not hold a =, which would set the parameter", a.Name)
	}
	if err := hosttool.CheckOperand("name", a.Name); err != nil {
		return nil, err
	}
	out, err := hosttool.Run(ctx, "sysctl", "-n", a.Name)
	return fn.Result{Value: out.Stdout + out.Stderr, Retcode: out.Code}, err
}

type showArgs struct {
	ConfigFile data.Value `arg:"config_file" default:"false" doc:"read this file, such as /etc/sysctl.conf, and not the kernel"`
}

func show(ctx context.Context, _ fn.Env, a showArgs) (data.Value, error) {
	if !data.Truthy(a.ConfigFile) {
		output, err := hosttool.Read(ctx, "sysctl", "-a")
		return parse(output), err
	}
	content, err := os.ReadFile(data.Str(a.ConfigFile))
	if errors.Is(err, fs.ErrNotExist) {
		return &data.List{}, nil // Not a map, in Salt.
	}
	return parse(string(content)), err
}

func parse(text string) *data.Map {
	parameters := &data.Map{}
	for line := range strings.Lines(text) {
		if name, value, found := parseLine(line); found {
			parameters.Set(name, value)
		}
	}
	return parameters
}

func parseLine(line string) (name, value string, found bool) {
	line = strings.TrimSpace(line)
	name, value, found = strings.Cut(line, "=")
	return strings.TrimSpace(name), strings.TrimSpace(value), found && line[0] != '#' && line[0] != ';'
}

type assignArgs struct {
	getArgs
	Value string `arg:"value,required" doc:"its value"`
}

func assign(_ context.Context, _ fn.Env, a assignArgs) (data.Value, error) {
	s, err := NewSetting(a.Name, a.Value)
	if err != nil {
		return nil, err
	}
	return data.MapOf(s.name, s.value), s.assign()
}

type persistArgs struct {
	assignArgs
	Config string `arg:"config" doc:"the file; by default that of sysctl.default_config"`
}

func persist(ctx context.Context, env fn.Env, a persistArgs) (data.Value, error) {
	s, err := NewSetting(a.Name, a.Value)
	if err != nil {
		return nil, err
	}
	config := cmp.Or(a.Config, DefaultConfig(env))
	if saved, err := s.SavedIn(config); err != nil || (saved && s.Active()) {
		return "Already set", err
	}
	return "Updated", s.Persist(ctx, config)
}

func defaultConfig(_ context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	return DefaultConfig(env), nil
}
