package render

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// Seals keep what a template prints away from the YAML parser. Each printed value is replaced by a
// stand-in of letters and digits, so the shape of the document comes from its author's text alone.
// The caller checks that shape, and then has the values put in their places. They serve one render.
type Seals struct {
	prefix  string // of every stand-in; it is random, so no value can pass for one
	printed []printed
	encoded map[string]data.Value // the subjects of filters such as json, by their output
	parsed  bool
}

type printed struct {
	text    string
	value   data.Value // what it stands for as a whole, unquoted scalar
	encoded bool
}

// A stand-in is the prefix, a number and one of these.
const (
	asText  = "t"
	asValue = "v" // it is a whole, unquoted scalar
)

// NewSeals returns Seals that hold nothing.
func NewSeals() *Seals {
	return &Seals{prefix: "z" + rand.Text(), encoded: map[string]data.Value{}}
}

// Seal implements jinja.Sealer.
func (s *Seals) Seal(c *jinja.Context, v jinja.Value, text string) string {
	p := printed{text: text, value: scalarOf(text)}
	if subject, encoded := s.encoded[text]; encoded {
		p.value, p.encoded = subject, true
	} else if plain, err := c.Plain(v); err == nil && (isCollection(plain) || isFloat(plain)) {
		p.value = data.Clone(plain) // The template may yet change its own.
	}
	s.printed = append(s.printed, p)
	return s.prefix + strconv.Itoa(len(s.printed)-1) + asText
}

func isFloat(v data.Value) bool {
	_, ok := v.(float64)
	return ok
}

func isCollection(v data.Value) bool {
	_, isList := data.Items(v)
	_, isMap := v.(*data.Map)
	return isList || isMap
}

// scalarOf types text as YAML would, but only where nothing is lost: 007 and no stay as they are.
func scalarOf(text string) data.Value {
	if n, err := strconv.Atoi(text); err == nil && strconv.Itoa(n) == text {
		return n
	}
	switch text {
	case "True", "true":
		return true
	case "False", "false":
		return false
	}
	return text
}

// cut reads the stand-in that text starts with, if it does.
func (s *Seals) cut(text string) (p *printed, kind, rest string) {
	body, found := strings.CutPrefix(text, s.prefix)
	end := strings.IndexAny(body, asText+asValue)
	if !found || end < 0 {
		return nil, "", text
	}
	if n, err := strconv.Atoi(body[:end]); err == nil && n >= 0 && n < len(s.printed) {
		return &s.printed[n], body[end : end+1], body[end+1:]
	}
	return nil, "", text
}

func (s *Seals) replace(text string, with func(*printed) string) string {
	var out strings.Builder
	for at := strings.Index(text, s.prefix); at >= 0 && out.Len() <= jinja.MaxText; at = strings.Index(text, s.prefix) {
		out.WriteString(text[:at])
		p, _, rest := s.cut(text[at:])
		if text = rest; p != nil {
			out.WriteString(with(p))
		} else { // An excerpt has cut it short.
			text = rest[len(s.prefix):]
		}
	}
	return out.String() + text
}

// Open returns text with what was printed in place of each stand-in. It implements jinja.Sealer.
func (s *Seals) Open(text string) string {
	return s.replace(text, func(p *printed) string { return p.text })
}

// Masked returns text with a mark in place of each stand-in, for a message.
func (s *Seals) Masked(text string) string {
	return s.replace(text, func(*printed) string { return "{{ ... }}" })
}

// Literal reports whether text is all its author's own. Nothing that a Python file returns is known to be.
func (s *Seals) Literal(text string) bool { return s.parsed && !s.Holds(text) }

// Holds reports whether text has a stand-in.
func (s *Seals) Holds(text string) bool { return strings.Contains(text, s.prefix) }

func (s *Seals) whole(v data.Value) *printed {
	text, _ := v.(string)
	if p, kind, rest := s.cut(text); kind == asValue && rest == "" {
		return p
	}
	return nil
}

// BareCollection reports whether v stands for a list or map that no filter such as json was asked for.
func (s *Seals) BareCollection(v data.Value) bool {
	p := s.whole(v)
	return p != nil && !p.encoded && isCollection(p.value)
}

// Fill returns a part of the rendered document with each printed value in its place.
// A printed key may not replace another.
func (s *Seals) Fill(v data.Value) (_ data.Value, err error) {
	if p := s.whole(v); p != nil {
		return data.Clone(p.value), nil
	}
	switch v := v.(type) {
	case string:
		return s.Open(v), nil
	case *data.Map:
		filled := data.NewMap(v.Len())
		for written, value := range v.All() {
			key := written
			if text, ok := key.(string); ok {
				key = s.Open(text)
			}
			if filled.Has(key) {
				return nil, fmt.Errorf("the key '%s' is the same as another once it is printed", s.Masked(data.Str(written)))
			}
			if value, err = s.Fill(value); err != nil {
				return nil, err
			}
			filled.Set(key, value)
		}
		return filled, nil
	}
	items, isList := data.Items(v)
	if !isList {
		return v, nil
	}
	filled := &data.List{Items: make([]data.Value, len(items))}
	for i := 0; i < len(items) && err == nil; i++ {
		filled.Items[i], err = s.Fill(items[i])
	}
	return filled, err
}

// markWhole is given each scalar that is not quoted.
func (s *Seals) markWhole(plain string) string {
	if p, kind, rest := s.cut(plain); p != nil && rest == "" {
		return strings.TrimSuffix(plain, kind) + asValue
	}
	return plain
}

// Argument is yaml.Argument for the value of a name=value that may have stand-ins. Fill the result.
func (s *Seals) Argument(text string) data.Value {
	typed := yaml.Argument(text)
	if !s.Holds(text) {
		return typed
	}
	if marked, err := yaml.LoadRewriting([]byte(text), s.markWhole); err == nil && (isCollection(typed) || s.whole(marked) != nil) {
		return marked
	}
	return typed
}

func (j *job) sealedYAML(text string) (data.Value, error) {
	s := j.Seals
	s.parsed = true
	var source strings.Builder
	for line := range strings.Lines(text) {
		// A line that prints only for an effect, as {{ names.append(x) or '' }} does, is blank.
		if s.Holds(line) && strings.TrimSpace(s.Open(line)) == "" {
			line = "\n"
		}
		source.WriteString(line)
	}
	value, err := yaml.LoadRewriting([]byte(source.String()), s.markWhole)
	if bad, ok := errors.AsType[*yaml.Error](err); ok {
		return nil, j.syntaxError("YAML", s.Masked(text), bad.Line, s.Masked(bad.Problem))
	}
	return value, err
}
