package jinja_test

import (
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/jinja"
)

type rule struct{ leaves, all []string }

// A generator makes random templates from a grammar.
type generator struct {
	*rand.Rand
	rules  map[string]*rule
	symbol *regexp.Regexp
}

func newGenerator(t testing.TB, source rand.Source) *generator {
	t.Helper()
	grammar, err := os.ReadFile("testdata/grammar.txt")
	if err != nil {
		t.Fatal(err)
	}
	g := &generator{rand.New(source), map[string]*rule{"": {leaves: []string{""}}}, regexp.MustCompile(`<([A-Z]\w*)?>`)}
	var current *rule
	for line := range strings.SplitSeq(string(grammar), "\n") {
		if more, ok := strings.CutPrefix(line, "\t"); ok {
			current.all = append(current.all, strings.Split(more, " ; ")...)
		} else if name, choices, ok := strings.Cut(line, ": "); ok && name[0] != '#' {
			current = &rule{leaves: strings.Split(choices, " ; "), all: strings.Split(choices, " ; ")}
			g.rules[name] = current
		}
	}
	return g
}

func (g *generator) expand(name string, depth int) string {
	r := g.rules[name]
	choices := r.leaves
	if len(r.all) > len(r.leaves) {
		if depth--; depth >= 0 {
			choices = r.all
		}
	}
	return g.symbol.ReplaceAllStringFunc(choices[g.IntN(len(choices))], func(s string) string { return g.expand(s[1:len(s)-1], depth) })
}

func (g *generator) flip() bool { return g.IntN(2) == 0 }

// sample expands a symbol for each file, given as name and symbol in turn.
func (g *generator) sample(depth int, files ...string) sample {
	s := sample{Files: map[string]string{}, Lenient: g.IntN(4) == 0}
	for i := 0; i < len(files); i += 2 {
		s.Files[files[i]] = g.expand(files[i+1], depth)
	}
	return s
}

func (g *generator) expressionSample() sample { return g.sample(1+g.IntN(3), "main", "Expression") }

func (g *generator) mistakeSample() sample { return g.sample(0, "main", "Mistake") }

func (g *generator) formatSample() sample { return g.sample(0, "main", "Format") }

func (g *generator) tokenSample() sample { return g.sample(0, "main", "Tokens") }

func (g *generator) statementSample() sample {
	return g.sample(1+g.IntN(3), "main", "Main", "lib", "Lib")
}

func (g *generator) inheritanceSample() sample {
	return g.sample(1, "main", "Child", "middle", "Middle", "base", "Root")
}

func (g *generator) whitespaceSample() sample {
	s := g.sample(2, "main", "Spaced")
	o := jinja.Syntax{
		TrimBlocks: g.flip(), LstripBlocks: g.flip(), KeepTrailingNewline: g.flip(),
		NewlineSequence: []string{"\n", "\n", "\r\n", "\r"}[g.IntN(4)],
	}
	s.Settings = map[string]any{
		"trim_blocks": o.TrimBlocks, "lstrip_blocks": o.LstripBlocks,
		"keep_trailing_newline": o.KeepTrailingNewline, "newline_sequence": o.NewlineSequence,
	}
	spellings := []string{"¶", "\n", "→", "\t", "↵", "\r"}
	if g.flip() {
		o.LineStatementPrefix, o.LineCommentPrefix = "%", "##"
		s.Settings["line_statement_prefix"], s.Settings["line_comment_prefix"] = "%", "##"
	}
	if g.IntN(4) == 0 {
		o.BlockStart, o.BlockEnd, o.VariableStart, o.VariableEnd, o.CommentStart, o.CommentEnd = "<%", "%>", "<%=", "%>", "<!--", "-->"
		for _, d := range [][3]string{
			{"block_start", "{%", o.BlockStart}, {"block_end", "%}", o.BlockEnd},
			{"variable_start", "{{", o.VariableStart}, {"variable_end", "}}", o.VariableEnd},
			{"comment_start", "{#", o.CommentStart}, {"comment_end", "#}", o.CommentEnd},
		} {
			s.Settings[d[0]+"_string"], spellings = d[2], append(spellings, d[1], d[2])
		}
	}
	s.Files["main"], s.syntax = strings.NewReplacer(spellings...).Replace(s.Files["main"]), o
	return s
}
