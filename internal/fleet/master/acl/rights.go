package acl

import (
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// Rights are all that one user, or one peer, may do.
type Rights struct {
	Rules      Rules
	Barred     Names // functions of minions that no rule can allow
	Signatures Signatures
}

// A Reach is the minions on which something is allowed. The zero Reach is none.
type Reach struct {
	either Rules   // any of these suffices
	each   []Reach // or else, if there are some, all of these
}

// maxNesting is how deep calls within calls are followed. Deeper ones are refused.
const maxNesting = 4

// Reach returns where all of some calls may be made. That of a runner's or the wheel's is everywhere or nowhere.
func (r *Rights) Reach(calls ...Call) (all Reach) {
	for _, c := range calls {
		all.each = append(all.each, r.reach(c, 0))
	}
	return all
}

// reach holds the rule for wrappers: one that a rule spells out is allowed by that rule, and
// any other only where what it would run is allowed too.
func (r *Rights) reach(c Call, depth int) Reach {
	if depth > maxNesting || (c.Client == "" && r.Barred.Have(c.Function)) {
		return Reach{}
	}
	rules, inside := r.Rules.allowing(c, r.Signatures), contentsOf(c)
	if len(rules) == 0 || (!inside.anything && len(inside.calls) == 0) {
		return Reach{either: rules}
	}
	reach := Reach{either: rules.where(rule.hasConditions), each: []Reach{{either: rules}}}
	var needs []Reach
	if inside.anything {
		needs = append(needs, r.Everything())
	}
	for _, inner := range inside.calls {
		if inner.Client == "" && r.Barred.Have(inner.Function) {
			return Reach{}
		}
		needs = append(needs, r.reach(inner, depth+1))
	}
	for _, need := range needs {
		if (inside.everywhere || c.Client != "") && !need.Everywhere() {
			need = Reach{}
		}
		reach.each = append(reach.each, need)
	}
	return reach
}

// everyFunction lists the ways to write that. Whether another regex means the same cannot be told.
var everyFunction = []string{".*", ".+", "^.*$", "^.*", `.*\..*`}

// Everything returns the minions on which every function is allowed, with any arguments.
func (r *Rights) Everything() Reach {
	if len(r.Barred) > 0 {
		return Reach{}
	}
	return r.Trusted()
}

// Trusted is Everything, but for the blacklist, which limits what a user runs and not what they see.
func (r *Rights) Trusted() Reach {
	return Reach{either: r.Rules.where(func(each rule) bool {
		return each.scope == "" && !each.hasConditions() && each.function != nil && slices.Contains(everyFunction, each.function.String())
	})}
}

// Anything returns the minions on which some function is allowed.
func (r *Rights) Anything() Reach {
	return Reach{either: r.Rules.where(func(each rule) bool { return each.scope == "" })}
}

// Names reports whether some rule is about a function, whatever its conditions.
func (r *Rights) Names(client, function string) bool {
	return slices.ContainsFunc(r.Rules, func(each rule) bool { return each.names(Call{Client: client, Function: function}) }) &&
		(client != "" || !r.Barred.Have(function))
}

// NamesFreely is Names for the rules that have no conditions.
func (r *Rights) NamesFreely(client, function string) bool {
	free := Rights{Rules: r.Rules.where(func(each rule) bool { return !each.hasConditions() }), Barred: r.Barred}
	return free.Names(client, function)
}

// Plain returns where a function may be called with no arguments.
func (r *Rights) Plain(client, function string) Reach {
	return r.Reach(Call{Client: client, Function: function})
}

// HasTarget reports whether a compound target is, to the letter, that of one of the rules.
func (r *Rights) HasTarget(expr string) bool {
	return expr != "" && slices.ContainsFunc(r.Rules, func(each rule) bool { return each.minions == expr })
}

// Everywhere reports whether the reach is every minion, whichever there are.
func (r Reach) Everywhere() bool {
	return slices.ContainsFunc(r.either, func(each rule) bool { return each.minions == "" || each.minions == "*" }) ||
		(len(r.each) > 0 && !slices.ContainsFunc(r.each, func(part Reach) bool { return !part.Everywhere() }))
}

// Nowhere reports whether the reach is no minion, whichever there are.
func (r Reach) Nowhere() bool {
	return len(r.either) == 0 && (len(r.each) == 0 || slices.ContainsFunc(r.each, Reach.Nowhere))
}

// On returns what tells whether a minion is within the reach. Only a plain yes from a rule's target counts.
func (r Reach) On(nodegroups *data.Map) func(target.Facts) bool {
	if r.Everywhere() {
		return func(target.Facts) bool { return true }
	}
	var targets []*target.Target
	for i, each := range r.either {
		if i > 0 && r.either[i-1].minions == each.minions {
			continue
		} else if each.parsed != nil {
			targets = append(targets, each.parsed)
		} else if parsed, err := target.Parse(target.Spec{Type: "compound", Expr: each.minions}, nodegroups); err == nil {
			targets = append(targets, parsed)
		}
	}
	parts := make([]func(target.Facts) bool, len(r.each))
	for i, part := range r.each {
		parts[i] = part.On(nodegroups)
	}
	return func(f target.Facts) bool {
		return slices.ContainsFunc(targets, func(t *target.Target) bool { return t.Match(f) == target.Yes }) ||
			(len(parts) > 0 && !slices.ContainsFunc(parts, func(has func(target.Facts) bool) bool { return !has(f) }))
	}
}
