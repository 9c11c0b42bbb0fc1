// Package mine is the mine module: results that minions leave on the master for each other.
package mine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// Register adds the mine functions.
func Register(r *fn.Registry) {
	RegisterGet(r)
	fn.Add(r, "mine.send", "Run a function, and store its result in this minion's mine.", send)
	fn.Add(r, "mine.update", "Run the mine functions, and store their results.", update)
	fn.Add(r, "mine.delete", "Remove one entry from this minion's mine.", remove)
	fn.Add(r, "mine.flush", "Empty this minion's mine.", flush)
	fn.Add(r, "mine.valid", "List the configured mine functions that exist.", valid)
}

// RegisterGet adds mine.get, which is the same on a master.
func RegisterGet(r *fn.Registry) {
	fn.Add(r, "mine.get", "Return what the minions of a target have stored under a name.", get)
}

type getArgs struct {
	Tgt           data.Value `arg:"tgt,required" doc:"the minions to read"`
	Fun           data.Value `arg:"fun,required" doc:"the entry's name; a list, or several with commas, gives a map by name"`
	TgtType       string     `arg:"tgt_type" alias:"expr_form" default:"glob" doc:"the kind of target"`
	ExcludeMinion bool       `arg:"exclude_minion" doc:"leave this minion out"`
	Strict        bool       `arg:"strict,keyword" doc:"fail if it is unknown whether some minion matches, or one that does is below a syndic"`
}

// gapsIn says which minions an answer may lack.
func gapsIn(answer fn.MineAnswer) string {
	var gaps []string
	if len(answer.Unknown) > 0 {
		gaps = append(gaps, target.UnknownNotice(answer.Unknown))
	}
	if answer.Below > 0 {
		gaps = append(gaps, fmt.Sprintf("%d matching minion(s) are below a syndic, where their mine stays, so left out", answer.Below))
	}
	return strings.Join(gaps, "; ")
}

func get(ctx context.Context, env fn.Env, a getArgs) (data.Value, error) {
	spec, err := target.SpecOf(a.Tgt, a.TgtType, "")
	if err != nil {
		return nil, err
	}
	query := fn.MineQuery{Target: spec}
	items, byName := data.Items(a.Fun)
	for _, item := range items {
		query.Names = append(query.Names, data.Str(item))
	}
	if !byName {
		query.Names = slices.Compact(strings.Split(data.Str(a.Fun), ","))
		byName = len(query.Names) > 1
	}
	answer, err := env.Fleet().MineGet(ctx, query)
	if err != nil {
		return nil, err
	}
	if gaps := gapsIn(answer); gaps != "" && a.Strict {
		return nil, errors.New("refused by strict=True: " + gaps)
	} else if gaps != "" {
		env.Notify("mine.get: " + gaps)
	}
	if answer.Notice != "" {
		env.Notify("mine.get: " + answer.Notice)
	}
	all := &data.Map{}
	for i, values := range answer.Values {
		if a.ExcludeMinion {
			values.Delete(env.Opts().Value("id"))
		}
		if !byName {
			return values, nil
		}
		if values.Len() > 0 {
			all.Set(query.Names[i], values)
		}
	}
	return all, nil
}

// A definition says how to fill one entry.
type definition struct {
	name, function string
	aliased        bool
	args           fn.Args
	allow          target.Spec
}

// define reads an entry of mine_functions: a map of keywords, or a list of arguments and such maps.
func define(name string, settings data.Value) (definition, error) {
	switch settings.(type) {
	case *data.Map, *data.List, data.Tuple:
	default:
		settings = nil // As in Salt, a scalar is no argument.
	}
	d := definition{name: name, args: fn.ListedArgs(settings)}
	err := d.takeOwnKeywords()
	return d, err
}

// takeOwnKeywords moves the keywords that are for the mine out of the function's.
func (d *definition) takeOwnKeywords() (err error) {
	take := func(key string) data.Value {
		defer d.args.Keyword.Delete(key)
		return d.args.Keyword.Value(key)
	}
	function, _ := take("mine_function").(string)
	d.function, d.aliased = cmp.Or(function, d.name), function != ""
	kind, _ := take("allow_tgt_type").(string)
	if allow := take("allow_tgt"); allow != nil {
		// An empty one would otherwise mean everyone, as a template that went wrong may make it.
		if d.allow, err = target.SpecOf(allow, kind, ""); err == nil && d.allow.Expr == "" {
			err = errors.New("allow_tgt is empty")
		}
	}
	return err
}

