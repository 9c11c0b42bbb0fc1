package acl

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// contents are what a call does beyond what its name says.
type contents struct {
	calls      []Call
	everywhere bool // they are not made on the call's own minions
	anything   bool // the arguments are code, or name calls in a way that cannot be followed here
}

var anything = contents{anything: true}

// contentsOf is the one list of the functions that run what their arguments say.
func contentsOf(c Call) contents {
	switch c.Client + ":" + c.Function {
	case ":state.single", ":state.low", ":state.high", ":state.template", ":state.template_str", ":slsutil.renderer", ":module.run",
		"runner:state.orchestrate_single", "runner:state.orchestrate_high", "runner:state.orch_single", "runner:state.orch_high":
		return anything
	case "runner:audit.export", "runner:roster.export", "runner:state.event", "runner:reactor.test":
		return anything // They show all there is of every minion or job.
	case ":test.cross_test":
		return naming("", c.arg(0, "func"), c.arg(1, "args"), nil)
	case ":test.try":
		return naming("", c.arg(0, "module"), nil, c.without("module", "return_try_exception"))
	case ":mine.send":
		function, _ := c.arg(-1, "mine_function").(string)
		if function == "" {
			function, _ = c.arg(0, "name").(string)
		}
		return naming("", function, c.after(1), c.without("name", "mine_function", "allow_tgt", "allow_tgt_type"))
	case ":mine.update":
		return contents{anything: c.unread || data.Truthy(c.arg(1, "mine_functions"))}
	case ":schedule.add", ":schedule.modify":
		return scheduled(c)
	case ":publish.publish", ":publish.full_data":
		return published("", c.arg(1, "fun"), c.arg(2, "arg"))
	case ":publish.runner":
		return published(Runner, c.arg(0, "fun"), c.arg(1, "arg"))
	case ":saltutil.runner":
		return onMaster(Runner, c)
	case ":saltutil.wheel":
		return onMaster(Wheel, c)
	case "runner:salt.cmd":
		inside := naming("", c.arg(0, "fun"), c.after(1), c.without("fun"))
		inside.anything = true // The master's own host is no minion that a rule could name.
		return inside
	case "runner:event.send":
		return anything // It speaks for the master, and reactions run with every right.
	case "runner:pillar.show_pillar", "runner:pillar.show_top": // Its grains may be made up, so the id limits nothing.
		return naming("", "pillar.items", nil, nil).elsewhere()
	case "runner:manage.down":
		if remove := c.arg(0, "removekeys"); c.unread || (remove != nil && remove != false) {
			return naming(Wheel, "key.delete", nil, nil)
		}
	}
	return contents{anything: strings.HasPrefix(c.Function, "state.") && hasSlot(c)}
}

// isOpenEnded reports whether an argument that a rule does not mention could make a call run something else,
// as shell and env do for cmd.run, and onlyif for state.single.
func isOpenEnded(c Call) bool {
	inside := contentsOf(c)
	module, _, _ := strings.Cut(c.Function, ".")
	return inside.anything || len(inside.calls) > 0 || module == "cmd" || module == "state"
}

// hasSlot reports whether a call holds text that a state would take for a call of a function.
func hasSlot(c Call) bool {
	isSlot := func(v data.Value) bool { return strings.Contains(data.Repr(v), "__slot__") }
	return slices.ContainsFunc(c.Args.Positional, isSlot) || (c.Args.Keyword.Len() > 0 && isSlot(c.Args.Keyword))
}

func (c Call) arg(position int, name string) data.Value {
	if position >= 0 && position < len(c.Args.Positional) {
		return c.Args.Positional[position]
	}
	return c.Args.Keyword.Value(name)
}

func (c Call) after(count int) data.Value {
	return &data.List{Items: c.Args.Positional[min(count, len(c.Args.Positional)):]}
}

func (c Call) without(names ...string) *data.Map {
	rest := c.Args.Keyword.Copy()
	for _, name := range names {
		rest.Delete(name)
	}
	return rest
}

// naming returns one call. What has not the plain form of one may be anything.
func naming(client string, function, positional, keyword data.Value) contents {
	name, isText := function.(string)
	items, isList := data.Items(positional)
	pairs, isMap := keyword.(*data.Map)
	if !isText || (!isList && positional != nil) || (!isMap && keyword != nil) {
		return anything
	}
	return contents{calls: []Call{{Client: client, Function: name, Args: fn.Args{Positional: items, Keyword: pairs}}}}
}

func (c contents) elsewhere() contents {
	c.everywhere = true
	return c
}

// unread marks a call whose arguments the wrapper parses in its own way, so that no condition can be checked on them.
func unread(inside contents, given bool) contents {
	if len(inside.calls) > 0 {
		inside.calls[0].unread = given
	}
	return inside.elsewhere()
}

func published(client string, function, arguments data.Value) contents {
	return unread(naming(client, function, nil, nil), arguments != nil)
}

func onMaster(client string, c Call) contents {
	return unread(naming(client, c.arg(0, "name"), nil, nil), len(c.Args.Positional)+c.Args.Keyword.Len() > 1)
}

// scheduled returns the call of a scheduled job. A change of part of one could be made to any.
func scheduled(c Call) contents {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return c.Args.Keyword.Has(key) })
	}
	switch {
	case c.unread, has("func", "fun", "args", "kwargs"):
		return anything
	case !has("function", "job_args", "job_kwargs"):
		return contents{}
	case c.Function == "schedule.modify" && (!has("function") || !has("job_args") || !has("job_kwargs")):
		return anything
	}
	return naming("", c.arg(-1, "function"), c.arg(-1, "job_args"), c.arg(-1, "job_kwargs"))
}
