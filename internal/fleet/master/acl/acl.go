// Package acl reads Salt's access rules, and decides on them. What it cannot tell, it denies.
package acl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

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
	scope    string         // what follows the @ of a rule for the master's functions; empty for minions'
	minions  string         // a compound target; empty for all
	parsed   *target.Target // nil if it names a nodegroup, which may change
	function *regex.Regexp
	args     []*regex.Regexp // by position; nil for any value
	kwargs   map[string]*regex.Regexp
}

// Parse reads a list of rules. Each is a regex of functions, or a map from a target to a list of
// those. Within such a list, a function may have conditions: {regex: {args: [...], kwargs: {...}}}.
// In place of a target, or alone, @runner, @wheel or @MODULE stands for functions of the master.
func Parse(list data.Value) (rules Rules, err error) {
	items, ok := data.Items(list)
	if !ok {
		return nil, fmt.Errorf("got %s, want a list of rules", data.TypeName(list))
	}
	for _, item := range items {
		targets, ok := item.(*data.Map)
		if text, _ := item.(string); strings.HasPrefix(text, "@") {
			targets = data.MapOf(text, ".*")
		} else if !ok {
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

// parseSubject reads what a rule's functions are allowed on.
func parseSubject(text string) (subject rule, err error) {
	if scope, onMaster := strings.CutPrefix(text, "@"); onMaster {
		if scope == "" || strings.Trim(scope, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") != "" {
			return subject, fmt.Errorf("got %q, want @runner, @wheel, or @ and the name of a module", text)
		}
		return rule{scope: scope}, nil
	}
	if subject.minions = text; text == "" {
		return subject, nil
	}
	parsed, err := target.Parse(target.Spec{Type: "compound", Expr: text}, nil)
	if fault, ok := errors.AsType[*target.SyntaxError](err); err == nil {
		subject.parsed = parsed
	} else if !ok || fault.UndefinedGroup == "" {
		return subject, fmt.Errorf("target %q: %w", text, err)
	}
	return subject, nil
}

func parseFunctions(rules Rules, on string, functions data.Value) (Rules, error) {
	subject, err := parseSubject(on)
	if err != nil {
		return nil, err
	}
	for _, item := range oneOrMany(functions) {
		conditional, ok := item.(*data.Map)
		if text, isText := item.(string); strings.HasPrefix(text, "@") {
			return nil, fmt.Errorf("%s is inside the rule for %q; it must be a rule of its own", text, on)
		} else if isText {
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
				r.scope, r.minions, r.parsed = subject.scope, subject.minions, subject.parsed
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
		if _, isMap := pattern.(*data.Map); isMap {
			err = errors.Join(err, errors.New("got a map, want a regex"))
		} else if _, isList := data.Items(pattern); isList { // Its text would be read as a set of characters.
			err = errors.Join(err, errors.New("got a list, want a regex"))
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

// Unconditional reports whether a rule allows a call that has no minions, such as a runner's.
func (rules Rules) Unconditional() bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r.minions == "" })
}

func (rules Rules) where(keep func(rule) bool) Rules {
	return slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return !keep(r) })
}
