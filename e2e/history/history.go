// Package history checks what a fleet was told, what it answered and what its machines really did, against Brine's promises.
//
// It imports nothing of Brine's, so it cannot share a fault with it.
package history

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// Never ends a command that did not end, and a change that was not confirmed, which may yet be made at any time.
const Never = time.Duration(math.MaxInt64)

// A Span is when something happened, counted from the start of the history.
type Span struct{ Start, End time.Duration }

// Every host starts with this role and an accepted key, and its master knows both.
const (
	FirstRole   = "a"
	Accepted    = "accepted"
	NotAccepted = "not accepted"
)

// A History is all that is known of a fleet over some time.
type History struct {
	Hosts   []string // that have a minion
	Crashed []string // those whose minion was stopped or killed, which may cut a job short

	Roles    []Write
	Keys     []Write
	KeyReads []Read
	Jobs     []*Job
	Runs     []Run
	Notes    []Note
}

// A Write changes the role grain of a host, or the standing of its key.
type Write struct {
	Span
	Host, Value string
	Known       bool // to the master, by its end
}

// A Read is what a master said of a host's key.
type Read struct {
	Span
	Master, Host, Value string
}

// A Run is a job's command starting on a host, as the command itself recorded it.
type Run struct {
	At        time.Duration
	Job, Host string
	Value     string // that it prints when it ends, and that no other run does
}

// A Note is for whoever reads the history. The checker ignores it.
type Note struct {
	At   time.Duration
	Text string
}

// A Target selects the hosts that meet all its conditions.
type Target struct {
	List    []string // nil for any
	Prefix  string
	Role    string // empty for any
	NotRole bool   // any role but that one
}

func (t Target) fitsID(host string) bool {
	return strings.HasPrefix(host, t.Prefix) && (t.List == nil || slices.Contains(t.List, host))
}

func (t Target) fitsRole(role string) bool { return t.Role == "" || (role == t.Role) != t.NotRole }

// A Job is one use of the salt command.
type Job struct {
	Span
	Name   string
	Target Target
	JID    string // empty if it is not known

	Refused bool      // the command said that nothing was sent
	Waited  bool      // it resolved the target, and waited for outcomes
	Printed []Outcome // in their order
	Unknown []string  // hosts that it named as having no facts

	Lookups []Lookup // in their order, all made after the command had ended and the faults had healed
}

// A Lookup is the stored outcomes of a job. It has none if the job is not stored.
type Lookup struct {
	At       time.Duration
	Outcomes []Outcome
}

// A Kind is an outcome's name in the manual.
type Kind string

// The kinds of outcome.
const (
	Returned     Kind = "returned"
	NotConnected Kind = "not connected"
	Lost         Kind = "lost"
	NoSuchMinion Kind = "no such minion"
	Left         Kind = "left"
	NotStarted   Kind = "not started"
	Running      Kind = "running"
	Waiting      Kind = "waiting"
)

// An Outcome is what became of a job on a host.
type Outcome struct {
	Host     string
	Kind     Kind
	Value    string
	Declined bool // its value is the minion's word that it did not run the job
	Unstored bool // the command warned that it is not stored yet
}

func (o Outcome) String() string {
	text := strings.TrimSpace(fmt.Sprintf("%s: %s %.120s", o.Host, o.Kind, o.Value))
	if o.Unstored {
		text += " (not stored)"
	}
	return text
}

// String lists what happened, in order.
func (h *History) String() string {
	notes := slices.Clone(h.Notes)
	add := func(at time.Duration, format string, args ...any) {
		notes = append(notes, Note{at, fmt.Sprintf(format, args...)})
	}
	all := map[string][]Write{"role": h.Roles, "key": h.Keys}
	for _, what := range slices.Sorted(maps.Keys(all)) {
		for _, w := range all[what] {
			add(w.Start, "the %s of %s becomes %q, by %s", what, w.Host, w.Value, show(w.End))
		}
	}
	for _, r := range h.KeyReads {
		if r.Value != Accepted || slices.ContainsFunc(h.Keys, func(w Write) bool { return w.Host == r.Host }) {
			add(r.End, "%s lists the key of %s as %s", r.Master, r.Host, r.Value)
		}
	}
	for _, r := range h.Runs {
		add(r.At, "job %s runs on %s", r.Job, r.Host)
	}
	for _, j := range h.Jobs {
		add(j.End, "job %s ends: jid %q, refused %t, unknown %v, outcomes %q", j.Name, j.JID, j.Refused, j.Unknown, j.Printed)
		for i, l := range j.Lookups {
			if i == 0 || i == len(j.Lookups)-1 || !slices.Equal(l.Outcomes, j.Lookups[i-1].Outcomes) {
				add(l.At, "job %s is looked up: %q", j.Name, l.Outcomes)
			}
		}
	}
	slices.SortStableFunc(notes, func(a, b Note) int { return cmp.Compare(a.At, b.At) })
	var text strings.Builder
	for _, note := range notes {
		fmt.Fprintf(&text, "%8s  %s\n", show(note.At), note.Text)
	}
	return text.String()
}

func show(at time.Duration) string {
	if at == Never {
		return "never"
	}
	return fmt.Sprintf("%.3fs", at.Seconds())
}
