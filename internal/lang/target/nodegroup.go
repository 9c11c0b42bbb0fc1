package target

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/spelling"
)

// CheckNodegroups returns the fault of each nodegroup that cannot be used, by name.
func CheckNodegroups(nodegroups *data.Map) map[string]error {
	broken := map[string]error{}
	for _, name := range groupNames(nodegroups) {
		if _, err := Parse(Spec{Type: "nodegroup", Expr: name}, nodegroups); err != nil {
			broken[name] = err
		}
	}
	return broken
}

// groupNames returns the keys as text, since YAML makes a number of a name such as 2024.
func groupNames(nodegroups *data.Map) []string {
	var names []string
	for key := range nodegroups.All() {
		names = append(names, data.Str(key))
	}
	return names
}

func (p *parser) definitionOf(name string) (data.Value, bool) {
	if definition, found := p.nodegroups.GetText(name); found {
		return definition, true
	}
	if i := slices.Index(groupNames(p.nodegroups), name); i >= 0 {
		return p.nodegroups.Get(p.nodegroups.Keys()[i])
	}
	return nil, false
}

func (p *parser) nodegroup(name word) (*node, *SyntaxError) {
	if parsed := p.groups[name.text]; parsed != nil {
		return parsed, nil
	}
	if i := slices.Index(p.openGroups, name.text); i >= 0 {
		cycle := strings.Join(p.openGroups[i:], " -> ") + " -> " + name.text
		return nil, name.fault("remove one of these references", "nodegroups form a cycle: %s", printable(shorten(cycle)))
	}
	definition, found := p.definitionOf(name.text)
	if !found {
		return nil, p.undefinedGroup(name)
	}
	p.openGroups = append(p.openGroups, name.text)
	body, err := p.nested(name, func() (*node, *SyntaxError) { return p.definition(name, definition) })
	p.openGroups = p.openGroups[:len(p.openGroups)-1]
	if err != nil {
		return nil, err
	}
	group := &node{kind: groupNode, text: "N@" + name.text, children: []*node{body}, group: len(p.groups), bounded: body.bounded}
	p.groups[name.text] = group
	return group, nil
}

func (p *parser) undefinedGroup(name word) *SyntaxError {
	hint := fmt.Sprintf("check the spelling, or add %s under nodegroups in the master config", quoted(name.text))
	if nearest := spelling.Nearest(strings.TrimPrefix(name.text, "N@"), groupNames(p.nodegroups)); nearest != "" {
		hint = fmt.Sprintf("did you mean %s?", quoted(nearest))
	} else if strings.ContainsAny(name.text, ",* ") {
		hint = "name one nodegroup; join several in a compound target: N@first or N@second"
	}
	err := name.fault(hint, "nodegroup %s is not defined", quoted(name.text))
	err.UndefinedGroup = name.text
	return err
}

// definition parses the group that name refers to. A fault inside it is reported at name.
func (p *parser) definition(name word, definition data.Value) (*node, *SyntaxError) {
	var body *node
	var err *SyntaxError
	items, isList, typeErr := textsOf(definition)
	switch words := definitionWords(items, isList); {
	case typeErr != nil:
		err = word{}.fault("define it as a compound target or a list of ids, and quote words such as yes and no", "%v", typeErr)
	case slices.ContainsFunc(words, marksCompound):
		body, err = p.compound(slices.Values(words))
	default:
		body, err = p.union(words)
	}
	if err != nil {
		if err.Group == "" {
			err.Group, err.GroupColumn = name.text, column(strings.Join(items, " "), err.offset)
		}
		err.offset = name.offset
	}
	return body, err
}

// definitionWords splits a string at spaces, but an item of a list only if it holds an operator.
func definitionWords(items []string, isList bool) []word {
	var words []word
	offset := 0
	for _, text := range items {
		item := word{text, offset}
		if parts := slices.Collect(splitWords(item)); !isList || len(parts) < 2 || slices.ContainsFunc(parts, isOperator) {
			words = append(words, parts...)
		} else {
			words = append(words, item)
		}
		offset += len(text) + 1
	}
	return words
}

func isOperator(w word) bool { return kindOf(w.text) != termToken }

func marksCompound(w word) bool {
	for t := range w.tokens {
		if prefixOf(t.text).length > 0 {
			return true
		}
	}
	return isOperator(w) || w.text == "(" || w.text == ")"
}

// union parses bare words: all as globs, all as regexes or all as ids.
func (p *parser) union(words []word) (*node, *SyntaxError) {
	holds := func(chars string) bool {
		return slices.ContainsFunc(words, func(w word) bool { return strings.ContainsAny(w.text, chars) })
	}
	var kind, prefix string
	switch {
	case holds("*"):
		kind = "glob"
	case holds(`()[]{}\?`):
		kind, prefix = "pcre", "E@"
	default:
		var ids []string
		for _, w := range words {
			ids = append(ids, splitCommas(w.text)...)
		}
		list := newIDList(ids)
		return newTerm("L@"+strings.Join(list, ","), list), nil
	}
	terms := make([]*node, len(words))
	for i, w := range words {
		var err *SyntaxError
		if terms[i], err = p.term(kind, prefix+w.text, w, ""); err != nil {
			return nil, err
		}
	}
	return newOr(terms), nil
}
