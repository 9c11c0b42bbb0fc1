// Package acl reads Salt's access rules, and decides on them. What it cannot tell, it denies.
package acl

import (
	"errors"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/regex"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// A Table gives rules to the minions whose ids fit a regex, as peer, peer_run and mine_get do.
type Table []row

type row struct {
	who   *regex.Regexp
	rules Rules
}

// ParseTable reads a map from regexes of ids to lists of rules. With an error it returns the key at fault.
func ParseTable(settings *data.Map) (table Table, key string, err error) {
	for who, list := range settings.All() {
		key = data.Str(who)
		var r row
		if r.who, err = regex.Compile(key, 0); err == nil {
			r.rules, err = Parse(list)
		}
		if err != nil {
			return nil, key, err
		}
		table = append(table, r)
	}
	return table, "", nil
}

// For returns a minion's rules. As in Salt, a regex need only fit the start of the id.
func (t Table) For(id string) (rules Rules) {
	for _, r := range t {
		if fits, _ := r.who.Matches(id); fits {
			rules = append(rules, r.rules...)
		}
	}
	return rules
}

// Rules allow whatever any one of them allows.
type Rules []rule

type rule struct {
	minions  string // a compound target; empty for all
	function *regex.Regexp
	args     []*regex.Regexp // by position; nil for any value
	kwargs   map[string]*regex.Regexp
}

// Parse reads a list of rules. Each is a regex of functions, or a map from a target to a list of
// those. Within such a list, a function may have conditions: {regex: {args: [...], kwargs: {...}}}.
func Parse(list data.Value) (rules Rules, err error) {
	items, ok := data.Items(list)
	if !ok {
		return nil, fmt.Errorf("got %s, want a list of rules", data.TypeName(list))
	}
	for _, item := range items {
		targets, ok := item.(*data.Map)
		if !ok {
			targets = data.MapOf("", item)
		}
		for minions, functions := range targets.All() {
			if ok && minions == "" {
				return nil, errors.New("a rule's target is empty")
			}
			if rules, err = parseFunctions(rules, data.Str(minions), functions); err != nil {
				return nil, err
			}
		}
	}
	return rules, nil
}

func oneOrMany(v data.Value) []data.Value {
	if items, ok := data.Items(v); ok {
		return items
	}
	return []data.Value{v}
}

func parseFunctions(rules Rules, minions string, functions data.Value) (Rules, error) {
	if minions != "" {
		_, err := target.Parse(target.Spec{Type: "compound", Expr: minions}, nil)
		if fault, ok := errors.AsType[*target.SyntaxError](err); err != nil && (!ok || fault.UndefinedGroup == "") {
			return nil, fmt.Errorf("target %q: %w", minions, err)
		}
	}
	for _, item := range oneOrMany(functions) {
		conditional, ok := item.(*data.Map)
		if _, isText := item.(string); isText {
			conditional = data.MapOf(item, &data.Map{})
		} else if !ok {
			return nil, fmt.Errorf("got %s, want a regex of functions", data.TypeName(item))
		}
		for function, conditions := range conditional.All() {
			for _, condition := range oneOrMany(conditions) {
				r, err := parseRule(data.Str(function), condition)
				if err != nil {
					return nil, fmt.Errorf("rule %q: %w", data.Str(function), err)
				}
				r.minions = minions
				rules = append(rules, r)
			}
		}
	}
	return rules, nil
}

func parseRule(function string, condition data.Value) (r rule, err error) {
	compile := func(pattern data.Value) *regex.Regexp {
		if pattern == nil {
			return nil
		}
		re, failure := regex.Compile(data.Str(pattern), 0)
		err = errors.Join(err, failure)
		return re
	}
	conditions, ok := condition.(*data.Map)
	if !ok {
		return r, fmt.Errorf("got %s, want a map with args or kwargs", data.TypeName(condition))
	}
	r.function, r.kwargs = compile(function), map[string]*regex.Regexp{}
	for key, value := range conditions.All() {
		args, isList := data.Items(value)
		kwargs, isMap := value.(*data.Map)
		if (key != "args" || !isList) && (key != "kwargs" || !isMap) {
			return r, fmt.Errorf("%q is not a condition: want a list under args, or a map under kwargs", data.Str(key))
		}
		for _, pattern := range args {
			r.args = append(r.args, compile(pattern))
		}
		for name, pattern := range kwargs.All() {
			r.kwargs[data.Str(name)] = compile(pattern)
		}
	}
	return r, err
}

// fits needs the whole text to fit: a rule for test.ping must not allow test.ping_and_more.
func fits(re *regex.Regexp, v data.Value) bool {
	if re == nil {
		return true
	}
	found, _ := re.FullMatch(data.Str(v))
	return found != nil
}

// For returns the rules that allow a call, on some minions at least.
func (rules Rules) For(function string, args fn.Args) Rules {
	return slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return !r.allows(function, args) })
}

func (r rule) allows(function string, args fn.Args) bool {
	if !fits(r.function, function) || len(args.Positional) < len(r.args) {
		return false
	}
	for i, re := range r.args {
		if !fits(re, args.Positional[i]) {
			return false
		}
	}
	for name, re := range r.kwargs {
		if value, given := args.Keyword.GetText(name); !given || !fits(re, value) {
			return false
		}
	}
	return true
}

// Unconditional reports whether a rule allows a call that has no minions, such as a runner's.
func (rules Rules) Unconditional() bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r.minions == "" })
}

// Cover reports whether, for each of the minions, some rule's target is a plain yes.
func (rules Rules) Cover(minions []target.Facts, nodegroups *data.Map) bool {
	if rules.Unconditional() {
		return true
	}
	left := slices.Clone(minions)
	for _, r := range rules {
		if parsed, err := target.Parse(target.Spec{Type: "compound", Expr: r.minions}, nodegroups); err == nil {
			left = slices.DeleteFunc(left, func(f target.Facts) bool { return parsed.Match(f) == target.Yes })
		}
	}
	return len(left) == 0
}
