package data

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestJSONFollowsPython(t *testing.T) {
	m := MapOf("b", ListOf[Value](1.0, &Map{}), "a", Tuple{})
	for _, c := range []struct {
		v    Value
		o    JSONOptions
		want string
	}{
		{m, JSONOptions{}, `{"b": [1.0, {}], "a": []}`},
		{m, JSONOptions{SortKeys: true, ItemSeparator: ",", KeySeparator: ":"}, `{"a":[],"b":[1.0,{}]}`},
		{m, JSONOptions{Indent: new(1)}, "{\n \"b\": [\n  1.0,\n  {}\n ],\n \"a\": []\n}"},
		{ListOf(1, 2), JSONOptions{Indent: new(0)}, "[\n1,\n2\n]"},
		{MapOf(nil, math.NaN(), true, math.Inf(-1), 2.5, []byte("x")), JSONOptions{}, `{"null": NaN, "true": -Infinity, "2.5": "b'x'"}`},
		{"é\"\\/\n\x1b\x7f", JSONOptions{}, `"é\"\\/\n\u001b` + "\x7f\""},
		{"é😀\x7f", JSONOptions{EnsureASCII: true}, `"\u00e9\ud83d\ude00\u007f"`},
		{"é\x7f\u009b\u202e\xff", JSONOptions{EscapeControls: true}, `"é\u007f\u009b\u202e\udcff"`},
	} {
		if got, err := JSON(c.v, c.o); err != nil || string(got) != c.want {
			t.Errorf("got %s, %v; want %s", got, err, c.want)
		}
	}
	if _, err := JSON(holdsItself(), JSONOptions{}); !errors.Is(err, ErrTooDeep) {
		t.Errorf("a list that holds itself: got %v", err)
	}
}

func TestParseJSON(t *testing.T) {
	for src, want := range map[string]string{
		"\ufeff { \"b\" : 1 ,\r\n\"a\": 1.0, \"b\": 2 } ":  "{'b': 2, 'a': 1.0}",
		`[-0, 1E2, 1e999, -Infinity, 9223372036854775808]`: "[0, 100.0, inf, -inf, '9223372036854775808']",
		`"\/\u00e9\ud83d\ude00\ud83d\udcff\ud83dx"`:        "'/é😀📿\ufffdx'",
	} {
		if got := Repr(parsed(t, src)); got != want {
			t.Errorf("%s: got %s, want %s", src, got, want)
		}
	}
}

func TestParseJSONSaysWhere(t *testing.T) {
	for src, want := range map[string]string{
		"":                       "line 1, column 1: expected a value",
		"[1,\n ]":                "line 2, column 2: expected a value",
		"{\"é\": 1 2}":           "line 1, column 9: expected ',' or '}'",
		"{a: 1}":                 "expected a key",
		`{"a" 1}`:                "expected ':'",
		"01":                     "after the value",
		"1.":                     "expected a digit",
		"\"a\nb\"":               "not closed",
		`"\u12"`:                 "no valid escape",
		strings.Repeat("[", 999): "levels deep",
	} {
		if _, err := ParseJSON([]byte(src)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", src, err, want)
		}
	}
}

func TestJSONKeepsTypesAndOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := values(3).Draw(t, "v")
		text, err := JSON(v, JSONOptions{EnsureASCII: rapid.Bool().Draw(t, "ascii")})
		if err != nil {
			t.Fatal(err)
		}
		if back, err := ParseJSON(text); err != nil || Repr(back) != Repr(v) {
			t.Fatalf("%s: got %s, %v", text, Repr(back), err)
		}
	})
}

func FuzzParseJSON(f *testing.F) {
	f.Add(`{"a": [1, -2.5e+3, true, null, "\u00e9\n"], "b": {}}`)
	f.Fuzz(func(t *testing.T, src string) {
		_, err := ParseJSON([]byte(src))
		standard := !strings.ContainsAny(src, "NI\ufeff") && len(src) < MaxDepth
		if standard && (err == nil) != json.Valid([]byte(src)) {
			t.Fatalf("encoding/json disagrees with: %v", err)
		}
	})
}

func BenchmarkParseRoster(b *testing.B) {
	roster := &Map{}
	for i := range 10_000 {
		grains := MapOf("id", fmt.Sprint("web", i))
		for j := range 40 {
			grains.Set(fmt.Sprint("text_grain_", j), "Debian GNU/Linux 12 (bookworm)")
			grains.Set(fmt.Sprint("list_grain_", j), ListOf[Value](j, "127.0.0.1"))
		}
		roster.Set(grains.Value("id"), grains)
	}
	src, _ := JSON(roster, JSONOptions{Indent: new(4)})
	b.SetBytes(int64(len(src)))
	for b.Loop() {
		if _, err := ParseJSON(src); err != nil {
			b.Fatal(err)
		}
	}
}
