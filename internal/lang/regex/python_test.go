package regex

import (
	"bytes"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

var patternCount = flag.Int("patterns", 3000, "how many generated patterns to compare with Python")

// oracle prints a line for each case, in the form that answer gives.
const oracle = `
import json, re, sys
for c in json.load(sys.stdin):
    try:
        r, s = re.compile(c["Pattern"], c["Flags"]), c["Text"]
    except Exception:
        print("malformed")
        continue
    try:
        replaced = r.subn(c["Template"], s)
    except Exception:
        replaced = None
    found = [m and (m[0], m.groups()) for m in (r.match(s), r.fullmatch(s), r.search(s))]
    print((found, bool(found[0]), r.findall(s), r.split(s), replaced, re.escape(s)))
`

type pythonCase struct {
	Pattern, Text, Template string
	Flags                   Flags
}

func (c pythonCase) answer() string {
	re, err := Compile(c.Pattern, c.Flags)
	if err != nil {
		return "malformed"
	}
	found := &data.List{}
	for _, find := range []func(string) (*Match, error){re.Match, re.FullMatch, re.Search} {
		var v data.Value
		if m, err := find(c.Text); err != nil {
			return err.Error()
		} else if m != nil {
			v = data.Tuple{m.String(), m.Groups(nil)}
		}
		found.Items = append(found.Items, v)
	}
	var replaced data.Value
	if text, n, err := re.Sub(c.Text, c.Template, 0); err == nil {
		replaced = data.Tuple{text, n}
	}
	matches, _ := re.Matches(c.Text)
	all, _ := re.FindAll(c.Text)
	pieces, _ := re.Split(c.Text, 0)
	return data.Repr(data.Tuple{found, matches, data.ListOf(all...), data.ListOf(pieces...), replaced, Escape(c.Text)})
}

type generator struct{ *rand.Rand }

func (g generator) pick(choices string) string {
	all := strings.Split(choices, " ")
	return strings.NewReplacer("␣", " ", "␤", "\n").Replace(all[g.IntN(len(all))])
}

func (g generator) several(most int, choices string) string {
	var text strings.Builder
	for range g.IntN(most + 1) {
		text.WriteString(g.pick(choices))
	}
	return text.String()
}

func (g generator) pattern(depth int) string {
	var text strings.Builder
	for range 1 + g.IntN(3) {
		switch n := g.IntN(20); {
		case n < 5 && depth > 0:
			text.WriteString(g.pick(`( ( ( (?: (?P<n> (?= (?! (?<= (?<! (?> (?i: (?-i: (?s: (?m: (?x: (?(1) (?(n)`) + g.pattern(depth-1) + ")")
		case n < 8:
			text.WriteString(g.pick(`[ [ [^`) + g.several(3, `a b A-Z a-c é - ] [ ^ \d \D \w \W \s \S \b \n \1 \x41 [:alpha:] -[a]`) + "]")
		case n < 9:
			text.WriteString(g.pick(`( ) (? (?i) (?#c) (?<n>a) { } {,} {1 ] \ \8 \0 \101 \u00e9 \x4 \p{L} \z \- \é #c␤ (?P=n) \1 \1 \2 *`))
		default:
			text.WriteString(g.pick(`a a a b b A É k i 1 - ␣ ␤ 😀 . . | | ^ $ \A \Z \b \B \d \D \w \W \s \S`))
		}
		if g.IntN(4) == 0 {
			text.WriteString(g.pick(`* + ? * + ? *? +? ?? {2} {,2} {1,} {1,2}? {0}`))
		}
	}
	return text.String()
}

func TestAgreesWithPython(t *testing.T) {
	if exec.Command("python3", "-c", "import sys; sys.exit(sys.version_info[:2] != (3, 11))").Run() != nil {
		t.Skip("needs Python 3.11 as python3")
	}
	cases := []pythonCase{
		{Pattern: `a*+a|a++b|a?+`, Text: "aab a"},
		{Pattern: `(?a:\w)(?a:x(?u:\w))`, Text: "éxé axé"},
		{Pattern: `[\U0001f600-\U0001f64f]{2}`, Text: "a😀😀"},
	}
	g := generator{rand.New(rand.NewPCG(1, 2))}
	for range *patternCount {
		cases = append(cases, pythonCase{
			Pattern:  g.several(1, `(?i) (?a) (?ai) (?x) (?s) (?m) (a) (?P<n>a)?`) + g.pattern(2),
			Text:     g.several(7, "a a a b b A B é É K \u212a İ ı 1 ٣ ² _ - ] ␣ ␤ \x1c \u00a0 \u0301 😀"),
			Template: g.several(2, `x x \1 \g<0> \g<n> \g<1> \n \0 \101 \18 \q \- \\ $1 \ \g`),
			Flags:    []Flags{0, 0, 0, IgnoreCase, Multiline | DotAll, Verbose, ASCII}[g.IntN(7)],
		})
	}
	input, err := json.Marshal(cases)
	if err != nil {
		t.Fatal(err)
	}
	python := exec.Command("python3", "-X", "utf8", "-W", "ignore", "-c", oracle)
	python.Stdin = bytes.NewReader(input)
	output, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range strings.SplitN(strings.TrimSpace(string(output)), "\n", len(cases)) {
		if got := cases[i].answer(); got != want {
			t.Errorf("%#v\n got %s\nwant %s", cases[i], got, want)
		}
	}
}