func (d definition) run(ctx context.Context, env fn.Env) (fn.MineEntry, error) {
	result, err := env.Functions().CallNested(ctx, env, d.function, d.args)
	return fn.MineEntry{Name: d.name, Value: result.Value, Allow: d.allow}, err
}

type sendArgs struct {
	Name    string       `arg:"name,required" doc:"the entry's name, and the function unless mine_function is given"`
	Args    []data.Value `arg:"*args" doc:"for the function"`
	Keyword *data.Map    `arg:"**kwargs" doc:"mine_function, allow_tgt and allow_tgt_type; the rest are for the function"`
}

func send(ctx context.Context, env fn.Env, a sendArgs) (data.Value, error) {
	d := definition{name: a.Name, args: fn.Args{Positional: a.Args, Keyword: a.Keyword.Copy()}}
	if err := d.takeOwnKeywords(); err != nil {
		return nil, err
	}
	entry, err := d.run(ctx, env)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", d.function, err.Error()) // Not wrapped: it is not mine.send that is unknown or misused.
	}
	return true, env.Fleet().MineChange(ctx, fn.MineChange{Set: []fn.MineEntry{entry}})
}

// configured returns mine_functions from pillar and from the configuration, which wins.
func configured(ctx context.Context, env fn.Env) *data.Map {
	pillar, err := env.Pillar(ctx)
	if err != nil {
		env.Notify("only the configuration's mine_functions are used: " + err.Error())
	}
	functions := &data.Map{}
	for _, source := range []*data.Map{pillar, env.Opts()} {
		functions.Update(asFunctions(source.Value("mine_functions")))
	}
	return functions
}

// asFunctions reads a map of definitions, or a list of names.
func asFunctions(v data.Value) *data.Map {
	if functions, ok := v.(*data.Map); ok {
		return functions
	}
	functions := &data.Map{}
	names, _ := data.Items(v)
	for _, name := range names {
		functions.Set(data.Str(name), nil)
	}
	return functions
}

type updateArgs struct {
	Clear     bool       `arg:"clear" doc:"drop every other entry, unless a function fails"`
	Functions data.Value `arg:"mine_functions" doc:"run these instead of the configured ones"`
}

// update stores the results that it gets. An entry whose function fails keeps its last value,
// so after a failure nothing is cleared.
func update(ctx context.Context, env fn.Env, a updateArgs) (data.Value, error) {
	functions := asFunctions(a.Functions)
	if functions.Len() == 0 {
		functions = configured(ctx, env)
	}
	if functions.Len() == 0 && !a.Clear {
		return nil, nil
	}
	change, result := fn.MineChange{Clear: a.Clear}, fn.Result{Value: true}
	for name, settings := range functions.All() {
		d, err := define(data.Str(name), data.Clone(settings))
		var entry fn.MineEntry
		if err == nil {
			entry, err = d.run(ctx, env)
		}
		if err != nil {
			env.Notify(fmt.Sprintf("the mine entry %s is not updated: %v", d.name, err))
			result, change.Clear = fn.Result{Value: false, Retcode: 1}, false
			continue
		}
		change.Set = append(change.Set, entry)
	}
	if a.Clear && !change.Clear {
		env.Notify("the mine is not cleared, since an entry failed")
	}
	return result, env.Fleet().MineChange(ctx, change)
}

type deleteArgs struct {
	Name string `arg:"fun,required" doc:"the entry's name"`
}

func remove(ctx context.Context, env fn.Env, a deleteArgs) (data.Value, error) {
	return true, env.Fleet().MineChange(ctx, fn.MineChange{Delete: []string{a.Name}})
}

func flush(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	return true, env.Fleet().MineChange(ctx, fn.MineChange{Clear: true})
}

func valid(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	functions := configured(ctx, env)
	if functions.Len() == 0 {
		return nil, nil
	}
	existing := &data.Map{}
	for name, settings := range functions.Clone().All() {
		d, err := define(data.Str(name), settings)
		if err == nil {
			_, err = env.Functions().Lookup(ctx, env, d.function)
		}
		switch {
		case err != nil:
			env.Notify(fmt.Sprintf("the mine entry %s is not valid: %v", d.name, err))
		case d.aliased:
			arguments := data.ListOf(d.args.Positional...)
			for key, value := range d.args.Keyword.All() {
				arguments.Items = append(arguments.Items, data.MapOf(key, value))
			}
			existing.Set(name, data.MapOf(d.function, arguments))
		default:
			existing.Set(name, settings)
		}
	}
	return existing, nil
}
