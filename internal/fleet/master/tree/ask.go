package tree

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// maxNotices bounds what one syndic adds to a command's notices.
const maxNotices = 20

// A Query is a target to resolve below the syndics.
type Query struct {
	Target   *target.Target
	Resolve  *wire.Resolve
	Patience time.Duration
	// Known reports whether an id is one of the master's own minions, and connected.
	Known func(id string) bool
}

// A Result is a target's answer for the minions of a View.
type Result struct {
	*View
	target.Selection
	Notices      []string
	Explanations []*wire.Explanation
}

// answers holds what each syndic said, by its id, and the links that said nothing.
type answers struct {
	bySyndic map[string]*wire.Answer
	silent   map[*Link]bool
	notices  []string
}

// askEach puts a question to some syndics at once.
func askEach(ctx context.Context, links map[string]*Link, about *wire.Question, patience time.Duration) answers {
	all := answers{bySyndic: map[string]*wire.Answer{}, silent: map[*Link]bool{}}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for id, l := range links {
		if l == nil {
			continue
		}
		asking.Go(func() {
			answer, err := l.ask(ctx, about, patience)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				all.silent[l] = true
				all.notices = append(all.notices, fmt.Sprintf("the syndic %s is taken to be away: %v", id, err))
				return
			}
			all.bySyndic[id] = answer
			for _, notice := range answer.GetNotices()[:min(len(answer.GetNotices()), maxNotices)] {
				all.notices = append(all.notices, id+": "+wire.Clip(notice, wire.MaxNotice))
			}
		})
	}
	asking.Wait()
	slices.Sort(all.notices)
	return all
}

// concerned returns the syndics that could change a target's answer. That is all of them, unless
// the target names only ids whose places are known.
func (v *View) concerned(q Query) map[string]*Link {
	ids, bounded := q.Target.Candidates()
	if !bounded || q.Resolve.GetExplain() != "" {
		return v.links
	}
	links := map[string]*Link{}
	for _, id := range ids {
		switch m := v.Get(id); {
		case v.Joined(id):
			links[id] = v.links[id]
			if m != nil {
				links[m.Via] = v.links[m.Via]
			}
		case q.Known(id):
		case m == nil || !m.Connected(): // It may have just turned up anywhere.
			return v.links
		default:
			links[m.Via] = v.links[m.Via]
		}
		for _, syndic := range v.claims[id] {
			links[syndic] = v.links[syndic]
		}
	}
	return links
}

// awaits reports whether a syndic that is expected back may have minions that match.
func (v *View) awaits(q Query) bool {
	if len(v.expected) == 0 {
		return false
	}
	for id := range v.expected {
		if q.Resolve.GetPresence() && q.Target.Match(target.Facts{ID: id}) == target.Yes {
			return true
		}
	}
	for _, m := range v.Minions {
		if v.expected[m.Via] && q.Target.Match(m.Facts) != target.No {
			return true
		}
	}
	return false
}

// Resolve answers a query. Until waiting ends, it waits for syndics that are expected back.
func (t *Tree) Resolve(ctx, waiting context.Context, q Query) Result {
	t.Prune()
	v := t.View()
	for v.awaits(q) && waiting.Err() == nil {
		select {
		case <-v.Arrival:
		case <-waiting.Done():
		}
		v = t.View()
	}
	// Each answer follows the syndic's latest news, so the view that is taken afterwards is current.
	all := askEach(ctx, v.concerned(q), &wire.Question{About: &wire.Question_Resolve{Resolve: q.Resolve}}, q.Patience)
	v = t.viewWithout(all.silent)
	r := Result{View: v, Selection: q.Target.Select(v.Facts), Notices: all.notices}
	for syndic, answer := range all.bySyndic {
		for _, explanation := range answer.GetExplanations() {
			if m := v.Get(explanation.GetId()); m != nil && m.Via == syndic {
				r.Explanations = append(r.Explanations, explanation)
			}
		}
	}
	r.decide(all.bySyndic)
	away := map[string]bool{}
	for _, minion := range r.Pick(r.Unknown) {
		if v.links[minion.Via] == nil && !away[minion.Via] {
			away[minion.Via] = true
			r.Notices = append(r.Notices, "the syndic "+minion.Via+" is not connected, so the facts of its minions cannot be had")
		}
	}
	return r
}

