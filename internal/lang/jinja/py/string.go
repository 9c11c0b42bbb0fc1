package py

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func defineStringMethods(m methodTable) {
	defineCaseMethods(m)
	defineClassMethods(m)
	defineSearchMethods(m)
	defineSplitMethods(m)
	defineLayoutMethods(m)
	define(m, ofString, "replace(old, new, count=-1)", func(t *Thread, s string, v []Value) Value {
		return t.Replace(s, MustText(v[0]), MustText(v[1]), MustInt(v[2]))
	})
	define(m, ofString, "join(iterable)", func(t *Thread, s string, v []Value) Value {
		return t.Join(t.Items(v[0]), s, MustText)
	})
	define(m, ofString, "removeprefix(prefix)", func(_ *Thread, s string, v []Value) Value { return strings.TrimPrefix(s, MustText(v[0])) })
	define(m, ofString, "removesuffix(suffix)", func(_ *Thread, s string, v []Value) Value { return strings.TrimSuffix(s, MustText(v[0])) })
	define(m, ofString, "encode(encoding='utf-8', errors='strict')", encode)
	define(m, ofString, "maketrans(x, y=None, z='')", makeTranslation)
	define(m, ofString, "translate(table)", translate)
	for _, of := range []receiver{ofString, ofMarkup} {
		define(m, of, "format(*args, **kwargs)", func(t *Thread, s Value, v []Value) Value { return t.format(s, v[0].(data.Tuple), v[1]) })
		define(m, of, "format_map(mapping)", func(t *Thread, s Value, v []Value) Value { return t.format(s, nil, v[0]) })
	}
}

func isNotSpace(r rune) bool { return !data.IsSpace(r) }

// Replace is str.replace.
func (t *Thread) Replace(s, old, with string, count int) string {
	if len(with) > len(old) {
		found := strings.Count(s, old)
		if count >= 0 {
			found = min(found, count)
		}
		CheckText(len(s) + found*(len(with)-len(old)))
	}
	return strings.Replace(s, old, with, count)
}

// Join joins the text of each item.
func (t *Thread) Join(items []Value, separator string, text func(Value) string) string {
	var out strings.Builder
	for i, item := range items {
		if i > 0 {
			out.WriteString(separator)
		}
		out.WriteString(text(item))
		CheckText(out.Len())
	}
	return out.String()
}

func defineSearchMethods(m methodTable) {
	// search defines a method that looks at s[start:end], and gives failed if there is no such part.
	search := func(name string, failed Value, body func(before, part string, wanted Value) Value) {
		define(m, ofString, name+"(sub, start=None, end=None)", func(t *Thread, s string, v []Value) Value {
			if v[1] == nil && v[2] == nil {
				return body("", s, v[0])
			}
			n := t.Len(s)
			r := indexes(n, v[1], v[2], nil)
			start := offsetOf(s, r.Start)
			if r.Start > r.Stop || sliceBound(v[1], 0) > n {
				body("", "", v[0]) // The argument must still be of the right type.
				return failed
			}
			return body(s[:start], s[start:offsetOf(s, r.Stop)], v[0])
		})
	}
	search("count", 0, func(_, part string, sub Value) Value { return strings.Count(part, MustText(sub)) })
	for name, has := range map[string]func(s, affix string) bool{"startswith": strings.HasPrefix, "endswith": strings.HasSuffix} {
		search(name, false, func(_, part string, affix Value) Value {
			if choices, ok := affix.(data.Tuple); ok {
				return slices.ContainsFunc(choices, func(choice Value) bool { return has(part, MustText(choice)) })
			}
			return has(part, MustText(affix))
		})
	}
	for side, index := range map[string]func(s, sub string) int{"": strings.Index, "r": strings.LastIndex} {
		search(side+"find", -1, func(before, part string, sub Value) Value {
			i := index(part, MustText(sub))
			if i < 0 {
				return -1
			}
			return utf8.RuneCountInString(before) + utf8.RuneCountInString(part[:i])
		})
		find := m[side+"find"][ofString]
		define(m, ofString, side+"index(sub, start=None, end=None)", func(t *Thread, s Value, v []Value) Value {
			i := find.body(t, s, v)
			if i == -1 {
				panic(ValueError("the string has no such substring").About(v[0]))
			}
			return i
		})
	}
}

func defineSplitMethods(m methodTable) {
	for name, trim := range map[string]func(string, func(rune) bool) string{
		"strip": strings.TrimFunc, "lstrip": strings.TrimLeftFunc, "rstrip": strings.TrimRightFunc,
	} {
		define(m, ofString, name+"(chars=None)", func(t *Thread, s string, v []Value) Value {
			if v[0] == nil {
				return trim(s, data.IsSpace)
			}
			chars := MustText(v[0])
			return trim(s, func(r rune) bool {
				t.Scan(len(chars))
				return strings.ContainsRune(chars, r)
			})
		})
	}
	define(m, ofString, "split(sep=None, maxsplit=-1)", func(t *Thread, s string, v []Value) Value {
		return &data.List{Items: t.split(s, v[0], MustInt(v[1]), cutFirst)}
	})
	define(m, ofString, "rsplit(sep=None, maxsplit=-1)", func(t *Thread, s string, v []Value) Value {
		parts := t.split(s, v[0], MustInt(v[1]), cutLast)
		slices.Reverse(parts)
		return &data.List{Items: parts}
	})
	define(m, ofString, "splitlines(keepends=False)", func(t *Thread, s string, v []Value) Value {
		lines := SplitLines(s, MustInt(v[0]) != 0)
		t.AllocItems(len(lines))
		return data.ListOf(lines...)
	})
	define(m, ofString, "partition(sep)", func(_ *Thread, s string, v []Value) Value {
		if before, after, found := cutFirst(s, separator(v[0])); found {
			return data.Tuple{before, Base(v[0]), after}
		}
		return data.Tuple{s, "", ""}
	})
	define(m, ofString, "rpartition(sep)", func(_ *Thread, s string, v []Value) Value {
		if after, before, found := cutLast(s, separator(v[0])); found {
			return data.Tuple{before, Base(v[0]), after}
		}
		return data.Tuple{"", "", s}
	})
}

