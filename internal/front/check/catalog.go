package check

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/builtin"
	"github.com/brine-fleet/brine/internal/engine/beacon"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/fleet/master/reactor"
)

// The kinds of function, which are also kinds of finding.
const (
	executionKind = "function"
	stateKind     = "state"
	runnerKind    = "runner"
	wheelKind     = "wheel"
	beaconKind    = "beacon"
)

// A catalog answers whether a name is Brine's, or the tree's own. Once the extensions are
// known, it is safe for concurrent use.
type catalog struct {
	states   *state.Registry
	builtin  map[string]*fn.Registry // by kind
	custom   map[customKey][]*unit
	verdicts sync.Map // by verdictKey; a *Finding, which may be nil
}

// A customKey is a module in a folder of extensions, such as "modules".
type customKey struct{ folder, module string }

type verdictKey struct{ kind, name, argument string }

func newCatalog() *catalog {
	states, parts := builtin.States(), builtin.Master()
	return &catalog{states: states, custom: map[customKey][]*unit{}, builtin: map[string]*fn.Registry{
		executionKind: parts.Modules, stateKind: states.Functions(), runnerKind: parts.Runners, wheelKind: parts.Wheel,
	}}
}

func folderOf(kind string) string {
	return map[string]string{executionKind: "modules", stateKind: "states", runnerKind: "runners"}[kind]
}

// owner returns the extension that defines a function, or nil.
func (c *catalog) owner(kind, name string) *unit {
	module, function, _ := strings.Cut(name, ".")
	for _, u := range c.custom[customKey{folderOf(kind), module}] {
		// An executable tells its functions only when it is run.
		if (u.functions == nil && !c.has(kind, name)) || u.functions[function] {
			return u
		}
	}
	return nil
}

func (c *catalog) has(kind, name string) bool {
	return c.builtin[kind].Provides(context.Background(), nil, name)
}

func (c *catalog) hasModule(kind, module string) bool {
	return len(c.custom[customKey{folderOf(kind), module}]) > 0 || c.has(kind, module)
}

// own returns the built-in function that a name leads to, or nil.
func (c *catalog) own(kind, name string) *fn.Function {
	if !strings.Contains(name, ".") || !c.has(kind, name) || c.owner(kind, name) != nil {
		return nil
	}
	f, _ := c.builtin[kind].Find(name)
	return f
}

// remembered returns a copy of what judge says, which it asks once.
func (c *catalog) remembered(key verdictKey, judge func() *Finding) *Finding {
	known, found := c.verdicts.Load(key)
	if !found {
		known = judge()
		c.verdicts.Store(key, known)
	}
	if f := known.(*Finding); f != nil {
		return new(*f)
	}
	return nil
}

// function returns what is wrong with a name, or nil.
func (c *catalog) function(kind, name string) *Finding {
	return c.remembered(verdictKey{kind, name, ""}, func() *Finding {
		if kind == beaconKind {
			if slices.Contains(beacon.Kinds(), name) {
				return nil
			}
			return lacks(kind, name, "Brine has no beacon %s; it has %s", name, strings.Join(beacon.Kinds(), ", "))
		}
		if c.has(kind, name) || c.owner(kind, name) != nil {
			return nil
		}
		noun := map[string]string{executionKind: "function", stateKind: "state function", runnerKind: "runner", wheelKind: "wheel function"}[kind]
		module, _, _ := strings.Cut(name, ".")
		if !c.hasModule(kind, module) {
			return lacks(kind, name, "Brine has no %s %s, nor any of the module %s", noun, name, module)
		}
		return lacks(kind, name, "Brine has no %s %s", noun, name)
	})
}

// stateArgument returns what is wrong with giving an argument to a state function, or nil.
func (c *catalog) stateArgument(function, argument string) *Finding {
	return c.remembered(verdictKey{stateKind, function, argument}, func() *Finding {
		f := c.own(stateKind, function)
		if f == nil {
			return nil
		}
		switch warning, err := c.states.CheckArgument(f, argument); {
		case err != nil:
			return lacks("argument", function+" "+argument, "%v", err)
		case warning != "":
			return lacks("argument", function+" "+argument, "%s", strings.NewReplacer("and was ignored", "and is ignored", ", and was given to the template", "").Replace(warning)).as(Warning)
		}
		return nil
	})
}

// callArguments returns what is wrong with the shape of a call.
func (c *catalog) callArguments(kind, name string, positional int, keywords []string) (found []*Finding) {
	f := c.own(kind, name)
	if f == nil {
		return nil
	}
	rest, keyword := f.Variadic()
	byPosition := slices.DeleteFunc(slices.Clone(f.Params()), func(p fn.Param) bool { return p.KeywordOnly })
	if rest.Name == "" && positional > len(byPosition) {
		found = append(found, lacks("argument", name, "%s takes %d by position in Brine, and is given %d", name, len(byPosition), positional))
	}
	for _, key := range keywords {
		if keyword.Name == "" && !f.Takes(key) {
			found = append(found, lacks("argument", name+" "+key, "Brine does not have the argument '%s' of %s", key, name))
		}
	}
	return found
}

// namedBy returns the kind of thing that a state's name is, if it is one, and where that runs.
// No scope means that of the state itself.
func namedBy(function string) (kind string, scope Scope) {
	switch function {
	case "module.run", "module.wait", "module.watch":
		return executionKind, ""
	case "salt.function":
		return executionKind, Minion
	case "salt.runner":
		return runnerKind, Master
	case "salt.wheel":
		return wheelKind, Master
	case "beacon.present":
		return beaconKind, Minion
	}
	return "", ""
}

// reactionOf reads a declaration such as local.state.apply. The kind is empty for any other.
func reactionOf(declared string) (kind, function string, scope Scope) {
	client, function, _ := strings.Cut(declared, ".")
	if strings.Contains(function, ".") {
		switch client {
		case reactor.Local, "cmd", "caller":
			return executionKind, function, Minion
		case reactor.Runner:
			return runnerKind, function, Master
		case reactor.Wheel:
			return wheelKind, function, Master
		}
	}
	return "", "", ""
}
