// Package yaml reads and writes YAML as Salt does.
//
// That is YAML 1.1, where yes and off are booleans and 12:30 is 750, with Salt's changes: 0644 is
// the decimal number 644, dates stay text, and a repeated key is an error. Only plain data is built.
package yaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	goyaml "go.yaml.in/yaml/v4"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// An Error reports YAML that cannot be loaded. It may name a key but never quotes a value,
// since files hold secrets.
type Error struct {
	Line, Column int // from 1
	Problem      string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Problem)
}

func errorAt(n *goyaml.Node, problem string) error {
	return &Error{Line: n.Line, Column: n.Column, Problem: problem}
}

// Load returns the value of the one document in src, or nil if there is none. Its maps are
// Ordered, and each alias is a copy of its own. An error is an *Error.
func Load(src []byte) (data.Value, error) {
	// Every command loads a few hundred of these, as defaults and arguments, and a parser is costly to set up.
	if isOneWord(src) {
		return scalar(&goyaml.Node{Value: string(src), Line: 1, Column: 1})
	} else if string(src) == "[]" {
		return &data.List{Items: []data.Value{}}, nil
	}
	v, _, err := LoadWithLines(src)
	return v, err
}

// isOneWord reports whether src can only be a scalar without quotes.
func isOneWord(src []byte) bool {
	for i, c := range src {
		starts := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '/'
		if !starts && (i == 0 || strings.IndexByte("_.-{}", c) < 0) {
			return false
		}
	}
	return len(src) > 0
}

// LoadWithLines is Load, and also tells where each key is.
func LoadWithLines(src []byte) (data.Value, Lines, error) { return load(src, builder{}) }

// LoadWithOctals is Load, except that 010 is 8, as YAML 1.1 has it.
func LoadWithOctals(src []byte) (data.Value, error) {
	v, _, err := load(src, builder{octals: true})
	return v, err
}

// LoadRewriting is Load, with each scalar that is not quoted or tagged passed through rewrite first.
func LoadRewriting(src []byte, rewrite func(plain string) string) (data.Value, error) {
	v, _, err := load(src, builder{rewrite: rewrite})
	return v, err
}

func load(src []byte, b builder) (data.Value, Lines, error) {
	root, err := parse(src)
	if root == nil {
		return nil, Lines{}, err
	}
	b.budget = aliasBudget + 2*len(src)
	v, err := b.value(root, 0)
	if err != nil {
		return nil, Lines{}, err
	}
	return v, Lines{root}, nil
}

const (
	// maxSeparators bounds the parser's nodes, which take about 200 bytes each, before any is made.
	// Every entry of a list or a map comes with one of the separators.
	maxSeparators = 4_000_000
	separators    = ",:-?[{"

	// maxRepairs bounds the work of parse, which starts again after each.
	maxRepairs = 100
)

func tooManyEntries(src []byte) bool {
	count := 0
	for i := 0; i < len(separators) && len(src) > maxSeparators; i++ {
		count += bytes.Count(src, []byte{separators[i]})
	}
	return count > maxSeparators
}

// parse returns the top node of the only document, or nil.
func parse(src []byte) (*goyaml.Node, error) {
	src = bytes.TrimPrefix(src, []byte("\ufeff"))
	if tooManyEntries(src) {
		return nil, &Error{Line: 1, Column: 1, Problem: fmt.Sprintf("the document has too many entries: the limit is %d of the separators %s", maxSeparators, separators)}
	}
	for repairs := 0; ; repairs++ {
		root, err := parseStrictly(src)
		refusal, ok := errors.AsType[*goyaml.LoadError](err)
		if !ok {
			return root, err
		}
		repaired := repair(src, refusal)
		if repaired == nil || repairs == maxRepairs {
			return nil, syntaxError(refusal, src)
		}
		src = repaired
	}
}

const (
	cannotStart = "found character that cannot start any token"

	// noBreakSpace comes with text that is pasted from a page. It looks like a space, and is not one to YAML.
	noBreakSpace = "\u00a0"
)

// from returns what follows the first n characters of src.
func from(src []byte, n int) []byte {
	for range n {
		_, size := utf8.DecodeRune(src)
		src = src[size:]
	}
	return src
}

