package check

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Severity says what a finding means for the move.
type Severity string

// The severities, gravest first.
const (
	Error     Severity = "error"     // it fails under Brine
	Warning   Severity = "warning"   // it runs, and may do something else
	Unchecked Severity = "unchecked" // only running it would tell
	Note      Severity = "note"      // it needs no action, or a routine one
)

func severities() []Severity { return []Severity{Error, Warning, Unchecked, Note} }

// A Scope says which step of the move a finding bears on.
type Scope string

// The scopes.
const (
	Master Scope = "master" // swapping the master
	Minion Scope = "minion" // converting a minion; a stock one is not affected
)

// A Finding is one thing that Brine lacks, or that could not be checked.
type Finding struct {
	Severity Severity `json:"severity"`
	Scope    Scope    `json:"scope"`
	Kind     string   `json:"kind"`
	Name     string   `json:"name,omitempty"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
	Message  string   `json:"message"`

	Conditional bool     `json:"conditional,omitempty"` // it is in a branch of a template
	Minions     []string `json:"minions,omitempty"`     // the cached ones that come to it, sorted
}

func lacks(kind, name, format string, args ...any) *Finding {
	return &Finding{Severity: Error, Kind: kind, Name: name, Message: fmt.Sprintf(format, args...)}
}

func (f *Finding) as(severity Severity) *Finding {
	f.Severity = severity
	return f
}

// A Report is the result of a check.
type Report struct {
	Files    int       `json:"files"`   // that were read
	Minions  int       `json:"minions"` // that were rendered
	Findings []Finding `json:"findings"`
}

// Count returns how many findings a scope has of some severities.
func (r *Report) Count(scope Scope, of ...Severity) (n int) {
	for _, f := range r.Findings {
		if f.Scope == scope && slices.Contains(of, f.Severity) {
			n++
		}
	}
	return n
}

// A ledger holds each finding once. It is safe for concurrent use.
type ledger struct {
	mu        sync.Mutex
	bySubject map[subject][]*Finding
	firstFile map[[2]string]string // by kind and name
}

type subject struct {
	scope            Scope
	kind, name, file string
}

// add files a finding, which may be nil, under a place. Of those with no name, the first message holds.
func (l *ledger) add(f *Finding, scope Scope, file string, line int) {
	if f != nil {
		l.put(*f, subject{cmp.Or(f.Scope, scope), f.Kind, f.Name, file}, line, false)
	}
}

// addFor is add for what a minion came to. A compiled state's line is a guess, so one that is
// already known by name in the file takes the minion.
func (l *ledger) addFor(id string, f *Finding, scope Scope, file string, line int) {
	if f != nil {
		own := *f
		own.Minions = []string{id}
		l.put(own, subject{cmp.Or(f.Scope, scope), f.Kind, f.Name, file}, line, f.Name != "" && f.Severity != Unchecked)
	}
}

func (l *ledger) put(f Finding, about subject, line int, anyLine bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	known := l.bySubject[about]
	i := slices.IndexFunc(known, func(k *Finding) bool {
		return k.Line == line && (k.Message == f.Message || f.Name != "" || (line > 0 && len(f.Minions) > 0))
	})
	if i < 0 && anyLine && len(known) > 0 {
		i = 0
	}
	if i >= 0 {
		if len(f.Minions) > 0 && f.Severity == Error && known[i].Severity != Error { // The branch is taken after all.
			known[i].Severity, known[i].Message = Error, f.Message
		}
		known[i].Minions = append(known[i].Minions, f.Minions...)
		return
	}
	if l.bySubject == nil {
		l.bySubject, l.firstFile = map[subject][]*Finding{}, map[[2]string]string{}
	}
	if key := [2]string{about.kind, about.name}; l.firstFile[key] == "" {
		l.firstFile[key] = about.file
	}
	f.Scope, f.File, f.Line = about.scope, about.file, line
	l.bySubject[about] = append(known, &f)
}

// fileOf returns a file in which a name was found at fault, or "".
func (l *ledger) fileOf(kind, name string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.firstFile[[2]string{kind, name}]
}

func (l *ledger) sorted() []Finding {
	all := []Finding{}
	for _, known := range l.bySubject {
		for _, f := range known {
			slices.Sort(f.Minions)
			f.Minions = slices.Compact(f.Minions)
			all = append(all, *f)
		}
	}
	slices.SortFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(slices.Index(severities(), a.Severity), slices.Index(severities(), b.Severity)),
			cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return all
}

// splitPlace reads the "file:line" that other packages write, with or without its line.
func splitPlace(place string) (file string, line int) {
	if at := strings.LastIndexByte(place, ':'); at >= 0 {
		if line, err := strconv.Atoi(place[at+1:]); err == nil {
			return place[:at], line
		}
	}
	return place, 0
}
