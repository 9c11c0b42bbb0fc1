package yaml

import (
	"errors"
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestDumpMatchesSalt(t *testing.T) {
	for _, c := range recordings(t, "testdata/dump.jsonl") {
		o := DumpOptions{
			Flow:   Flow(c.Value("flow").(int)),
			Indent: c.Value("indent").(int),
			Width:  c.Value("width").(int),
			ASCII:  c.Value("ascii").(bool),
		}
		if got, err := Dump(c.Value("value"), o); err != nil || got != c.Value("yaml") {
			t.Errorf("%s %+v: got %v\n%s\nwant\n%s", c.Value("name"), o, err, got, c.Value("yaml"))
		}
	}
}

func TestDump(t *testing.T) {
	ordered := data.MapOf("b", 1, "a", 2)
	ordered.Ordered = true
	for _, c := range []struct {
		v    data.Value
		o    DumpOptions
		want string
	}{
		{ordered, DumpOptions{}, "b: 1\na: 2\n"},
		{ordered, DumpOptions{SortKeys: true}, "a: 2\nb: 1\n"},
		{data.MapOf("b", 1, 0, 2), DumpOptions{}, "b: 1\n0: 2\n"},
		{data.Tuple{math.NaN(), math.Inf(-1)}, DumpOptions{Flow: FlowAuto}, "[.nan, -.inf]\n"},
		{data.MapOf("k", []byte("ab")), DumpOptions{}, "k: !!binary |\n  YWI=\n"},
		{data.Tuple{"\xff"}, DumpOptions{Flow: FlowAlways}, `[!!binary "/w==\n"]` + "\n"},
		{"a\u202eb", DumpOptions{}, `"a\u202Eb"` + "\n"},
	} {
		if got, err := Dump(c.v, c.o); err != nil || got != c.want {
			t.Errorf("Dump(%s, %+v) = %q, %v; want %q", data.Repr(c.v), c.o, got, err, c.want)
		}
	}
}

func TestDumpRefusesWhatCannotBeLoaded(t *testing.T) {
	loop := &data.List{}
	loop.Items = append(loop.Items, loop)
	if _, err := Dump(loop, DumpOptions{}); !errors.Is(err, data.ErrTooDeep) {
		t.Errorf("a list that holds itself: got %v", err)
	}
	for _, v := range []data.Value{data.MapOf(data.Tuple{1}, 2), struct{}{}} {
		if text, err := Dump(v, DumpOptions{}); err == nil {
			t.Errorf("got %q, want an error", text)
		}
	}
}

func FuzzDumpLoadsBack(f *testing.F) {
	for i, seed := range []string{"", "off", "- a: #b", "a\n\n b \n", "\x1b\u0085\u2028\ufeff", strings.Repeat("it's a  word ", 20)} {
		f.Add(seed, 1e17, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, number float64, style uint8) {
		if !utf8.ValidString(text) || math.IsNaN(number) {
			t.Skip("never equal to what it loads as")
		}
		o := DumpOptions{Flow: Flow(style % 3), Indent: int(style % 11), Width: int(style % 31), ASCII: style > 200}
		for _, v := range []data.Value{text, data.MapOf(text, data.ListOf[data.Value](text, number, data.MapOf([]byte(text), text)))} {
			dumped, err := Dump(v, o)
			if err != nil {
				t.Fatal(err)
			}
			if back, err := Load([]byte(dumped)); err != nil || !data.Equal(back, v) {
				t.Fatalf("%s was dumped as %q and loaded as %s, %v", data.Repr(v), dumped, data.Repr(back), err)
			}
		}
	})
}
