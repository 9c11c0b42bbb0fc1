package acl

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

// The clients whose functions run on the master. That of a minion's function is empty.
const (
	Runner = "runner"
	Wheel  = "wheel"
)

// A Call is what is to be allowed.
type Call struct {
	Client   string
	Function string
	Args     fn.Args

	unread bool // it has arguments, which are not known
}

// Signatures returns the arguments of a function, or nil if the master does not know them.
type Signatures func(client, function string) []fn.Param

// An argument is one value of a call, with every way in which a rule may refer to it.
type argument struct {
	position    int // -1 if it can be given only by name
	name, alias string
	value       data.Value
}

func (a argument) isNamed(name string) bool { return name != "" && (name == a.name || name == a.alias) }

// bind pairs a call's values with the function's arguments, as the function itself will.
func bind(args fn.Args, params []fn.Param) (bound []argument) {
	ordered := slices.DeleteFunc(slices.Clone(params), func(p fn.Param) bool { return p.KeywordOnly })
	for i, value := range args.Positional {
		a := argument{position: i, value: value}
		if i < len(ordered) {
			a.name, a.alias = ordered[i].Name, ordered[i].Alias
		}
		bound = append(bound, a)
	}
	for key, value := range args.Keyword.All() {
		name := data.Str(key)
		is := func(p fn.Param) bool { return p.Is(name) }
		a := argument{position: slices.IndexFunc(ordered, is), name: name, value: value}
		if i := slices.IndexFunc(params, is); i >= 0 {
			a.name, a.alias = params[i].Name, params[i].Alias
		}
		bound = append(bound, a)
	}
	return bound
}

// fits needs the whole text to fit: a rule for test.ping must not allow test.ping_and_more.
func fits(re *regex.Regexp, v data.Value) bool {
	if re == nil {
		return true
	}
	found, _ := re.FullMatch(data.Str(v))
	return found != nil
}

// names reports whether a rule is about a call's function.
func (r rule) names(c Call) bool {
	if c.Client == "" || r.scope == "" {
		return c.Client == r.scope && fits(r.function, c.Function)
	}
	if r.scope == c.Client || r.scope == c.Client+"s" {
		return fits(r.function, c.Function)
	}
	module, name, _ := strings.Cut(c.Function, ".")
	return r.scope == module && fits(r.function, name)
}

func (r rule) hasConditions() bool { return len(r.args)+len(r.kwargs) > 0 }

// admits reports whether each argument that a rule has a condition on is given, and fits it.
func (r rule) admits(bound []argument) bool {
	holds := func(re *regex.Regexp, about func(argument) bool) bool {
		return slices.ContainsFunc(bound, about) && !slices.ContainsFunc(bound, func(a argument) bool { return about(a) && !fits(re, a.value) })
	}
	for i, re := range r.args {
		if !holds(re, func(a argument) bool { return a.position == i }) {
			return false
		}
	}
	for name, re := range r.kwargs {
		if !holds(re, func(a argument) bool { return a.isNamed(name) }) {
			return false
		}
	}
	return true
}

// harmless arguments change when, or whether, a call does its work, and never what that is.
var harmless = []string{"test", "timeout", "queue"}

// spellsOut reports whether a rule has a condition on every argument that is given.
func (r rule) spellsOut(bound []argument) bool {
	return !slices.ContainsFunc(bound, func(a argument) bool {
		_, byName := r.kwargs[a.name]
		_, byAlias := r.kwargs[a.alias]
		return !byName && !byAlias && (a.position < 0 || a.position >= len(r.args)) && !slices.Contains(harmless, a.name)
	})
}

// allowing returns the rules that allow a call itself, on some minions at least.
func (rules Rules) allowing(c Call, signatures Signatures) (found Rules) {
	var bound []argument
	for _, r := range rules {
		if !r.names(c) {
			continue
		}
		if r.hasConditions() {
			if bound == nil && signatures != nil {
				bound = bind(c.Args, signatures(c.Client, c.Function))
			} else if bound == nil {
				bound = bind(c.Args, nil)
			}
			if !r.admits(bound) || (isOpenEnded(c) && (!r.spellsOut(bound) || hasSlot(c))) {
				continue
			}
		}
		found = append(found, r)
	}
	return found
}

// For returns the rules that allow a call, on some minions at least. It does not look inside the call, as Rights do.
func (rules Rules) For(function string, args fn.Args, signatures Signatures) Rules {
	return rules.allowing(Call{Function: function, Args: args}, signatures)
}
