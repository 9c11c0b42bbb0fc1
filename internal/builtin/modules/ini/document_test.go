package ini

import (
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestUpdate(t *testing.T) {
	for _, c := range []struct{ before, separator, wanted, after string }{
		{"\ufeff[s]\nk=1", "=", "{s: {k: 2, n: 3}}", "\ufeff[s]\nk=2\nn = 3\n"},
		{"[s]\nk = a\n  b\nz = 1\n", "=", `{s: {k: "c\n d"}}`, "[s]\nk = c\n d\nz = 1\n"},
		{"[s]\nk = 1\n[t]\n[s]\nk = 2\n", "=", "{s: {k: 3}}", "[s]\nk = 1\n[t]\n[s]\nk = 3\n"},
		{"[s]\n#k = 1\n  z = 2\n", "=", "{s: {k: 1}}", "[s]\n  k = 1\n  z = 2\n"},
		{"[s]\nk =\n", "=", "{s: {k: 1}, t: {}}", "[s]\nk =1\n\n[t]\n"},
		{"Port\t22\n", " ", "{Port: 23, User: a b}", "Port\t23\nUser a b\n"},
	} {
		d := Parse(c.before, c.separator)
		if _, err := d.Update(fntest.Map(t, c.wanted)); err != nil || d.String() != c.after {
			t.Errorf("%q: got %q, %v; want %q", c.before, d, err, c.after)
		}
		if changes, _ := Parse(c.after, c.separator).Update(fntest.Map(t, c.wanted)); changes.Len() > 0 {
			t.Errorf("%q: a second update changed %s", c.before, data.Repr(changes))
		}
	}
}

func TestWhatWouldBeReadOtherwiseIsRefused(t *testing.T) {
	for _, wanted := range []string{`{"a=b": 1}`, `{"#a": 1}`, `{"": 1}`, `{a: "1\nb = 2"}`, `{a: "1\rb = 2"}`, `{"s]\n[t": {}}`, `{s: {a: {b: 1}}}`} {
		if _, err := Parse("", "=").Update(fntest.Map(t, wanted)); err == nil {
			t.Errorf("%s was written", wanted)
		}
	}
}

func FuzzParseLosesNothing(f *testing.F) {
	f.Add("a = 1\r\n b\n\n[s]\r; c\n=\n[]\nopen")
	f.Fuzz(func(t *testing.T, text string) {
		d := Parse(text, "=")
		if d.String() != text {
			t.Errorf("%q became %q", text, d)
		}
	})
}
