package cron

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/textedit"
)

// These words are Salt's, so that either program finds the other's entries.
const (
	managedLine    = "# Lines below here are managed by Salt, do not edit"
	identifierMark = "SALT_CRON_IDENTIFIER"
	noIdentifier   = "NO ID SET"
	disabledMark   = "#DISABLED#"
)

// An Outcome says what an edit did, in the words that the functions return.
type Outcome string

// The outcomes.
const (
	Present Outcome = "present"
	New     Outcome = "new"
	Updated Outcome = "updated"
	Removed Outcome = "removed"
	Absent  Outcome = "absent"
)

// Changed reports whether the crontab needs to be installed again.
func (o Outcome) Changed() bool { return o != Present && o != Absent }

// A Tab is a user's crontab. Only what follows the managed line is looked at, and entries that an edit
// does not touch keep their text.
type Tab struct {
	own     string // the user's own lines
	entries []entry
}

// Salt keeps the kinds of entry in this order.
type kind int

const (
	other kind = iota
	variable
	timed
	special
)

// An entry is one line, or a job with the comment lines above it.
type entry struct {
	kind        kind
	text        string
	job         Job
	name, value string // of a variable
}

// Parse reads a crontab.
func Parse(text string) *Tab {
	t := &Tab{}
	lines := textedit.Lines(text)
	start := slices.IndexFunc(lines, func(line string) bool { return textedit.Chomp(line) == managedLine })
	if start < 0 {
		start = len(lines)
	}
	for _, line := range lines[:start] {
		t.own += strings.TrimSuffix(line, "\n") + "\n"
	}
	var comments []string
	flush := func() {
		for _, line := range comments {
			t.entries = append(t.entries, entry{text: line})
		}
		comments = nil
	}
	for _, line := range lines[min(start+1, len(lines)):] {
		e := parseLine(strings.TrimSuffix(line, "\n") + "\n")
		switch {
		case e.kind >= timed:
			e.job.readComments(comments)
			e.text, comments = strings.Join(comments, "")+e.text, nil
		case e.kind == other && (strings.HasPrefix(line, "#") || comments != nil && strings.TrimSpace(line) == ""):
			comments = append(comments, e.text)
			continue
		}
		flush()
		t.entries = append(t.entries, e)
	}
	flush()
	return t
}

func parseLine(text string) entry {
	line, disabled := strings.CutPrefix(strings.TrimSpace(text), disabledMark)
	e := entry{text: text, job: Job{Commented: disabled}}
	if line == "" || line[0] == '#' {
		return e
	}
	if name, value, found := strings.Cut(line, "="); found && !disabled && len(strings.Fields(name)) == 1 {
		e.kind, e.name, e.value = variable, strings.TrimSpace(name), strings.TrimSpace(value)
		return e
	}
	kind := timed
	if line[0] == '@' {
		kind = special
		e.job.Special, line = cutWord(line)
	} else {
		for i := range e.job.Times {
			e.job.Times[i], line = cutWord(line)
		}
	}
	if line != "" {
		e.kind, e.job.Command = kind, line
	}
	return e
}

func cutWord(text string) (word, rest string) {
	end := strings.IndexAny(text, " \t")
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimLeft(text[end:], " \t")
}

func (t *Tab) String() string {
	var text strings.Builder
	text.WriteString(t.own + managedLine + "\n")
	for _, e := range t.entries {
		text.WriteString(e.text)
	}
	return text.String()
}

// add puts an entry last among its kind.
func (t *Tab) add(e entry) {
	at := slices.IndexFunc(t.entries, func(later entry) bool { return later.kind > e.kind })
	if at < 0 {
		at = len(t.entries)
	}
	t.entries = slices.Insert(t.entries, at, e)
}

func (t *Tab) remove(unwanted func(entry) bool) Outcome {
	before := len(t.entries)
	if t.entries = slices.DeleteFunc(t.entries, unwanted); len(t.entries) == before {
		return Absent
	}
	return Removed
}

// SetVariable sets a variable for all managed jobs.
func (t *Tab) SetVariable(name, value string) (Outcome, error) {
	value = cmp.Or(strings.TrimSpace(value), `""`)
	if err := cmp.Or(textedit.CheckWord("name", name, "=#@"), textedit.CheckOneLine("value", value)); err != nil {
		return "", err
	}
	if slices.ContainsFunc(t.entries, func(e entry) bool { return e.name == name && e.value == value }) {
		return Present, nil
	}
	outcome := New
	if t.RemoveVariable(name) == Removed {
		outcome = Updated
	}
	t.add(parseLine(name + "=" + value + "\n"))
	return outcome, nil
}

// RemoveVariable removes a variable.
func (t *Tab) RemoveVariable(name string) Outcome {
	return t.remove(func(e entry) bool { return e.kind == variable && e.name == name })
}
