package yaml

import (
	"crypto/rand"
	"strconv"
	"strings"

	goyaml "go.yaml.in/yaml/v4"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// gap stands for a word in an outline. No valid document has it.
const gap = "\x00"

// Outline takes out of text each simple word that ends a line after ": " or "- ", and appends it
// to words. What one template renders for many minions mostly has the same outline.
func Outline(text string, words []string) (string, []string) {
	var outline strings.Builder
	outline.Grow(len(text))
	for line := range strings.Lines(text) {
		end := len(strings.TrimSuffix(line, "\n"))
		start := end
		for start > 0 && inWord(line[start-1]) {
			start--
		}
		before, word := line[:start], line[start:end]
		if word == "" || !startsWord(word[0]) || word[len(word)-1] == ':' ||
			(!strings.HasSuffix(before, ": ") && !strings.HasSuffix(before, "- ")) {
			outline.WriteString(line)
			continue
		}
		outline.WriteString(before)
		outline.WriteString(gap)
		outline.WriteString(line[end:])
		words = append(words, word)
	}
	return outline.String(), words
}

func startsWord(c byte) bool {
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '/' || c == '_'
}

func inWord(c byte) bool { return startsWord(c) || c == '.' || c == '-' || c == ':' || c == '@' }

// A Shape gives the value of any text with one outline, without parsing it. A word has no character
// that can change a document's structure, so the parser need only say once where each one goes.
type Shape struct {
	value data.Value // with a slot in place of each word

	// The words that it was learnt from, which most texts share, and their values.
	words  []string
	values []data.Value
}

// A slot is the position of a word among the words.
type slot int

// NewShape learns the shape of what Outline returned. It returns nil unless the document is valid,
// has no aliases, and each word that counts is a whole value.
func NewShape(outline string, words []string) *Shape {
	parts := strings.Split(outline, gap)
	if len(parts) != len(words)+1 || (strings.Contains(outline, "&") && strings.Contains(outline, "*")) {
		return nil
	}
	marker := "w" + rand.Text() // which no document can hold
	var probe []byte
	for i, part := range parts {
		if probe = append(probe, part...); i < len(words) {
			probe = append(probe, marker+strconv.Itoa(i)...)
		}
	}
	value, err := Load(probe)
	if err != nil {
		return nil
	}
	value, ok := rebuild(value, func(leaf data.Value, isKey bool) (data.Value, bool) {
		text, _ := leaf.(string)
		if !strings.Contains(text, marker) {
			return leaf, true
		}
		i, err := strconv.Atoi(strings.TrimPrefix(text, marker))
		return slot(i), err == nil && !isKey
	})
	s := &Shape{value: value}
	for _, word := range words {
		typed, valid := wordValue(word)
		s.words, s.values, ok = append(s.words, strings.Clone(word)), append(s.values, typed), ok && valid
	}
	if !ok {
		return nil
	}
	return s
}

// Fill returns what Load would for the text with these words. If ok is false, Load must be asked.
// A nil Shape fills nothing.
func (s *Shape) Fill(words []string) (v data.Value, ok bool) {
	if s == nil || len(words) != len(s.words) {
		return nil, false
	}
	values := append(make([]data.Value, 0, 32), s.values...)
	for i, word := range words {
		if word == s.words[i] {
			continue
		}
		if values[i], ok = wordValue(word); !ok {
			return nil, false
		}
	}
	return rebuild(s.value, func(leaf data.Value, _ bool) (data.Value, bool) {
		if i, isSlot := leaf.(slot); isSlot {
			return values[i], true
		}
		return leaf, true
	})
}

// wordValue copies the word, so that a value does not keep its whole text alive.
func wordValue(word string) (data.Value, bool) {
	v, err := scalar(&goyaml.Node{Value: strings.Clone(word)})
	return v, err == nil
}

// rebuild copies v with each scalar replaced. Keys are shown to replace, but stay.
func rebuild(v data.Value, replace func(leaf data.Value, isKey bool) (data.Value, bool)) (_ data.Value, ok bool) {
	switch v := v.(type) {
	case *data.Map:
		m := v.Copy()
		for i := range m.Len() {
			key, value := m.Entry(i)
			if _, ok = replace(key, true); !ok {
				return nil, false
			}
			if value, ok = rebuild(value, replace); !ok {
				return nil, false
			}
			m.SetEntry(i, value)
		}
		return m, true
	case *data.List:
		items := make([]data.Value, len(v.Items))
		for i, item := range v.Items {
			if items[i], ok = rebuild(item, replace); !ok {
				return nil, false
			}
		}
		return &data.List{Items: items}, true
	case data.Tuple: // Its first item was a key.
		return nil, false
	}
	return replace(v, false)
}
