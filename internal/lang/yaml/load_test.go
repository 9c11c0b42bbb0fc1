package yaml

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// recordings returns the cases of a file, which were recorded from Salt 3006.0.
func recordings(t *testing.T, path string) (cases []*data.Map) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		c, err := data.ParseJSON([]byte(line))
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c.(*data.Map))
	}
	return cases
}

func TestLoadMatchesSalt(t *testing.T) {
	for _, c := range recordings(t, "testdata/load.jsonl") {
		clean := data.Str(c.Value("yaml"))
		for _, src := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
			got, err := Load([]byte(src))
			if want := data.Repr(c.Value("value")); err != nil || data.Repr(got) != want {
				t.Errorf("%s: got %s, %v; want %s", c.Value("name"), data.Repr(got), err, want)
			}
		}
	}
}

func TestLoad(t *testing.T) {
	for src, want := range map[string]string{
		"":                                    "None",
		"# only a comment\n":                  "None",
		"---\n...\n":                          "None",
		"[0644, 000, 089, -010, 0o7, 0x1F]":   "[644, 0, '089', -8, '0o7', 31]",
		"[-1:30, .inf, -.INF, .nan, 1_0]":     "[-90, inf, -inf, nan, 10]",
		"9223372036854775808":                 "'9223372036854775808'",
		"922337203685477580:30":               "'922337203685477580:30'",
		"{1: a, '2': b, off: c, ~: d}":        "{1: 'a', '2': 'b', False: 'c', None: 'd'}",
		"[!!float 1, !!int '010', ! '1']":     "[1.0, 10, 1]",
		"[!!binary YQ==, !!python/unicode 1]": "[b'a', '1']",
		"!!omap {b: 1, a: 2}":                 "{'b': 1, 'a': 2}",
		"!!omap [b: 1, a: 2]":                 "[('b', 1), ('a', 2)]",
		"!!set {a, b}":                        "['a', 'b']",
		"'<<': 1":                             "{'<<': 1}",
		"é: 1\r\nb: 'x'#c\r\nc: [cat, -]#d":   "{'é': 1, 'b': 'x', 'c': ['cat', '-']}",
		"%YAML 1.2\n---\non":                  "True",
		"a:\n  b: [\n1,\n]":                   "{'a': {'b': [1]}}",
	} {
		if got, err := Load([]byte(src)); err != nil || data.Repr(got) != want {
			t.Errorf("Load(%q) = %s, %v; want %s", src, data.Repr(got), err, want)
		}
	}
}

func TestAliasesAreOrderedCopies(t *testing.T) {
	v, _ := Load([]byte("a: &x {k: 1}\nb: *x"))
	a, b := v.(*data.Map).Value("a").(*data.Map), v.(*data.Map).Value("b").(*data.Map)
	if a == b || !a.Ordered || !b.Ordered {
		t.Errorf("got %p %+v and %p %+v", a, a, b, b)
	}
}

