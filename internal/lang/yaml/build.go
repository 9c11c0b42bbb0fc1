package yaml

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	goyaml "go.yaml.in/yaml/v4"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	// aliasBudget is how many values aliases may add to a document.
	aliasBudget = 1 << 20

	// bytesPerValue is the length of text that counts as one more value: a copy is free here,
	// but not once it is printed or sent.
	bytesPerValue = 64

	unknownTag = "found an unknown tag; quote text that starts with !"
)

// A builder turns nodes into values.
type builder struct {
	budget int
	octals bool           // a leading zero means base 8
	open   []*goyaml.Node // the anchored collections being built

	rewrite func(plain string) string // nil for none
}

type pair struct{ key, value *goyaml.Node }

// target returns the node that an alias stands for, and any other node itself.
func target(n *goyaml.Node) *goyaml.Node {
	if n.Kind == goyaml.AliasNode {
		return n.Alias
	}
	return n
}

// explicitTag returns the tag that the author wrote, or "".
func explicitTag(n *goyaml.Node) string {
	if n.Style&goyaml.TaggedStyle == 0 {
		return ""
	}
	return n.Tag
}

// visit charges for a node, and refuses one that would make the value endless or enormous.
func (b *builder) visit(n *goyaml.Node, depth int) error {
	b.budget -= 1 + len(target(n).Value)/bytesPerValue
	switch {
	case n.Kind == goyaml.AliasNode && slices.Contains(b.open, n.Alias):
		return errorAt(n, "found an alias inside its own anchor")
	case strings.ContainsFunc(n.Anchor, notInAnchor): // Or "&p@ss" would quietly load as None.
		return errorAt(n, "found a malformed anchor; quote text that starts with &")
	case depth > data.MaxDepth:
		return errorAt(n, data.ErrTooDeep.Error())
	case b.budget < 0:
		return errorAt(n, fmt.Sprintf("aliases expand to too much data: the limit is %d more values", aliasBudget))
	}
	return nil
}

func notInAnchor(r rune) bool {
	return r > unicode.MaxASCII || (r != '-' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r))
}

func (b *builder) value(n *goyaml.Node, depth int) (data.Value, error) {
	if err := b.visit(n, depth); err != nil {
		return nil, err
	}
	if n = target(n); n.Kind == goyaml.ScalarNode {
		return b.scalar(n)
	}
	if n.Anchor != "" {
		b.open = append(b.open, n)
		defer func() { b.open = b.open[:len(b.open)-1] }()
	}
	switch tag, isMap := explicitTag(n), n.Kind == goyaml.MappingNode; {
	case isMap && (tag == "" || tag == "!!map" || tag == "!!omap"):
		return b.mapping(n, depth)
	case isMap && tag == "!!set":
		m, err := b.mapping(n, depth)
		return &data.List{Items: m.Keys()}, err
	case !isMap && (tag == "" || tag == "!!seq"):
		return b.list(n, depth)
	case !isMap && (tag == "!!omap" || tag == "!!pairs"):
		return b.tuples(n, depth)
	}
	return nil, errorAt(n, unknownTag)
}

func (b *builder) scalar(n *goyaml.Node) (data.Value, error) {
	if b.rewrite != nil && n.Style == 0 {
		n.Value = b.rewrite(n.Value)
	}
	v, err := scalar(n)
	if _, isInt := v.(int); isInt && b.octals && n.Value[0] == '0' {
		if octal, err := parseInt("+" + n.Value); err == nil { // A sign keeps the zero.
			return octal, nil
		}
	}
	return v, err
}

func (b *builder) list(n *goyaml.Node, depth int) (*data.List, error) {
	list := &data.List{Items: make([]data.Value, len(n.Content))}
	for i, item := range n.Content {
		var err error
		if list.Items[i], err = b.value(item, depth+1); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// tuples reads a list of one-key maps as (key, value) pairs.
func (b *builder) tuples(n *goyaml.Node, depth int) (*data.List, error) {
	list, err := b.list(n, depth)
	if err != nil {
		return nil, err
	}
	for i, item := range list.Items {
		m, _ := item.(*data.Map)
		if m.Len() != 1 {
			return nil, errorAt(n.Content[i], "each item of "+n.Tag+" must be a map with one key")
		}
		for key, value := range m.All() {
			list.Items[i] = data.Tuple{key, value}
		}
	}
	return list, nil
}

func (b *builder) mapping(n *goyaml.Node, depth int) (*data.Map, error) {
	pairs, err := b.pairs(n, depth)
	if err != nil {
		return nil, err
	}
	m := &data.Map{Ordered: true}
	for _, p := range pairs {
		if target(p.key).Kind != goyaml.ScalarNode {
			return nil, errorAt(p.key, "a list or map cannot be a key; quote text that starts with { or [")
		}
		if p.key.Style == 0 && p.key.Value == "" {
			return nil, errorAt(p.key, "found a colon with no key before it")
		}
		if p.key.Style == 0 && strings.HasPrefix(p.key.Value, noBreakSpace) { // Or it would quietly be a key of the map above.
			return nil, errorAt(p.key, "found a no-break space where only spaces may indent")
		}
		key, err := b.value(p.key, depth+1)
		if err != nil {
			return nil, err
		}
		if m.Has(key) {
			return nil, errorAt(p.key, "found conflicting ID "+data.Repr(data.Str(key)))
		}
		value, err := b.value(p.value, depth+1)
		if err != nil {
			return nil, err
		}
		m.Set(key, value)
	}
	return m, nil
}

// pairs lists the entries of a map: first those that "<<" brings in and the map does not
// override, then its own. As in Salt, two merged maps that share a key conflict.
func (b *builder) pairs(n *goyaml.Node, depth int) ([]pair, error) {
	var merged []pair
	own := make([]pair, 0, len(n.Content)/2)
	for entry := range slices.Chunk(n.Content, 2) {
		key, value := entry[0], entry[1]
		if !isMergeKey(target(key)) {
			own = append(own, pair{key, value})
			continue
		}
		more, err := b.merge(value, depth)
		if err != nil {
			return nil, err
		}
		merged = append(merged, more...)
	}
	if merged == nil {
		return own, nil
	}
	overridden := make(map[string]bool, len(own))
	for _, p := range own {
		overridden[target(p.key).Value] = true
	}
	merged = slices.DeleteFunc(merged, func(p pair) bool { return overridden[target(p.key).Value] })
	return append(merged, own...), nil
}

func isMergeKey(n *goyaml.Node) bool {
	return (n.Style == 0 && n.Value == "<<") || explicitTag(n) == "!!merge"
}

// merge returns the entries that the value of a "<<" key brings in.
func (b *builder) merge(value *goyaml.Node, depth int) ([]pair, error) {
	sources := []*goyaml.Node{value}
	if target(value).Kind == goyaml.SequenceNode {
		sources = target(value).Content
	}
	var merged []pair
	for _, source := range slices.Backward(sources) {
		if target(source).Kind != goyaml.MappingNode {
			return nil, errorAt(source, "only a map or a list of maps can be merged with <<")
		}
		b.budget -= len(target(source).Content) / 2
		if err := b.visit(source, depth); err != nil {
			return nil, err
		}
		pairs, err := b.pairs(target(source), depth+1)
		if err != nil {
			return nil, err
		}
		merged = append(merged, pairs...)
	}
	return merged, nil
}
