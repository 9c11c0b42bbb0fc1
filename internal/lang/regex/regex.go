// Package regex runs regular expressions written in the syntax of Python 3.11's re module.
//
// A pattern is parsed here by Python's rules and written out again for the regexp2 engine with
// every flag and class spelled out, so none of that engine's own syntax can be reached. Positions
// are byte offsets, and bytes that are not UTF-8 pass through unchanged. Every search has a limit
// on time and memory, which is why each one can return an error.
package regex

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

// Flags change how a pattern is read. They have the values of Python's constants.
type Flags int

// The flags, with their inline letters.
const (
	IgnoreCase Flags = 2   // i
	Multiline  Flags = 8   // m
	DotAll     Flags = 16  // s
	Unicode    Flags = 32  // u, the default
	Verbose    Flags = 64  // x
	ASCII      Flags = 256 // a
)

// DefaultTimeout bounds the search for one match, unless WithTimeout says otherwise.
const DefaultTimeout = 5 * time.Second

// maxBacktracking is in machine words. It lets "(.|\n)*" cross a file of a megabyte.
const maxBacktracking = 1 << 24

// ErrTooCostly reports a search that was given up, so that its answer is not known.
var ErrTooCostly = errors.New("regular expression needs too much time or memory")

// An Error reports a malformed pattern or replacement template.
type Error struct {
	Offset  int // in bytes, from 0
	Problem string
}

func (e *Error) Error() string { return fmt.Sprintf("%s at position %d", e.Problem, e.Offset) }

// A Regexp is a compiled pattern, safe for concurrent use.
type Regexp struct {
	timeout    time.Duration
	pattern    string
	translated string
	names      []string // by group number, from 0

	// Each way of anchoring is its own program, built when first used.
	anywhere, atStart, whole, advancing program
}

type program func() (*regexp2.Regexp, error)

// Compile parses a pattern. A malformed one gives an *Error.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	translated, names, err := translate(pattern, flags)
	if err != nil {
		return nil, err
	}
	return (&Regexp{pattern: pattern, translated: translated, names: names}).WithTimeout(DefaultTimeout), nil
}

// WithTimeout returns a copy that gives up the search for a match after about the given time.
func (re *Regexp) WithTimeout(timeout time.Duration) *Regexp {
	between := func(before, after string) program {
		return sync.OnceValues(func() (*regexp2.Regexp, error) {
			engine, err := regexp2.Compile(before+"(?:"+re.translated+")"+after,
				regexp2.OptionMaxBacktrackingStackSize(maxBacktracking))
			if err != nil {
				return nil, err
			}
			engine.MatchTimeout = timeout
			return engine, nil
		})
	}
	limited := *re
	limited.timeout = timeout
	limited.anywhere = between("", "")
	limited.atStart = between(`\A`, "")
	limited.whole = between(`\A`, `\z`)
	limited.advancing = between("", `(?!\G)`)
	return &limited
}

// String returns the pattern as it was written.
func (re *Regexp) String() string { return re.pattern }

// NumGroups returns the number of capturing groups.
func (re *Regexp) NumGroups() int { return len(re.names) - 1 }

// Matches reports whether Match would find a match, without the cost of recording it.
func (re *Regexp) Matches(s string) (bool, error) {
	if !utf8.ValidString(s) {
		m, err := re.Match(s)
		return m != nil, err
	}
	engine, err := re.atStart()
	if err != nil {
		return false, err
	}
	found, err := engine.MatchString(s)
	return found, re.engineError(err)
}

// Match returns the match at the start of s, or nil.
func (re *Regexp) Match(s string) (*Match, error) { return re.find(re.atStart, newSubject(s), 0) }

// FullMatch returns the match that covers all of s, or nil.
func (re *Regexp) FullMatch(s string) (*Match, error) { return re.find(re.whole, newSubject(s), 0) }

// Search returns the first match anywhere in s, or nil.
func (re *Regexp) Search(s string) (*Match, error) { return re.find(re.anywhere, newSubject(s), 0) }

// each visits the first count matches: all of them if count is 0, and none if it is negative.
func (re *Regexp) each(s string, count int, visit func(*Match)) error {
	in := newSubject(s)
	next, from := re.anywhere, 0
	for n := 0; count == 0 || n < count; n++ {
		m, err := re.find(next, in, from)
		if m == nil {
			return err
		}
		visit(m)
		// After an empty match Python tries the same place again, for a longer one.
		next, from = re.anywhere, m.spans[0].end
		if m.spans[0].start == from {
			next = re.advancing
		}
	}
	return nil
}

func (re *Regexp) find(build program, in *subject, from int) (*Match, error) {
	engine, err := build()
	if err != nil {
		return nil, err
	}
	var m *Match
	err = engine.FindRunesMatches(in.runes, from, func(view regexp2.MatchView) bool {
		m = &Match{re: re, in: in, spans: make([]span, len(re.names))}
		for group := range m.spans {
			m.spans[group] = span{-1, -1}
			if start, length, ok := view.GroupRange(group); ok {
				m.spans[group] = span{start, start + length}
			}
		}
		return false
	})
	return m, re.engineError(err)
}

// engineError drops the engine's message, which quotes the text: that may be a secret.
func (re *Regexp) engineError(err error) error {
	if err != nil {
		return fmt.Errorf("%w: one search may take %v", ErrTooCostly, re.timeout)
	}
	return nil
}

// Escape returns a pattern that matches only s, as Python's re.escape does.
func Escape(s string) string {
	var escaped strings.Builder
	for i := range len(s) {
		if strings.IndexByte(`()[]{}?*+-|^$\.&~#`+whitespace, s[i]) >= 0 {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(s[i])
	}
	return escaped.String()
}
