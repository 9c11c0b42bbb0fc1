package target

import (
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	minShare      = 1000 // the fewest minions that are worth a goroutine of their own
	batchSize     = 64   // minions whose grains are prefetched together
	maxPrefetched = 8    // grains of each; a longer target seldom reads all that it names
)

// A Selection is a target's answer for a fleet. Each list is sorted.
type Selection struct {
	Match   []string
	Unknown []string
	NoSuch  []string // ids that a target of type list names, but the fleet lacks
}

func (s *Selection) add(id string, value Match) {
	switch value {
	case Yes:
		s.Match = append(s.Match, id)
	case Unknown:
		s.Unknown = append(s.Unknown, id)
	}
}

// Select matches a fleet, which must be sorted by ID.
func (t *Target) Select(fleet []Facts) Selection {
	if t.root.bounded {
		return t.selectCandidates(fleet)
	}
	// A large fleet's facts outgrow the processor's cache, and several cores can wait for memory at once.
	values := make([]Match, len(fleet))
	share := max(minShare, len(fleet)/runtime.GOMAXPROCS(0)+1)
	var others sync.WaitGroup
	for from := share; from < len(fleet); from += share {
		others.Go(func() { t.matchEach(fleet[from:min(from+share, len(fleet))], values[from:]) })
	}
	t.matchEach(fleet[:min(share, len(fleet))], values)
	others.Wait()

	var counts [Yes + 1]int
	for _, value := range values {
		counts[value]++
	}
	var s Selection
	s.Match, s.Unknown = slices.Grow(s.Match, counts[Yes]), slices.Grow(s.Unknown, counts[Unknown])
	for i, value := range values {
		s.add(fleet[i].ID, value)
	}
	return s
}

func (t *Target) matchEach(fleet []Facts, values []Match) {
	e := t.newEvaluator()
	for batch := range slices.Chunk(fleet, batchSize) {
		t.prefetch(batch)
		for i, f := range batch {
			values[i] = e.run(f, nil)
		}
		values = values[len(batch):]
	}
}

func (t *Target) prefetch(batch []Facts) {
	if len(t.firstGrains) == 0 {
		return
	}
	grains := make([]*data.Map, 0, batchSize)
	for _, f := range batch {
		if f.Grains != nil {
			grains = append(grains, f.Grains)
		}
	}
	data.Prefetch(grains, t.firstGrains)
}

// selectCandidates looks only at the minions that the target names.
func (t *Target) selectCandidates(fleet []Facts) Selection {
	var s Selection
	e := t.newEvaluator()
	for _, id := range t.candidates {
		i, found := slices.BinarySearchFunc(fleet, id, func(f Facts, id string) int { return strings.Compare(f.ID, id) })
		if fleet = fleet[i:]; found {
			s.add(id, e.run(fleet[0], nil))
		} else if t.isList {
			s.NoSuch = append(s.NoSuch, id)
		}
	}
	return s
}

// UnknownNotice tells the user which minions could be neither selected nor ruled out.
func UnknownNotice(ids []string) string {
	return NoFactsNotice(ids) + ": unknown whether the target matches, so left out"
}

// NoFactsNotice names minions whose facts the master lacks.
func NoFactsNotice(ids []string) string { return "no facts for " + strings.Join(ids, ", ") }