// bomb returns a line in which each anchor holds the one before it ten times.
func bomb(first, form string) string {
	items := []string{"&n0 " + first}
	for i := range 12 {
		items = append(items, fmt.Sprintf("&n%d "+form, i+1, strings.Repeat(fmt.Sprintf("*n%d,", i), 10)))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func TestErrorsGiveTheLineAndNoValue(t *testing.T) {
	for _, c := range []struct {
		src     string
		line    int
		problem string
	}{
		{"a: hunter2\na: hunter2", 2, "conflicting ID 'a'"},
		{"1: a\ntrue: b", 2, "conflicting ID"},
		{"a: 1\n---\nb: 2", 2, "second document"},
		{"a: 1\nb: *hunter2", 2, "no anchor"},
		{"a:\n\tb: hunter2", 2, "tab"},
		{"a: @hunter2", 1, "quote the text"},
		{"a: 1\nb: !hunter2", 2, "unknown tag"},
		{"a: 1\nb: &hunter2!", 2, "malformed anchor"},
		{"a: !!python/object/apply:os.system [hunter2]", 1, "unknown tag"},
		{"a: !!int hunter2", 1, "not a valid !!int"},
		{"a: {{ hunter2 }}", 1, "cannot be a key"},
		{"a: 1\n: hunter2", 2, "no key"},
		{"a: 1\nb: 'hunter2\n", 3, "starts on line 2"},
		{"a: 1\nb: hunter2\x01", 2, "control characters"},
		{"a: 1\nb: hunter2\xff", 2, "UTF-8"},
		{"a\x00:\x00 \x001\x00", 1, "save the file as UTF-8"},
		{"a:\u00a0hunter2\nb: 1", 2, "no-break space"},
		{"a:\n\u00a0\u00a0b: hunter2", 2, "no-break space"},
		{strings.Repeat("[", 20_000), 1, "200 levels deep"},
		{"<<: hunter2", 1, "merged"},
		{"!!pairs [hunter2]", 1, "one key"},
		{"&a [*a]", 1, "its own anchor"},
		{"&a {<<: *a}", 1, "its own anchor"},
		{"<<: &a {<<: *a}", 1, "levels deep"},
		{strings.Repeat("[", 300) + strings.Repeat("]", 300), 1, "levels deep"},
		{bomb("x", "[%s]"), 1, "too much data: the limit is 1048576"},
		{bomb("{}", "{<<: [%s]}"), 1, "too much data"},
	} {
		_, err := Load([]byte(c.src))
		e, ok := errors.AsType[*Error](err)
		if !ok || e.Line != c.line || !strings.Contains(e.Problem, c.problem) || strings.Contains(e.Error(), "hunter2") {
			t.Errorf("Load(%.40q): got %v; want %q on line %d", c.src, err, c.problem, c.line)
		}
	}
}

func TestLinesFindKeys(t *testing.T) {
	_, lines, err := LoadWithLines([]byte("base: &b\n  off: 1\n\ngroups:\n  <<: *b\n  web: [x]\n"))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]int{
		"groups": 4, "groups web": 6, "groups off": 2, "base False": 2, "groups web x": 0, "absent": 0, "": 0,
	} {
		if got := lines.Of(strings.Fields(path)...); got != want {
			t.Errorf("Of(%s) = %d, want %d", path, got, want)
		}
	}
	if got := (Lines{}).Of("a"); got != 0 {
		t.Errorf("the zero Lines found line %d", got)
	}
}

func TestArgumentKeepsWhatYAMLWouldLose(t *testing.T) {
	for _, text := range []string{"---", "!", "&p@ss", "*x", "a\tb", "1_0", "echo a: b", "- a", " [1]", "x #y", "!!binary YQ=="} {
		if got := Argument(text); got != text {
			t.Errorf("Argument(%q) = %s", text, data.Repr(got))
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{"a: &x [1, 0644, 1:30.5]\nb: {<<: {k: *x}}", "- |\n  text\n- 'q'#c", "!!omap [a: !!binary YQ==]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, src string) {
		v, err := Load([]byte(src))
		if _, ok := errors.AsType[*Error](err); err != nil && !ok {
			t.Fatalf("got a %T: %v", err, err)
		}
		if _, err := data.Pack(Argument(src)); err != nil {
			t.Fatal(err)
		}
		if !strings.ContainsAny(src, "\r\ufeff") && utf8.ValidString(src) {
			if saved, _ := Load([]byte("\ufeff" + strings.ReplaceAll(src, "\n", "\r\n"))); data.Repr(saved) != data.Repr(v) {
				t.Fatalf("it loads as %s, and from Windows as %s", data.Repr(v), data.Repr(saved))
			}
		}
		text, err := Dump(v, DumpOptions{})
		if err == nil {
			_, err = Load([]byte(text))
		}
		if err != nil {
			t.Fatalf("dumped as %q: %v", text, err)
		}
	})
}

func TestShortCutsGiveWhatTheParserDoes(t *testing.T) {
	pieces := []string{"", "0", "1", "9", "0x", "0b", "e", "_", ".", "-", "/", "{", "}", "no", "null", "inf", "2020-01-01", "[]", ":", " "}
	for _, a := range pieces {
		for _, b := range pieces {
			for _, c := range pieces {
				src := []byte(a + b + c)
				got, gotErr := Load(src)
				want, _, wantErr := LoadWithLines(src)
				if data.Repr(got) != data.Repr(want) || fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
					t.Errorf("%q: got %s, %v; want %s, %v", src, data.Repr(got), gotErr, data.Repr(want), wantErr)
				}
			}
		}
	}
}

// FuzzTyping holds the short cuts in the typing of a bare word to the parser, and to YAML 1.1's forms.
func FuzzTyping(f *testing.F) {
	for _, seed := range []string{"0644", "-0x_1f", "1:30:00", "1_0.5e+3", ".NaN", "2024-1-2 3:04:05.6 +1", "0b_", "9223372036854775808", "a{b}", "off"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, word string) {
		quick, quickErr := Load([]byte(word))
		parsed, _, err := LoadWithLines([]byte(word))
		if (err == nil) != (quickErr == nil) || data.Repr(quick) != data.Repr(parsed) {
			t.Fatalf("it loads as %s, %v, and parses as %s, %v", data.Repr(quick), quickErr, data.Repr(parsed), err)
		}
		tag := impliedTag(word)
		isNumeral := word != "" && strings.Trim(word, "0123456789") == "" // Salt reads 089 too.
		if isInt := intForm().MatchString(word); isInt && tag != "!!int" || tag == "!!int" && !isInt && !isNumeral ||
			(tag == "!!float") != floatForm().MatchString(word) || (tag == "!!timestamp") != dateForm().MatchString(word) {
			t.Fatalf("it is typed %s", tag)
		}
		if n, err := strconv.Atoi(word); err == nil && strconv.Itoa(n) == word && quick != n {
			t.Fatalf("it loads as %s", data.Repr(quick))
		}
	})
}
