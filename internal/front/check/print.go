package check

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/front/output"
)

const minionsShown = 3

// Text returns the report for a terminal, with the findings of some scopes. Without notes it only counts those.
func (r *Report) Text(scopes []Scope, notes bool) string {
	headings := map[Scope]string{Master: "Before you swap the master", Minion: "Before you convert minions (stock minions are not affected)"}
	var out strings.Builder
	for _, scope := range scopes {
		heading := headings[scope] + ":\n"
		for _, f := range r.Findings {
			if f.Scope == scope && (notes || f.Severity != Note) {
				out.WriteString(heading + "  " + output.Text(f.String()) + "\n")
				heading = ""
			}
		}
		if heading == "" {
			out.WriteString("\n")
		}
	}
	fmt.Fprintf(&out, "Read %s and rendered %s.\n", counted(r.Files, "file"), counted(r.Minions, "minion"))
	for _, scope := range scopes {
		fmt.Fprintf(&out, "%s: %s, %s, %d unchecked, %s\n", scope, counted(r.Count(scope, Error), "error"),
			counted(r.Count(scope, Warning), "warning"), r.Count(scope, Unchecked), counted(r.Count(scope, Note), "note"))
	}
	return out.String()
}

func (f Finding) String() string {
	text := string(f.Severity) + ": " + f.Message
	if f.Line > 0 {
		text = fmt.Sprintf("%s:%d: %s", f.File, f.Line, text)
	} else if f.File != "" {
		text = f.File + ": " + text
	}
	switch n := len(f.Minions); {
	case n > minionsShown:
		text += fmt.Sprintf(" [%s and %d more]", strings.Join(f.Minions[:minionsShown], ", "), n-minionsShown)
	case n > 0:
		text += " [" + strings.Join(f.Minions, ", ") + "]"
	case f.Conditional && f.Severity != Note:
		text += " [in a branch]"
	}
	return text
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
