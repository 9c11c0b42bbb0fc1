package state

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/sls"
)

// A tally counts the outcomes that one kind of requisite names.
type tally struct {
	total, succeeded, pending int
	ranWell                   int // neither failed, nor passed over for want of a trigger
	failed, changed           []*sls.Chunk
}

func (t *tally) add(c *sls.Chunk, o *Outcome) {
	t.total++
	switch o.Verdict {
	case Failed:
		t.failed = append(t.failed, c)
		return
	case Pending:
		t.pending++
	case Succeeded:
		t.succeeded++
	}
	if !o.untouched {
		t.ranWell++
	}
	if o.changed() {
		t.changed = append(t.changed, c)
	}
}

// tallies counts what a chunk's requisites name. Its guards count only once they have run.
func (r *run) tallies(c *sls.Chunk, guardsRan bool) map[string]tally {
	byKind, guards := map[string]tally{}, c.Guards()
	for _, need := range c.Needs {
		t := byKind[need.Kind]
		for _, other := range need.Chunks {
			switch {
			case !need.Orders() || (!guardsRan && slices.Contains(guards, other)):
			case need.Kind == sls.Prereq:
				t.add(other, r.plans[other.Index])
			default:
				t.add(other, r.tasks[other.Index].wait())
			}
		}
		byKind[need.Kind] = t
	}
	return byKind
}

// judge returns the outcome of a chunk that its requisites keep from running. For one that is to
// run, it reports whether a watched state changed.
func (r *run) judge(c *sls.Chunk, guardsRan bool) (skipped *Outcome, triggered bool) {
	if len(c.Needs) == 0 {
		return nil, false
	}
	of := r.tallies(c, guardsRan)
	failed := slices.Concat(of[sls.Require].failed, of[sls.Watch].failed, of[sls.Prereq].failed, of[sls.Onchanges].failed, of[sls.Prerequired].failed)
	for _, kind := range []string{sls.RequireAny, sls.WatchAny} {
		if of[kind].ranWell == 0 {
			failed = append(failed, of[kind].failed...)
		}
	}
	if len(of[sls.OnchangesAny].changed) == 0 {
		failed = append(failed, of[sls.OnchangesAny].failed...)
	}
	noneFailed := func(kind string) bool { return of[kind].total > 0 && of[kind].succeeded == of[kind].total }
	onchanges, anyOnchanges := of[sls.Onchanges], of[sls.OnchangesAny]

	switch {
	case len(failed) > 0:
		return failure("One or more requisite failed: %s", strings.Join(labels(failed, func(c *sls.Chunk) string { return c.SLS + "." + c.ID }), ", ")), false
	case of[sls.Prereq].total > 0 && of[sls.Prereq].pending == 0:
		return &Outcome{Verdict: Succeeded, Comment: "No changes detected"}, false
	case noneFailed(sls.Onfail) || noneFailed(sls.OnfailAny) || of[sls.OnfailAll].succeeded > 0:
		return &Outcome{Verdict: Succeeded, untouched: true, Comment: "State was not run because onfail req did not change"}, false
	case onchanges.total+anyOnchanges.total > 0 && len(onchanges.changed)+len(anyOnchanges.changed) == 0:
		return &Outcome{Verdict: Succeeded, untouched: true, Comment: "State was not run because none of the onchanges reqs changed"}, false
	}
	return nil, len(of[sls.Watch].changed)+len(of[sls.WatchAny].changed) > 0
}

// triggers names the states under a chunk's watch that changed.
func (r *run) triggers(c *sls.Chunk) []string {
	return labels(r.tallies(c, true)[sls.Watch].changed, func(c *sls.Chunk) string { return c.Module + ": " + c.ID })
}

// labels names chunks, without repeats.
func labels(chunks []*sls.Chunk, label func(*sls.Chunk) string) (all []string) {
	seen := map[string]bool{}
	for _, c := range chunks {
		if text := label(c); !seen[text] {
			seen[text], all = true, append(all, text)
		}
	}
	return all
}
