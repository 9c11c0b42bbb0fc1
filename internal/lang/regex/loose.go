package regex

import (
	"sync"

	"github.com/brine-fleet/brine/internal/lang/glob"
)

// MatchLoosely reports whether s is pattern, or fits the whole of it as a glob or as a regular
// expression. Salt's lists of allowed and forbidden names are read this way.
func MatchLoosely(pattern, s string) bool { return pattern == s || Loosely(pattern)(s) }

// Loosely returns MatchLoosely for one pattern, which it compiles once.
func Loosely(pattern string) func(s string) bool {
	asGlob := glob.Compile(pattern)
	asRegex := sync.OnceValues(func() (*Regexp, error) { return Compile(pattern, 0) })
	return func(s string) bool {
		if pattern == s || asGlob.Match(s) {
			return true
		}
		re, err := asRegex()
		if err != nil {
			return false // It was meant as a glob.
		}
		found, _ := re.FullMatch(s)
		return found != nil
	}
}