func separator(v Value) string {
	sep := MustText(v)
	if sep == "" {
		panic(ValueError("the separator is empty"))
	}
	return sep
}

// cutFirst and cutLast take a part from one end of s. An empty sep stands for white space.
func cutFirst(s, sep string) (part, rest string, found bool) {
	if sep != "" {
		return strings.Cut(s, sep)
	}
	rest = strings.TrimLeftFunc(s, isNotSpace)
	return s[:len(s)-len(rest)], strings.TrimLeftFunc(rest, data.IsSpace), rest != ""
}

func cutLast(s, sep string) (part, rest string, found bool) {
	if sep == "" {
		rest = strings.TrimRightFunc(s, isNotSpace)
		return s[len(rest):], strings.TrimRightFunc(rest, data.IsSpace), rest != ""
	}
	if i := strings.LastIndex(s, sep); i >= 0 {
		return s[i+len(sep):], s[:i], true
	}
	return s, "", false
}

func (t *Thread) split(s string, given Value, splits int, cut func(s, sep string) (part, rest string, found bool)) []Value {
	var sep string
	if given != nil {
		sep = separator(given)
	} else if part, rest, _ := cut(s, ""); part == "" {
		s = rest
	}
	if splits < 0 {
		splits = math.MaxInt
	}
	parts := make([]Value, 0, 4)
	for len(parts) < splits {
		part, rest, found := cut(s, sep)
		if !found {
			break
		}
		parts, s = append(parts, part), rest
		CheckItems(len(parts))
	}
	if s != "" || sep != "" {
		parts = append(parts, s)
	}
	t.AllocItems(len(parts))
	return parts
}

// SplitLines is str.splitlines.
func SplitLines(s string, keepEnds bool) []string {
	var lines []string
	for s != "" {
		end, next := data.LineEnd(s)
		if keepEnds {
			end = next
		}
		lines, s = append(lines, s[:end]), s[next:]
		CheckItems(len(lines))
	}
	return lines
}

func defineLayoutMethods(m methodTable) {
	for name, leftShare := range map[string]func(room, width int) int{
		"ljust":  func(_, _ int) int { return 0 },
		"rjust":  func(room, _ int) int { return room },
		"center": func(room, width int) int { return room/2 + room&width&1 },
	} {
		define(m, ofString, name+"(width, fillchar=' ')", func(t *Thread, s string, v []Value) Value {
			width, fill := max(MustInt(v[0]), 0), MustText(v[1])
			if t.Len(fill) != 1 {
				panic(TypeError("the fill must be exactly one character"))
			}
			room := max(width-t.Len(s), 0)
			left := leftShare(room, width)
			return t.Repeat(fill, left) + s + t.Repeat(fill, room-left)
		})
	}
	define(m, ofString, "zfill(width)", func(t *Thread, s string, v []Value) Value {
		sign, rest := cutSign(s)
		return sign + t.Repeat("0", max(MustInt(v[0]), 0)-t.Len(s)) + rest
	})
	define(m, ofString, "expandtabs(tabsize=8)", expandTabs)
}

func expandTabs(t *Thread, s string, v []Value) Value {
	var out strings.Builder
	size, column := MustInt(v[0]), 0
	for char := range strings.SplitSeq(s, "") {
		switch {
		case char == "\t" && size <= 0:
			continue
		case char == "\t":
			char, column = t.Repeat(" ", size-column%size), 0
		case char == "\n" || char == "\r":
			column = 0
		default:
			column++
		}
		out.WriteString(char)
	}
	return out.String()
}

func makeTranslation(t *Thread, _ string, v []Value) Value {
	table := &data.Map{}
	if given, ok := v[0].(*data.Map); ok && v[1] == nil {
		for key, value := range given.All() {
			if char, ok := key.(string); ok && t.Len(char) == 1 {
				key = int([]rune(char)[0])
			}
			t.Store(table, MustInt(key), value)
		}
		return table
	}
	from, to := []rune(MustText(v[0])), []rune(MustText(v[1]))
	if len(from) != len(to) {
		panic(ValueError("the first two arguments of maketrans must be equally long"))
	}
	for i, r := range from {
		t.Store(table, int(r), int(to[i]))
	}
	for _, r := range MustText(v[2]) {
		t.Store(table, int(r), nil)
	}
	return table
}

func translate(t *Thread, s string, v []Value) Value {
	if s != "" && !IsSequence(v[0]) {
		panic(WrongType("expected a dict, got", v[0]))
	}
	return t.Join(t.Items(s), "", func(char Value) string {
		r, _ := utf8.DecodeRuneInString(char.(string))
		with, found := t.Index(v[0], int(r))
		switch {
		case !found:
			return char.(string)
		case with == nil:
			return ""
		case isInteger(with):
			return character(with)
		}
		return MustText(with)
	})
}

// character is Python's chr.
func character(code Value) string {
	n := MustInt(code)
	if n < 0 || n > unicode.MaxRune {
		panic(ValueError("there is no character with that code").About(n))
	}
	return string(rune(n))
}
