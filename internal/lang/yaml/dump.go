package yaml

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Flow says which lists and maps are written in brackets.
type Flow int

// The three values of PyYAML's default_flow_style: False, True and None.
const (
	FlowNever  Flow = iota
	FlowAlways      // everything
	FlowAuto        // those that hold only scalars
)

// DumpOptions are the arguments of Salt's safe_dump. The zero value is the yaml outputter's style.
type DumpOptions struct {
	Flow     Flow
	Indent   int  // 2 to 9; anything else means 2
	Width    int  // where long lines fold; 0 means 80, and negative never
	ASCII    bool // escape all other characters, as allow_unicode=False does
	SortKeys bool // sort Ordered maps too
	Anchors  bool // write a list or map that comes again as an alias, instead of in full
}

const (
	defaultIndent = 2
	maxIndent     = 9
	defaultWidth  = 80
	maxSimpleKey  = 128 // bytes; a longer key is written after "? "
)

// Dump writes v byte for byte as Salt does with libyaml, except that it escapes whatever would
// act on a terminal. The result loads as v again, with tuples as lists and a string that is not
// UTF-8 as bytes.
func Dump(v data.Value, o DumpOptions) (string, error) {
	if o.Indent < defaultIndent || o.Indent > maxIndent {
		o.Indent = defaultIndent
	}
	if o.Width < 0 {
		o.Width = math.MaxInt
	} else if o.Width <= 2*o.Indent {
		o.Width = defaultWidth
	}
	e := emitter{DumpOptions: o, afterSpace: true, inMargin: true}
	if o.Anchors {
		e.anchors.of = map[any]*anchor{}
		e.findShared(v, 0)
	}
	if err := e.node(v, place{margin: -1}); err != nil {
		return "", err
	}
	e.lineAt(0)
	return e.out.String(), nil
}

// An emitter lays out a document. The Go library's own indents, quotes and folds differently
// from libyaml, and Salt's users compare the bytes of files that templates dump.
type emitter struct {
	DumpOptions
	out        strings.Builder
	anchors    anchors
	column     int
	afterSpace bool // the next token needs no space before it
	inMargin   bool // the line holds nothing yet but indentation and "-", "?" or ":"
}

// A place is where a node is written.
type place struct {
	margin    int // the enclosing collection's indentation; -1 at the top
	depth     int
	inFlow    bool
	inMap     bool
	simpleKey bool // a key that must stay on its line
}

// indented returns the margin for the further lines of a scalar or flow collection.
func (e *emitter) indented(at place) int { return max(at.margin, 0) + e.Indent }

func (e *emitter) write(text string) {
	e.out.WriteString(text)
	e.column += utf8.RuneCountInString(text)
	e.afterSpace, e.inMargin = false, false
}

// token is write, set apart from what came before.
func (e *emitter) token(text string) {
	if !e.afterSpace {
		e.write(" ")
	}
	e.write(text)
}

// bullet writes an indicator after which a block collection may start on the same line.
func (e *emitter) bullet(text string, margin int) {
	e.lineAt(margin)
	e.write(text)
	e.inMargin = true
}

func (e *emitter) newline() {
	e.out.WriteByte('\n')
	e.column, e.afterSpace, e.inMargin = 0, true, true
}

// lineAt moves to a column, on a new line unless this one is still short of it.
func (e *emitter) lineAt(margin int) {
	if !e.inMargin || e.column > margin || (e.column == margin && !e.afterSpace) {
		e.newline()
	}
	e.out.WriteString(strings.Repeat(" ", margin-e.column))
	e.column, e.afterSpace = margin, true
}

func (e *emitter) foldIfLong(margin int) {
	if e.column > e.Width {
		e.lineAt(margin)
	}
}

func (e *emitter) node(v data.Value, at place) error {
	if at.depth > data.MaxDepth {
		return data.ErrTooDeep
	}
	if e.Anchors && e.aliased(v) {
		return nil
	}
	switch v := v.(type) {
	case nil, bool, int, float64:
		e.token(literal(v))
	case string:
		e.text(v, at)
	case []byte:
		e.binary(v, at)
	case *data.List:
		return e.sequence(v.Items, at)
	case data.Tuple:
		return e.sequence(v, at)
	case *data.Map:
		return e.mapping(v, at)
	default:
		return fmt.Errorf("cannot write a value of type %s as YAML", data.TypeName(v))
	}
	return nil
}

// open starts a collection, and returns the place of its members.
func (e *emitter) open(bracket string, at place, empty bool, members func() []data.Value) place {
	inner := place{margin: e.indented(at), depth: at.depth + 1}
	inner.inFlow = at.inFlow || empty || e.Flow == FlowAlways ||
		(e.Flow == FlowAuto && !slices.ContainsFunc(members(), needsBlock))
	if inner.inFlow {
		e.token(bracket)
		e.afterSpace = true
	} else if at.margin < 0 {
		inner.margin = 0
	}
	return inner
}

func needsBlock(v data.Value) bool {
	switch v.(type) {
	case *data.List, data.Tuple, *data.Map, []byte:
		return true
	}
	return false
}

func (e *emitter) startFlowMember(first bool, margin int) {
	if !first {
		e.write(",")
	}
	e.foldIfLong(margin)
}

func (e *emitter) sequence(items []data.Value, at place) error {
	inner := e.open("[", at, len(items) == 0, func() []data.Value { return items })
	if !inner.inFlow && at.inMap && !e.inMargin {
		inner.margin = at.margin // Dashes line up with the key above them.
	}
	for i, item := range items {
		if inner.inFlow {
			e.startFlowMember(i == 0, inner.margin)
		} else {
			e.bullet("-", inner.margin)
		}
		if err := e.node(item, inner); err != nil {
			return err
		}
	}
	if inner.inFlow {
		e.write("]")
	}
	return nil
}

// inOrder returns m with its keys in the order in which they are written.
func (e *emitter) inOrder(m *data.Map) *data.Map {
	if (e.SortKeys || (m != nil && !m.Ordered)) && m.Sortable() {
		return m.Sorted()
	}
	return m
}

func (e *emitter) mapping(m *data.Map, at place) error {
	m = e.inOrder(m)
	inner := e.open("{", at, m.Len() == 0, func() (members []data.Value) {
		for key, value := range m.All() {
			members = append(members, key, value)
		}
		return members
	})
	inner.inMap = true
	first := true
	for key, value := range m.All() {
		if inner.inFlow {
			e.startFlowMember(first, inner.margin)
		}
		if err := e.key(key, inner); err != nil {
			return err
		}
		if err := e.node(value, inner); err != nil {
			return err
		}
		first = false
	}
	if inner.inFlow {
		e.write("}")
	}
	return nil
}

// key writes a key and its colon.
func (e *emitter) key(key data.Value, at place) error {
	at.simpleKey = true
	switch key := key.(type) {
	case data.Tuple:
		return errors.New("cannot write a tuple as a key in YAML")
	case []byte:
		at.simpleKey = len(key) == 0
	case string:
		at.simpleKey = len(key) <= maxSimpleKey && utf8.ValidString(key) && !strings.ContainsFunc(key, isBreak)
	}
	switch {
	case at.inFlow && !at.simpleKey:
		e.token("?")
	case !at.simpleKey:
		e.bullet("?", at.margin)
	case !at.inFlow:
		e.lineAt(at.margin)
	}
	err := e.node(key, at)
	switch {
	case at.simpleKey:
		e.write(":")
	case at.inFlow:
		e.foldIfLong(at.margin)
		e.token(":")
	default:
		e.bullet(":", at.margin)
	}
	return err
}
