package sls

import (
	"slices"
	"strings"
)

// The kinds of requisite, in the order in which what they name is run.
const (
	Require      = "require"
	RequireAny   = "require_any"
	Watch        = "watch"
	WatchAny     = "watch_any"
	Prereq       = "prereq"
	Onfail       = "onfail"
	OnfailAny    = "onfail_any"
	OnfailAll    = "onfail_all"
	Onchanges    = "onchanges"
	OnchangesAny = "onchanges_any"
	Prerequired  = "prerequired" // the other side of a prereq
	Listen       = "listen"
	ListenIn     = "listen_in"
)

var kinds = []string{Require, RequireAny, Watch, WatchAny, Prereq, Onfail, OnfailAny, OnfailAll, Onchanges, OnchangesAny, Prerequired, Listen, ListenIn}

func isRequisite(key string) bool { return key != ListenIn && slices.Contains(kinds, key) }

// TiesStates reports whether an argument is a requisite in any form, use and the _in forms included.
func TiesStates(key string) bool {
	plain := strings.TrimSuffix(key, "_in")
	return plain == "use" || isRequisite(plain)
}

// A Need is one item of one of a chunk's requisites.
type Need struct {
	Kind string
	Reference
	Chunks  []*Chunk // shared
	Missing bool     // it names nothing
}

// Orders reports whether the need bears on when the chunk runs.
func (n Need) Orders() bool { return n.Kind != Listen && n.Kind != ListenIn }

// link resolves the requisites of sorted chunks, and refuses cycles.
func (h *High) link(chunks []*Chunk) {
	var x *index
	for i, c := range chunks {
		c.Index = i
		for _, kind := range kinds {
			for _, r := range referencesIn(c.Low.Value(kind)) {
				if x == nil {
					x = h.index(chunks)
				}
				named, found := x.find(r)
				c.Needs = append(c.Needs, Need{kind, r, named, !found})
			}
		}
	}
	search := cycleSearch{High: h, marks: make([][2]mark, len(chunks))}
	for _, c := range chunks {
		search.visit(step{c, toRun})
	}
}

// A stage is how far a chunk has to get. A prereq needs only to know what its target would do.
type stage int

const (
	toPlan stage = iota
	toRun
)

// Before calls visit, in order, for each chunk that must have run before this one can be planned.
// For the target of a prereq, which need only be planned itself, ran is false.
func (c *Chunk) Before(visit func(other *Chunk, ran bool)) {
	guards := c.Guards()
	for _, need := range c.Needs {
		if need.Orders() && need.Kind != Prerequired {
			for _, other := range need.Chunks {
				if !slices.Contains(guards, other) {
					visit(other, need.Kind != Prereq)
				}
			}
		}
	}
}

// Guards returns the chunks that have this one as a prereq. They run between its plan and its run.
func (c *Chunk) Guards() (guards []*Chunk) {
	for _, need := range c.Needs {
		if need.Kind == Prerequired {
			guards = append(guards, need.Chunks...)
		}
	}
	return guards
}

type step struct {
	*Chunk
	stage stage
}

type mark int8

const (
	unseen mark = iota
	onPath
	cleared
)

type cycleSearch struct {
	*High
	marks [][2]mark
	path  []step
}

func (s *cycleSearch) visit(at step) {
	mark := &s.marks[at.Index][at.stage]
	if *mark == onPath {
		s.report(s.path[slices.Index(s.path, at):])
	}
	if *mark != unseen {
		return
	}
	*mark, s.path = onPath, append(s.path, at)
	if at.stage == toRun {
		s.visit(step{at.Chunk, toPlan})
		for _, guard := range at.Guards() {
			s.visit(step{guard, toRun})
		}
	} else {
		at.Before(func(other *Chunk, ran bool) {
			if ran {
				s.visit(step{other, toRun})
			} else {
				s.visit(step{other, toPlan})
			}
		})
	}
	*mark, s.path = cleared, s.path[:len(s.path)-1]
}

func (s *cycleSearch) report(cycle []step) {
	const mostCycles, mostShown = 10, 20
	if len(s.faults) >= mostCycles {
		return
	}
	cycle = slices.CompactFunc(slices.Clone(cycle), func(a, b step) bool { return a.Chunk == b.Chunk })
	var names []string
	for _, at := range cycle[:min(len(cycle), mostShown)] {
		names = append(names, "'"+at.Module+": "+at.ID+"' ("+at.Where()+")")
	}
	if len(cycle) > mostShown {
		names = append(names, "...")
	}
	first := cycle[0]
	s.fault(first.Where(), "a recursive requisite was found in SLS '%s': %s needs '%s: %s'", first.SLS, strings.Join(names, " needs "), first.Module, first.ID)
}
