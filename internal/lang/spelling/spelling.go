// Package spelling finds the name that a user probably meant.
package spelling

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate closest to name, or "" if none is a likely slip of the hand.
func Nearest(name string, candidates []string) string {
	return Within(name, candidates, min(3, 1+len(name)/4))
}

// Within returns the closest candidate that is at most edits away from name, ignoring case.
func Within(name string, candidates []string, edits int) string {
	nearest := ""
	name = strings.ToLower(name)
	for _, candidate := range candidates {
		if max(len(name)-len(candidate), len(candidate)-len(name)) > edits {
			continue
		}
		if d := levenshtein.ComputeDistance(name, strings.ToLower(candidate)); d <= edits {
			nearest, edits = candidate, d-1
		}
	}
	return nearest
}
