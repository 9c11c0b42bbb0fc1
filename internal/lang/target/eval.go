package target

import "slices"

// A node is a term, an operator or a use of a nodegroup. All uses of a group share its definition.
type node struct {
	kind     nodeKind
	text     string
	term     term    // of a termNode
	children []*node // the operands, or a group's definition
	group    int     // numbers the nodegroup of a groupNode
	bounded  bool    // only ids that are written out can match
}

type nodeKind uint8

const (
	termNode nodeKind = iota
	notNode
	andNode
	orNode
	groupNode
)

// A term is one question about a minion. If fact is not nil, match stores there what it went by.
type term interface {
	match(f *Facts, fact *string) Match
}

func newTerm(text string, t term) *node {
	_, bounded := t.(idList)
	return &node{kind: termNode, text: text, term: t, bounded: bounded}
}

func newNot(operand *node) *node {
	return &node{kind: notNode, text: "not", children: []*node{operand}}
}

func newAnd(operands []*node) *node {
	if len(operands) == 1 {
		return operands[0]
	}
	return &node{kind: andNode, text: "and", children: operands, bounded: slices.ContainsFunc(operands, isBounded)}
}

func newOr(operands []*node) *node {
	if len(operands) == 1 {
		return operands[0]
	}
	open := slices.ContainsFunc(operands, func(n *node) bool { return !n.bounded })
	return &node{kind: orNode, text: "or", children: operands, bounded: !open}
}

func isBounded(n *node) bool { return n.bounded }

// candidates appends the ids that a bounded node could match.
func (n *node) candidates(ids []string, seenGroups []bool) []string {
	switch n.kind {
	case termNode:
		return append(ids, n.term.(idList)...)
	case andNode:
		return n.children[slices.IndexFunc(n.children, isBounded)].candidates(ids, seenGroups)
	case groupNode:
		if seenGroups[n.group] {
			return ids
		}
		seenGroups[n.group] = true
	}
	for _, child := range n.children {
		ids = child.candidates(ids, seenGroups)
	}
	return ids
}

// An evaluator answers for one minion after another. It works out each nodegroup once for each, or
// groups that use one another twice would cost time that doubles with every level.
type evaluator struct {
	root   *node
	facts  Facts
	groups []groupAnswer
}

type groupAnswer struct {
	value Match
	done  bool
}

func (t *Target) newEvaluator() *evaluator {
	return &evaluator{root: t.root, groups: make([]groupAnswer, t.groups)}
}

func (e *evaluator) run(f Facts, why *Explanation) Match {
	e.facts = f
	clear(e.groups)
	return e.eval(e.root, why)
}

// eval returns the value of n. If why is not nil, it also records there how that came about.
func (e *evaluator) eval(n *node, why *Explanation) Match {
	var fact *string
	if why != nil {
		why.Text, fact = n.text, &why.Fact
	}
	var value Match
	switch n.kind {
	case termNode:
		value = n.term.match(&e.facts, fact)
	case notNode:
		value = e.eval(n.children[0], why.addTerm()).not()
	case andNode:
		value = Yes
		for i := 0; i < len(n.children) && (value != No || why != nil); i++ {
			value = value.and(e.eval(n.children[i], why.addTerm()))
		}
	case orNode:
		value = No
		for i := 0; i < len(n.children) && (value != Yes || why != nil); i++ {
			value = value.or(e.eval(n.children[i], why.addTerm()))
		}
	case groupNode:
		if e.groups[n.group].done {
			note(fact, "as above")
		} else {
			e.groups[n.group] = groupAnswer{e.eval(n.children[0], why.addTerm()), true}
		}
		value = e.groups[n.group].value
	}
	if why != nil {
		why.Value = value
	}
	return value
}