// repair respells something that libyaml accepts and the library refuses, or returns nil.
func repair(src []byte, refusal *goyaml.LoadError) []byte {
	rest := from(src, refusal.Mark.Index)
	for _, r := range []struct{ message, old, new string }{
		{"found a comment without preceding whitespace", "#", " #"}, // "a"#comment
		{cannotStart, "-", "'-'"},                                   // [cat, -]
		{"found incompatible YAML document", "%YAML 1.2", "%YAML 1.1"},
	} {
		if after, ok := bytes.CutPrefix(rest, []byte(r.old)); ok && refusal.Message == r.message {
			return slices.Concat(src[:len(src)-len(rest)], []byte(r.new), after)
		}
	}
	return nil
}

func parseStrictly(src []byte) (*goyaml.Node, error) {
	loader, err := goyaml.NewLoader(bytes.NewReader(src))
	if err != nil {
		return nil, err
	}
	var root *goyaml.Node
	for {
		var document goyaml.Node
		switch err := loader.Load(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case root != nil:
			return nil, errorAt(&document, "found a second document, where only one is allowed")
		}
		root = document.Content[0]
	}
}

func syntaxError(cause *goyaml.LoadError, src []byte) error {
	e := &Error{Line: max(cause.Mark.Line, 1), Column: max(cause.Mark.Column, 1), Problem: cause.Message}
	// Some of the library's messages quote the input, and "*secret" may be a password.
	switch {
	case cause.Stage == goyaml.ReaderStage:
		e.Line, e.Column = firstUnreadable(src)
		if e.Problem, _, _ = strings.Cut(e.Problem, " (value"); !utf8.Valid(src) || bytes.IndexByte(src, 0) >= 0 {
			e.Problem = "found bytes that are not UTF-8 text; save the file as UTF-8"
		}
	case bytes.Contains(src, []byte(":"+noBreakSpace)) && strings.HasPrefix(e.Problem, "mapping values are not allowed"):
		e.Problem += "; a colon is followed by a no-break space, where a plain space belongs"
	case e.Problem == cannotStart && bytes.HasPrefix(from(src, cause.Mark.Index), []byte("\t")):
		e.Problem = "found a tab where only spaces may indent"
	case e.Problem == cannotStart:
		e.Problem = "found a character that cannot start a value, such as @, ` or %; quote the text"
	case strings.HasPrefix(e.Problem, "unknown anchor"):
		e.Problem = "found an alias with no anchor; quote text that starts with *"
	case strings.HasPrefix(e.Problem, "exceeded max depth"):
		e.Problem = data.ErrTooDeep.Error()
	case strings.HasSuffix(e.Problem, "in a YAML tag"):
		e.Problem = unknownTag
	case cause.ContextMsg != "" && cause.ContextMark.Line > 0 && cause.ContextMark.Line != e.Line:
		e.Problem += fmt.Sprintf(" (%s that starts on line %d)", cause.ContextMsg, cause.ContextMark.Line)
	}
	return e
}

// firstUnreadable finds the character that the library refused, for which it gives no position.
func firstUnreadable(src []byte) (line, column int) {
	line, column = 1, 1
	for len(src) > 0 {
		r, size := utf8.DecodeRune(src)
		if (r == utf8.RuneError && size == 1) || !readable(r) {
			break
		}
		if column++; r == '\n' {
			line, column = line+1, 1
		}
		src = src[size:]
	}
	return line, column
}

// readable reports whether a YAML file may hold r unescaped.
func readable(r rune) bool {
	return r == '\t' || r == '\n' || r == '\r' || r == 0x85 ||
		(r >= ' ' && r <= '~') || (r >= 0xa0 && r != 0xfffe && r != 0xffff)
}

// Lines tells where the keys of a document are. The zero Lines knows of none.
type Lines struct{ root *goyaml.Node }

// Of returns the line of the key that is reached by following keys from the top, or 0.
func (l Lines) Of(keys ...string) int {
	line, n := 0, l.root
	for _, want := range keys {
		key, value := findKey(n, want)
		if key == nil {
			return 0
		}
		line, n = key.Line, value
	}
	return line
}

// findKey matches a key as it was written or as it loads, so "off" is also found as "False".
func findKey(n *goyaml.Node, want string) (key, value *goyaml.Node) {
	if n == nil || target(n).Kind != goyaml.MappingNode {
		return nil, nil
	}
	pairs, _ := new(builder{budget: aliasBudget + len(target(n).Content)}).pairs(target(n), 0)
	for _, p := range pairs {
		if typed, _ := scalar(target(p.key)); target(p.key).Value == want || data.Str(typed) == want {
			return p.key, p.value
		}
	}
	return nil, nil
}
