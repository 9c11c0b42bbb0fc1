package regex

import "github.com/brine-fleet/brine/internal/lang/glob"

// MatchLoosely reports whether s is pattern, or fits the whole of it as a glob or as a regular
// expression. Salt's lists of allowed and forbidden names are read this way.
func MatchLoosely(pattern, s string) bool {
	if pattern == s || glob.Match(pattern, s) {
		return true
	}
	re, err := Compile(pattern, 0)
	if err != nil {
		return false // It was meant as a glob.
	}
	found, _ := re.FullMatch(s)
	return found != nil
}
