package kmod

import (
	"context"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "kmod.available", "List the modules that the running kernel has.", listAvailable)
	fn.Add(r, "kmod.check_available", "Report whether the running kernel has a module.", checkAvailable)
	fn.Add(r, "kmod.lsmod", "Describe the loaded modules.", lsmod)
	fn.Add(r, "kmod.mod_list", "List the loaded modules, or those that load at boot.", modList)
	fn.Add(r, "kmod.is_loaded", "Report whether a module is loaded.", isLoaded)
	fn.Add(r, "kmod.load", "Load a module, and list those that this changed.", load)
	fn.Add(r, "kmod.remove", "Unload a module, and list those that this changed.", remove)
}

func list(names []string, err error) (data.Value, error) { return data.ListOf(names...), err }

type modArg struct {
	Mod string `arg:"mod,required" doc:"the module"`
}

func (a modArg) among(names []string, err error) (data.Value, error) {
	return slices.Contains(names, Canonical(a.Mod)), err
}

func listAvailable(_ context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	return list(available(env))
}

func checkAvailable(_ context.Context, env fn.Env, a modArg) (data.Value, error) {
	return a.among(available(env))
}

func isLoaded(_ context.Context, _ fn.Env, a modArg) (data.Value, error) { return a.among(Loaded()) }

func lsmod(context.Context, fn.Env, struct{}) (data.Value, error) {
	rows, err := table()
	modules := &data.List{}
	for _, row := range rows {
		users := slices.DeleteFunc(strings.Split(row[3], ","), func(user string) bool { return user == "" || user == "-" || user[0] == '[' })
		modules.Items = append(modules.Items, data.MapOf("size", row[1], "module", row[0], "depcount", row[2], "deps", data.ListOf(users...)))
	}
	return modules, err
}

type listArgs struct {
	OnlyPersist bool `arg:"only_persist" doc:"list those that load at boot instead"`
}

func modList(_ context.Context, env fn.Env, a listArgs) (data.Value, error) {
	if a.OnlyPersist {
		return list(Persistent(env))
	}
	return list(Loaded())
}

type loadArgs struct {
	Mod     string `arg:"mod,required" doc:"the module, and after spaces any parameters"`
	Persist bool   `arg:"persist" doc:"load it at boot too"`
}

func load(ctx context.Context, env fn.Env, a loadArgs) (data.Value, error) {
	name, parameters, _ := strings.Cut(strings.TrimSpace(a.Mod), " ")
	return list(Load(ctx, env, name, a.Persist, strings.Fields(parameters)...))
}

type removeArgs struct {
	modArg
	Persist bool `arg:"persist" doc:"no longer load it at boot"`
	Comment bool `arg:"comment" default:"true" doc:"with persist: comment out its line instead of deleting it"`
}

func remove(ctx context.Context, env fn.Env, a removeArgs) (data.Value, error) {
	return list(Remove(ctx, env, a.Mod, a.Persist, a.Comment))
}
