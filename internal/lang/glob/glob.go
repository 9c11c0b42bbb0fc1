// Package glob matches text against shell patterns, as Python's fnmatch does.
//
// A pattern covers the whole text. "*" is any run of characters, dots and slashes included, "?" is
// one code point, "[a-c]" is a set and "[!a-c]" its complement. Everything else is literal, even a
// backslash or an unclosed "[", so no pattern is malformed. A match takes at most the length of the
// pattern times the length of the text.
package glob

import (
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Pattern is a compiled glob, safe for concurrent use. The zero Pattern matches only "".
type Pattern struct {
	steps    []step
	wildcard bool
	fold     bool
}

// A step is a character, or one of the wildcards below.
type step struct {
	char rune
	set  *set
}

const (
	anyRun rune = -1 - iota
	anyChar
	inSet
)

type set struct {
	ranges  [][2]rune
	negated bool
}

// Match reports whether s matches pattern.
func Match(pattern, s string) bool { return Compile(pattern).Match(s) }

// Compile prepares a case-sensitive pattern.
func Compile(pattern string) Pattern {
	p := Pattern{steps: make([]step, 0, len(pattern))}
	lastBracket := strings.LastIndexByte(pattern, ']')
	for i := 0; i < len(pattern); {
		char, size := data.DecodeRune(pattern[i:])
		i += size
		next := step{char: char}
		switch {
		case char == '*':
			next.char = anyRun
		case char == '?':
			next.char = anyChar
		case char == '[' && i < lastBracket:
			if members, size := parseSet(pattern[i:]); members != nil {
				next = step{inSet, members}
				i += size
			}
		}
		p.wildcard = p.wildcard || next.char < 0
		p.steps = append(p.steps, next)
	}
	return p
}

// CompileFold prepares a pattern that ignores case, by lower-casing both itself and the text.
func CompileFold(pattern string) Pattern {
	p := Compile(lower(pattern))
	p.fold = true
	return p
}

// Escape returns a pattern that matches only s.
func Escape(s string) string {
	for _, special := range []string{"[", "*", "?"} {
		s = strings.ReplaceAll(s, special, "["+special+"]")
	}
	return s
}

// parseSet reads what follows a "[". It returns nil if the set is never closed.
func parseSet(s string) (*set, int) {
	body, negated := strings.CutPrefix(s, "!")
	end := strings.IndexByte(body[1:], ']') + 1 // A leading "]" is a member.
	if end == 0 {
		return nil, 0
	}
	members := &set{negated: negated}
	for rest := body[:end]; rest != ""; {
		low, size := data.DecodeRune(rest)
		high := low
		if rest = rest[size:]; len(rest) > 1 && rest[0] == '-' {
			high, size = data.DecodeRune(rest[1:])
			rest = rest[1+size:]
		}
		members.ranges = append(members.ranges, [2]rune{low, high})
	}
	return members, len(s) - len(body) + end + 1
}

// HasWildcard reports whether the pattern holds a "*", a "?" or a set.
func (p Pattern) HasWildcard() bool { return p.wildcard }

// Match reports whether all of s matches.
func (p Pattern) Match(s string) bool {
	if p.fold && !data.IsASCII(s) {
		s = lower(s)
	}
	// Only the latest "*" is ever retried: it can absorb whatever an earlier one could.
	next, at := 0, 0
	afterStar, retryAt := -1, 0
	for at < len(s) {
		if next < len(p.steps) && p.steps[next].char == anyRun {
			if next++; next == len(p.steps) {
				return true
			}
			afterStar, retryAt = next, at
			continue
		}
		char, size := data.DecodeRune(s[at:])
		if p.fold && 'A' <= char && char <= 'Z' {
			char += 'a' - 'A'
		}
		switch {
		case next < len(p.steps) && p.steps[next].accepts(char):
			next, at = next+1, at+size
		case afterStar < 0:
			return false
		default:
			_, size = data.DecodeRune(s[retryAt:])
			retryAt += size
			next, at = afterStar, retryAt
		}
	}
	for next < len(p.steps) && p.steps[next].char == anyRun {
		next++
	}
	return next == len(p.steps)
}

func (s step) accepts(char rune) bool {
	if s.char != inSet {
		return s.char == char || s.char == anyChar
	}
	for _, r := range s.set.ranges {
		if r[0] <= char && char <= r[1] {
			return !s.set.negated
		}
	}
	return s.set.negated
}

// lower is Python's str.lower. Only two letters need more than the quick one-to-one mapping.
func lower(s string) string {
	if strings.ContainsAny(s, "İΣ") {
		return cases.Lower(language.Und).String(strings.Clone(s)) // The copy lets s stay on a stack.
	}
	return strings.ToLower(s)
}
