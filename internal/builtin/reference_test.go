package builtin

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

var update = flag.Bool("update", false, "rewrite docs/reference")

const preface = `<!-- Written from the argument structs by: go generate ./internal/builtin -->

# %s

%s
An argument with no line of its own means what it last meant in the same module.

`

func TestReferenceIsCurrent(t *testing.T) {
	states := States()
	for file, p := range map[string]*page{
		"functions.md": newPage("Execution functions", "Arguments after a `*` can be given only by name. See also [functions](../functions.md).", Modules(), nil),
		"runners.md":   newPage("Runners", "`salt-run` calls these. Arguments after a `*` can be given only by name.", Runners(), nil),
		"wheel.md":     newPage("Wheel functions", "[Reactions](../reactor.md) and [orchestrations](../orchestration.md) call these.", Master().Wheel, nil),
		"states.md": newPage("State functions", "Each also takes [requisites and the global arguments](../states.md). "+
			"To give one that Brine lacks is an error.", states.Functions(), states),
	} {
		path := filepath.Join("../../docs/reference", file)
		if *update {
			if err := os.WriteFile(path, []byte(p.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		present, _ := os.ReadFile(path) // A missing one differs.
		if diff := cmp.Diff(string(present), p.String()); diff != "" {
			t.Errorf("%s is out of date; run go generate ./internal/builtin\n%s", file, diff)
		}
		for _, name := range p.undocumented {
			t.Errorf("%s: %s has no documentation", file, name)
		}
	}
}

// A page is the reference for one kind of function.
type page struct {
	strings.Builder
	meanings     map[string]string // of the arguments so far in this module
	undocumented []string
}

// newPage takes states only if functions are those of it.
func newPage(title, remark string, functions *fn.Registry, states *state.Registry) *page {
	p, names := &page{}, functions.Names()
	fmt.Fprintf(p, preface, title, remark)
	var links []string
	for _, name := range names {
		module, _, _ := strings.Cut(name, ".")
		links = append(links, fmt.Sprintf("[%s](#%[1]s)", module))
	}
	fmt.Fprintln(p, strings.Join(slices.Compact(links), " · "))
	previous := ""
	for _, name := range names {
		if module, _, _ := strings.Cut(name, "."); module != previous {
			previous, p.meanings = module, map[string]string{}
			fmt.Fprintf(p, "\n## %s\n", module)
		}
		f, _ := functions.Find(name)
		p.describe(f, states)
	}
	return p
}

func (p *page) describe(f *fn.Function, states *state.Registry) {
	var labels, lines []string
	explain := func(label, name, doc string) {
		labels = append(labels, label)
		if doc == "" {
			p.undocumented = append(p.undocumented, f.Name+"("+name+")")
		} else if p.meanings[name] != doc {
			p.meanings[name] = doc
			lines = append(lines, fmt.Sprintf("- `%s`: %s\n", name, escape(doc)))
		}
	}
	rest, keyword := f.Variadic()
	starred := states != nil // A state has no positions.
	star := func() {
		if rest.Name != "" {
			explain("*"+rest.Name, "*"+rest.Name, rest.Doc)
		} else if !starred {
			labels = append(labels, "*")
		}
		rest, starred = fn.Param{}, true
	}
	for _, param := range f.Params() {
		if param.KeywordOnly {
			star()
		}
		label, doc := param.Name, param.Doc
		if !param.Required {
			label += "=" + data.Repr(param.Default)
		}
		if param.Alias != "" {
			doc += " (also called " + param.Alias + ")"
		}
		explain(label, param.Name, doc)
	}
	if rest.Name != "" {
		star()
	}
	if keyword.Name != "" {
		explain("**"+keyword.Name, "**"+keyword.Name, keyword.Doc)
	}
	if states != nil && len(states.Traits(f.Name).Lacks) > 0 {
		lines = append(lines, "- Brine lacks `"+strings.Join(states.Traits(f.Name).Lacks, "`, `")+"`\n")
	}
	fmt.Fprintf(p, "\n**%s**`(%s)` %s\n%s", f.Name, strings.Join(labels, ", "), escape(f.Summary), strings.Join(lines, ""))
}

// escape keeps plain text from being read as Markdown.
var escape = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "__", `\_\_`, "\n", " ").Replace
