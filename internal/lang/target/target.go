// Package target decides which minions a target selects. It is the only code that does.
//
// Parse checks a whole target, with every nodegroup that it reaches, before any minion is looked
// at. The answer for a minion is then Yes, No or Unknown: a term that needs facts which are not
// known is Unknown, and so is its negation, so missing facts never select a minion.
package target

import (
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Match says whether a target selects a minion.
type Match uint8

// The three answers. The zero value selects nobody and rules nobody out.
const (
	Unknown Match = iota
	No
	Yes
)

func (m Match) String() string {
	switch m {
	case Yes:
		return "yes"
	case No:
		return "no"
	}
	return "unknown"
}

func known(matches bool) Match {
	if matches {
		return Yes
	}
	return No
}

func (m Match) not() Match {
	if m == Unknown {
		return Unknown
	}
	return known(m == No)
}

func (m Match) or(other Match) Match {
	if m == No || other == Yes {
		return other
	}
	return m
}

func (m Match) and(other Match) Match {
	if m == Yes || other == No {
		return other
	}
	return m
}

// Facts is what is known of one minion. A nil map is not known, which differs from an empty one.
type Facts struct {
	ID             string
	Grains, Pillar *data.Map
}

// A Target is a parsed target, safe for concurrent use. It keeps the nodegroups it was parsed with.
type Target struct {
	root   *node
	groups int // how many different nodegroups it reaches

	// If root.bounded, no id outside candidates can match. They are sorted.
	candidates []string
	isList     bool

	firstGrains []string // the first few top-level grains that terms read

	readsPillar, hasPillarPattern, hasGrainPattern bool
}

// ReadsGrains reports whether any term looks at grains. An address term does.
func (t *Target) ReadsGrains() bool { return len(t.firstGrains) > 0 }

func (t *Target) noteGrain(key string) {
	if len(t.firstGrains) < maxPrefetched && !slices.Contains(t.firstGrains, key) {
		t.firstGrains = append(t.firstGrains, key)
	}
}

// Candidates returns, if the target has such a bound, the only ids that it can match.
func (t *Target) Candidates() (ids []string, bounded bool) { return t.candidates, t.root.bounded }

// NamesGroups reports whether the target reaches a nodegroup.
func (t *Target) NamesGroups() bool { return t.groups > 0 }

// ReadsPillar reports whether any term looks at pillar.
func (t *Target) ReadsPillar() bool { return t.readsPillar }

// HasPillarPattern reports whether any term compares pillar with a regex or with wildcards.
// Whoever may ask such questions can read a secret letter by letter.
func (t *Target) HasPillarPattern() bool { return t.hasPillarPattern }

// HasGrainPattern is HasPillarPattern for grains. An address term is one.
func (t *Target) HasGrainPattern() bool { return t.hasGrainPattern }

// Match says whether the target selects one minion.
func (t *Target) Match(f Facts) Match { return t.newEvaluator().run(f, nil) }
