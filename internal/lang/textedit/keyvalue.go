package textedit

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// KeyValues is the edit of file.keyvalue.
type KeyValues struct {
	Values    *data.Map
	Separator string
	Count     int    // how many lines of each key to keep; negative for all
	Uncomment string // characters that may stand before a key, and are then removed

	Append, Prepend                bool // add the keys that are missing
	KeyIgnoreCase, ValueIgnoreCase bool
}

// A KeyValueResult is an edited text, and Salt's own kind of diff for it.
type KeyValueResult struct {
	Text    string
	Diff    []string
	Changed int // lines
}

type setting struct {
	key, text string
	value     data.Value
	left      int // how many more lines it may have
	seen      bool
}

// Edit sets each key in text.
func (k KeyValues) Edit(text string) (r KeyValueResult, err error) {
	if k.Separator == "" {
		return r, errors.New("separator must not be empty")
	}
	var settings []*setting
	byKey := map[string]*setting{}
	for key, value := range k.Values.All() {
		s := &setting{key: data.Str(key), text: strings.TrimRight(data.Str(value), "\r\n"), value: value, left: k.Count}
		if err := cmp.Or(CheckOneLine("a key", s.key), CheckOneLine("the value of "+s.key, s.text)); err != nil {
			return r, err
		}
		if strings.Contains(s.key, k.Separator) {
			return r, errors.New("the key " + data.Repr(s.key) + " must not contain the separator")
		}
		settings, byKey[fold(s.key, k.KeyIgnoreCase)] = append(settings, s), s
	}
	newline, body := Newline(text), strings.TrimPrefix(text, ByteOrderMark)
	var out strings.Builder
	out.WriteString(text[:len(text)-len(body)])
	for _, line := range Lines(body) {
		key, _, isPair := strings.Cut(strings.TrimLeft(line, k.Uncomment), k.Separator)
		if s := byKey[fold(key, k.KeyIgnoreCase)]; isPair && s != nil {
			line = k.set(&r, s, line, cmp.Or(Ending(line), newline))
		}
		out.WriteString(line)
	}
	r.Text = out.String()
	k.addMissing(&r, settings, newline)
	return r, nil
}

func fold(text string, ignoreCase bool) string {
	if ignoreCase {
		return strings.ToLower(text)
	}
	return text
}

// set returns what becomes of a line that has the key of s.
func (k KeyValues) set(r *KeyValueResult, s *setting, line, newline string) string {
	bare := strings.TrimLeft(line, k.Uncomment)
	key, value, _ := strings.Cut(bare, k.Separator)
	commented, wanted := bare != line, s.left != 0
	if commented && s.left <= 0 {
		return line
	}
	if s.seen = true; s.left > 0 {
		s.left--
	}
	if wanted && !commented && fold(strings.TrimSpace(value), k.ValueIgnoreCase) == fold(strings.TrimSpace(s.text), k.ValueIgnoreCase) {
		return line
	}
	r.Changed++
	r.Diff = append(r.Diff, "- "+line)
	if !wanted {
		return ""
	}
	line = key + k.Separator + s.text
	if _, isText := s.value.(string); isText {
		r.Diff = append(r.Diff, "+ "+line+newline)
	} else {
		r.Diff = append(r.Diff, "+ "+line+" (from "+data.TypeName(s.value)+" type)\n")
	}
	return line + newline
}

func (k KeyValues) addMissing(r *KeyValueResult, settings []*setting, newline string) {
	var lines, report []string
	for _, s := range settings {
		if s.left != 0 && !s.seen {
			lines = append(lines, s.key+k.Separator+s.text)
			report = append(report, "+ "+lines[len(lines)-1]+newline)
		}
	}
	switch {
	case len(lines) == 0 || !k.Append && !k.Prepend:
		return
	case k.Append:
		r.Text = Append(r.Text, newline, lines...)
		r.Diff = slices.Concat(r.Diff, []string{"- <EOF>\n"}, report, []string{"+ <EOF>\n"})
	default: // Salt puts each at the top in turn.
		slices.Reverse(lines)
		slices.Reverse(report)
		r.Text = Prepend(r.Text, newline, lines...)
		r.Diff = slices.Concat([]string{"  <SOF>\n"}, report, r.Diff)
	}
	r.Changed += len(lines)
}
