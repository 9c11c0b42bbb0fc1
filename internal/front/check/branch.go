package check

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/grains"
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

// within returns the place inside one branch of an if.
func (at place) within(n *syntax.If, branch int) place {
	at.conditional = true
	at.untaken = at.untaken || never(n.Branches[branch].Test, true) ||
		slices.ContainsFunc(n.Branches[:branch], func(earlier syntax.Branch) bool { return never(earlier.Test, false) })
	return at
}

// never reports whether a test cannot have an outcome under Brine on Linux, for its system or its version.
func never(test syntax.Node, outcome bool) bool {
	switch n := test.(type) {
	case *syntax.Operation:
		if n.Op == "not" {
			return never(n.Operands[0], !outcome)
		}
		if n.Op == "and" || n.Op == "or" {
			left, right := never(n.Operands[0], outcome), never(n.Operands[1], outcome)
			return (left && right) || ((left || right) && outcome == (n.Op == "and"))
		}
	case *syntax.Compare:
		if holds, known := comparesVersion(n); known {
			return holds != outcome
		}
		if n.Ops[0] != map[bool]string{true: "==", false: "!="}[outcome] && n.Ops[0] != map[bool]string{true: "in", false: "not in"}[outcome] {
			return false
		}
		names := n.Operands[1:2]
		if list, ok := n.Operands[1].(*syntax.Collection); ok {
			names = list.Items
		}
		foreign := strings.Fields("windows macos darwin freebsd openbsd netbsd solaris sunos smartos aix")
		return len(names) > 0 && !slices.ContainsFunc(names, func(n syntax.Node) bool { return !slices.Contains(foreign, strings.ToLower(constant(n))) })
	}
	return false
}

// comparesVersion decides a test such as grains.saltversioninfo >= [2015, 8].
func comparesVersion(n *syntax.Compare) (holds, known bool) {
	object, grain := member(n.Operands[0])
	list, isList := n.Operands[1].(*syntax.Collection)
	if !isName(object, "grains") || grain != "saltversioninfo" || !isList || len(list.Items) == 0 || len(n.Ops) > 1 {
		return false, false
	}
	first, _ := list.Items[0].(*syntax.Const)
	own, _ := grains.VersionInfo().Items[0].(int)
	if first == nil || first.Value == own {
		return false, false
	}
	other, isInt := first.Value.(int)
	return (own > other) == strings.HasPrefix(n.Ops[0], ">"), isInt && strings.ContainsAny(n.Ops[0], "<>")
}
