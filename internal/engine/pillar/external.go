package pillar

import (
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/top"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// An external is one item of ext_pillar. Its view holds the pillar so far.
type external struct {
	name string
	read reader
}

type reader func(context.Context, *view) (*data.Map, error)

// addExternal checks the arguments of a built-in source. A custom one may be installed at any time.
func (c *Compiler) addExternal(configured config.ExtPillar, custom Custom) (err error) {
	e, args := external{name: configured.Name}, argsOf(configured.Args)
	switch e.name {
	case "nodegroups":
		e.read, err = bind(args, c.nodegroups)
		c.last = append(c.last, e)
		return err
	case "cmd_json":
		e.read, err = bind(args, c.jsonCommand)
	case "cmd_yaml", "cmd_yamlex":
		e.read, err = bind(args, c.yamlCommand)
	case "file_tree":
		e.read, err = bind(args, c.fileTree)
	case "git":
		e.read, err = c.git(configured.Args)
	default:
		e.read, c.custom = customReader(custom, e.name, args), append(c.custom, e.name)
	}
	c.externals = append(c.externals, e)
	return err
}

// argsOf follows Salt: a map gives arguments by name, a list by position, and anything else is one.
func argsOf(v data.Value) fn.Args {
	if m, ok := v.(*data.Map); ok {
		return fn.Args{Keyword: m}
	}
	if items, ok := data.Items(v); ok {
		return fn.Args{Positional: items}
	}
	return fn.Args{Positional: []data.Value{v}}
}

// bind makes a reader from arguments that fit A, which is an argument struct as in package fn.
func bind[A any](args fn.Args, build func(A) (reader, error)) (reader, error) {
	bound, err := fn.Bind[A](args)
	if err != nil {
		return nil, err
	}
	return build(bound)
}

func customReader(custom Custom, name string, args fn.Args) reader {
	return func(ctx context.Context, v *view) (*data.Map, error) {
		if custom != nil {
			if result, found, err := custom(ctx, v, name, v.pillar, args); found || err != nil {
				return result, err
			}
		}
		return nil, failure(errors.New("it is not built in, and no custom external pillar has that name; if it is in _pillar, run salt-run saltutil.sync_pillar"))
	}
}

func (e external) run(ctx context.Context, v *view) (*data.Map, error) {
	result, err := e.read(ctx, v)
	if err != nil {
		return nil, within("ext_pillar "+e.name, err)
	}
	return result, nil
}

// addExternals returns pillar with the external sources laid over it, in turn.
func (c *Compiler) addExternals(ctx context.Context, v *view, pillar *data.Map) (*data.Map, error) {
	for _, e := range c.externals {
		result, err := e.run(ctx, v.seeing(pillar))
		if err != nil {
			return nil, err
		}
		pillar = c.merger.merged(pillar, result)
	}
	return pillar, nil
}

// addNodegroups returns the finished pillar with the minion's groups. An override still wins.
func (c *Compiler) addNodegroups(ctx context.Context, v *view, pillar, override *data.Map) (*data.Map, error) {
	v = v.seeing(pillar)
	for _, e := range c.last {
		result, err := e.run(ctx, v)
		if err != nil {
			return nil, err
		}
		if key := result.Keys()[0]; !override.Has(key) {
			pillar = pillar.Copy()
			pillar.Update(result) // Not merged: the list must be what -N says, and no more.
		}
	}
	return pillar, nil
}

type nodegroupsArgs struct {
	Key string `arg:"pillar_name" default:"nodegroups"`
}

func (c *Compiler) nodegroups(a nodegroupsArgs) (reader, error) {
	return func(ctx context.Context, v *view) (*data.Map, error) {
		minion := v.minion()
		definitions, err := minion.Nodegroups(ctx)
		if err != nil {
			return nil, failure(err)
		}
		minion.Nodegroups = func(context.Context) (*data.Map, error) { return definitions, nil }
		groups := &data.List{}
		for name := range definitions.All() {
			// Any other error is a broken group, which selects no one for -N either.
			answer, err := c.matcher.Match(ctx, groupSpec(data.Str(name)), minion)
			if errors.Is(err, top.ErrUnknown) {
				return nil, groupFailure(data.Str(name), err)
			} else if answer.Selected {
				groups.Items = append(groups.Items, name)
			}
		}
		return data.MapOf(a.Key, groups), nil
	}, nil
}

func groupSpec(name string) target.Spec { return target.Spec{Type: "nodegroup", Expr: name} }

func groupFailure(name string, cause error) error {
	return within("nodegroup '"+name+"'", failure(cause))
}