// decide settles what ids alone leave unknown. A syndic is heard only on the minions that it speaks for.
func (r *Result) decide(bySyndic map[string]*wire.Answer) {
	if len(r.Unknown) == 0 {
		return
	}
	said := map[string]map[string]target.Match{}
	for syndic, answer := range bySyndic {
		verdicts := make(map[string]target.Match, len(answer.GetMatch()))
		for _, id := range answer.GetMatch() {
			verdicts[id] = target.Yes
		}
		for _, id := range answer.GetUnknown() {
			verdicts[id] = target.Unknown
		}
		said[syndic] = verdicts
	}
	open := r.Pick(r.Unknown)
	r.Unknown = nil
	for _, m := range open {
		verdicts, answered := said[m.Via]
		switch verdict, named := verdicts[m.ID]; {
		case verdict == target.Yes:
			r.Match = append(r.Match, m.ID)
		case named || !answered:
			r.Unknown = append(r.Unknown, m.ID)
		}
	}
	slices.Sort(r.Match)
}

// Lookup asks after a job for some minions, and returns the outcomes that their own syndics know of.
func (t *Tree) Lookup(ctx context.Context, jid string, ids []string, patience time.Duration) map[string]*wire.Outcome {
	v, links, via := t.View(), map[string]*Link{}, map[string][]string{}
	for _, id := range ids {
		if m := v.Get(id); m != nil {
			via[id] = append([]string{m.Via}, v.claims[id]...)
			for _, syndic := range via[id] {
				links[syndic] = v.links[syndic]
			}
		}
	}
	found := map[string]*wire.Outcome{}
	for syndic, answer := range askEach(ctx, links, &wire.Question{About: &wire.Question_Lookup{Lookup: jid}}, patience).bySyndic {
		for _, outcome := range answer.GetOutcomes() {
			if slices.Contains(via[outcome.GetId()], syndic) {
				found[outcome.GetId()] = outcome
			}
		}
	}
	return found
}

// Survey returns a node for each syndic that joins this master, with all that is below it.
func (t *Tree) Survey(ctx context.Context, patience time.Duration) []*wire.Node {
	t.Prune()
	v := t.View()
	ids := slices.Sorted(maps.Keys(v.links))
	nodes := make([]*wire.Node, len(ids))
	var asking sync.WaitGroup
	for i, id := range ids {
		nodes[i] = &wire.Node{Id: id, Syndic: true, Connected: v.links[id] != nil}
		asking.Go(func() {
			if l := v.links[id]; l != nil {
				roundTrip, err := l.ping(ctx, patience)
				var answer *wire.Answer
				if err == nil {
					nodes[i].RoundTripUs = max(1, roundTrip.Microseconds())
					answer, err = l.ask(ctx, &wire.Question{About: &wire.Question_Survey{Survey: &wire.Survey{}}}, patience)
				}
				if nodes[i].Below = answer.GetNodes(); err == nil {
					return
				}
				nodes[i].Silent = true
			}
			nodes[i].Below = t.lastKnown(id)
		})
	}
	asking.Wait()
	return nodes
}

// lastKnown returns what was below a syndic that cannot be asked, at whatever depth.
func (t *Tree) lastKnown(id string) (nodes []*wire.Node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.syndics[id]; s != nil {
		for _, name := range slices.Sorted(maps.Keys(s.members)) {
			nodes = append(nodes, &wire.Node{Id: name, Syndic: len(s.members[name].GetMember().GetMasterKey()) > 0})
		}
	}
	return nodes
}
