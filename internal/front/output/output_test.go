package output

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

var formats = []string{"nested", "json", "yaml", "txt", "raw", "pprint", "newline_values_only", "key"}

func printed(t *testing.T, o Options, v data.Value, failed bool) string {
	t.Helper()
	const earlier = "earlier output \n"
	p, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	buf, err := p.Append([]byte(earlier), v, failed)
	text, kept := strings.CutPrefix(string(buf), earlier)
	if err != nil || !kept {
		t.Fatalf("%s: got %q, %v", o.Format, buf, err)
	}
	return text
}

// The cases were recorded from the outputters of Salt 3006.0.
func TestFormatsMatchSalt(t *testing.T) {
	content, err := os.ReadFile("testdata/salt.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		parsed, err := data.ParseJSON([]byte(line))
		if err != nil {
			t.Fatal(err)
		}
		c := parsed.(*data.Map)
		o := Options{Format: c.Value("format").(string), Color: c.Value("color").(bool)}
		if indent, ok := c.Value("indent").(int); ok {
			o.Indent = &indent
		}
		if got := printed(t, o, c.Value("value"), c.Value("failed").(bool)); got != c.Value("output") {
			t.Errorf("%s as %s: got\n%s\nwant\n%s", c.Value("name"), o.Format, got, c.Value("output"))
		}
	}
}

func TestFormats(t *testing.T) {
	ordered := data.MapOf("b", 1, "a", 2)
	ordered.Ordered = true
	for _, c := range []struct {
		format string
		v      data.Value
		want   string
	}{
		{"", ordered, "b:\n    1\na:\n    2\n"},
		{"", data.MapOf(2, "", 10, "", "a", ""), "10:\n2:\na:\n"},
		{"", data.MapOf("a\nb", "x\r\ny\tz\r\x1b[2J"), "a\\nb:\n    x\n    y\tz\\r\\x1b[2J\n"},
		{"", []byte("ok\xff"), "ok\\xff\n"},
		{"", &data.Map{}, ""},
		{"text", ordered, "b: 1\na: 2\n"},
		{"newline_values_only", data.ListOf(1), "- 1\n"},
		{"key", data.MapOf("other", 1), "other:\n    1\n"},
	} {
		if got := printed(t, Options{Format: c.format}, c.v, false); got != c.want {
			t.Errorf("%s as %q: got %q, want %q", data.Repr(c.v), c.format, got, c.want)
		}
	}
}

func TestBadOptionsSayWhatToDo(t *testing.T) {
	for o, want := range map[Options]string{
		{Format: "jsn"}:        `did you mean "json"?`,
		{Format: "markdown"}:   "the formats are nested, highstate, json",
		{Indent: new(1 << 30)}: "too wide",
	} {
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("New(%+v): got %v, want %q", o, err, want)
		}
	}
}

func TestAValueThatHoldsItselfIsAnError(t *testing.T) {
	loop := &data.Map{}
	loop.Set("self", data.ListOf(loop))
	for _, format := range []string{"nested", "json", "yaml", "pprint"} {
		p, _ := New(Options{Format: format})
		if buf, err := p.Append([]byte("kept"), loop, false); !errors.Is(err, data.ErrTooDeep) || string(buf) != "kept" {
			t.Errorf("%s: got %.20q, %v", format, buf, err)
		}
	}
}

func TestTextAndLines(t *testing.T) {
	const hostile = "é\x1b]0;x\a\x7f\u009b\u202e\xff\t\r\n"
	if got, want := Text(hostile), `é\x1b]0;x\a\x7f\u009b\u202e\xff\t\r\n`; got != want {
		t.Errorf("Text = %q, want %q", got, want)
	}
	if got, want := Lines(hostile), `é\x1b]0;x\a\x7f\u009b\u202e\xff`+"\t\n"; got != want {
		t.Errorf("Lines = %q, want %q", got, want)
	}
}

func FuzzNothingActsOnTheTerminal(f *testing.F) {
	for _, seed := range []string{"\x1b[2J", "a\rb\b\x00", "\x7f\u0085\u009b", "\u202e\u2066", "\x9b\xff", strings.Repeat("\x1b word\n", 20)} {
		f.Add(seed)
	}
	acts := func(r rune) bool { return data.IsControl(r) && r != '\n' && r != '\t' }
	f.Fuzz(func(t *testing.T, text string) {
		m := data.MapOf(text, data.ListOf(text))
		for _, v := range []data.Value{text, []byte(text), m, data.MapOf("local", data.MapOf(text, text), "minions", data.ListOf(text))} {
			for _, format := range formats {
				if got := printed(t, Options{Format: format}, v, false); !utf8.ValidString(got) || strings.ContainsFunc(got, acts) {
					t.Errorf("%s printed %q", format, got)
				}
			}
		}
		if back, err := data.ParseJSON([]byte(printed(t, Options{Format: "json"}, m, false))); !data.Equal(back, m) {
			t.Errorf("JSON came back as %s, %v", data.Repr(back), err)
		}
		if back, err := yaml.Load([]byte(printed(t, Options{Format: "yaml"}, m, false))); utf8.ValidString(text) && !data.Equal(back, m) {
			t.Errorf("YAML came back as %s, %v", data.Repr(back), err)
		}
	})
}

func BenchmarkGrainsOfOneMinion(b *testing.B) {
	grains := &data.Map{}
	for i := range 30 {
		grains.Set(fmt.Sprint("os_", i*7%30), "Debian GNU/Linux 12")
		grains.Set(fmt.Sprint("num_", i*7%30), i*1000)
		grains.Set(fmt.Sprint("ip_", i*7%30), data.MapOf("lo", data.ListOf("127.0.0.1", "::1")))
	}
	for _, format := range formats {
		b.Run(format, func(b *testing.B) {
			p, _ := New(Options{Format: format})
			var buf []byte
			for b.Loop() {
				buf, _ = p.Append(buf[:0], data.MapOf("web1", grains), false)
			}
		})
	}
}
