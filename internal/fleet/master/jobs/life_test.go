package jobs

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// A trial is one job on one minion, over a link that drops, repeats and reorders messages.
// The minion keeps no journal, so it would run every job that it was sent.
type trial struct {
	life
	random *rand.Rand
	now    time.Time
	trace  []event

	toMinion []action
	toMaster []event
	runs     int
	actions  [attach + 1]int
	outcome  phase
}

const trialTimeout = 5 * time.Second

func (r *trial) tell(e event) {
	r.trace = append(r.trace, e)
	a := r.step(e, r.now, trialTimeout)
	r.actions[a]++
	switch a {
	case send, sendUnchecked:
		r.toMinion = append(r.toMinion, a)
	case conclude:
		r.outcome = r.phase
	}
}

func (r *trial) play() {
	stale := r.checked && r.random.IntN(2) == 0
	pick := func(events ...event) event { return events[r.random.IntN(len(events))] }
	for range 40 {
		switch n := r.random.IntN(20); {
		case n < 4:
			r.tell(connected)
		case n == 4:
			r.tell(absent)
		case n < 7:
			r.now = r.now.Add(time.Duration(r.random.Int64N(int64(trialTimeout))))
			r.tell(timePassed)
		case n < 13 && len(r.toMinion) > 0:
			job := r.toMinion[0]
			if r.toMinion = r.toMinion[1:]; n == 7 {
				continue // dropped
			}
			if stale && job == send {
				r.toMaster = append(r.toMaster, pick(stillMatches, matchesNoMore))
			} else {
				r.runs++
				r.toMaster = append(r.toMaster, started, pick(finished, finished, unfinished))
			}
		case len(r.toMaster) > 0:
			i := r.random.IntN(len(r.toMaster))
			if n != 19 { // dropped
				r.tell(r.toMaster[i])
			}
			if n > 15 { // otherwise it comes again
				r.toMaster = slices.Delete(r.toMaster, i, i+1)
			}
		}
	}
	r.tell(absent) // Every session ends.
}

func (r *trial) fault() string {
	switch {
	case r.actions[conclude] != 1 || !r.outcome.final():
		return fmt.Sprintf("%d outcomes", r.actions[conclude])
	case r.runs > 1 || r.actions[send] > 1 || r.actions[sendUnchecked] > 1:
		return "it was sent again"
	case r.outcome == notConnected && r.actions[send] > 0:
		return "not connected, but it was sent"
	case r.outcome == left && r.runs > 0:
		return "it left the list, but ran"
	case r.phase == returned && r.runs == 0:
		return "it returned without running"
	case (r.phase == returned) != slices.Contains(r.trace, finished):
		return "a return was lost"
	case r.actions[attach] > 1 || (r.actions[attach] == 1) != (r.phase != r.outcome):
		return "the outcome changed without one late return"
	}
	return ""
}

func TestALifeHasOneOutcomeAndRunsAtMostOnce(t *testing.T) {
	seen := map[[2]phase]bool{}
	for seed := range uint64(20_000) {
		r := &trial{life: life{checked: seed%2 == 0}, random: rand.New(rand.NewPCG(seed, 0))}
		if r.play(); r.fault() != "" {
			t.Fatalf("seed %d: %s, after events %v", seed, r.fault(), r.trace)
		}
		seen[[2]phase{r.outcome, r.phase}] = true
	}
	if len(seen) != 5 {
		t.Errorf("the trials reached only %v; want four outcomes and a late return", seen)
	}
}

func TestTheTimeoutIsForTheAcknowledgementOnly(t *testing.T) {
	type at struct {
		second int
		event  event
	}
	for name, c := range map[string]struct {
		steps []at
		want  phase
	}{
		"before the deadline":        {[]at{{0, connected}, {4, timePassed}}, sent},
		"at the deadline":            {[]at{{0, connected}, {5, timePassed}}, lost},
		"acknowledged":               {[]at{{0, connected}, {1, started}, {900, timePassed}}, running},
		"counted from the sending":   {[]at{{8, timePassed}, {9, connected}, {13, timePassed}}, sent},
		"counted again after grains": {[]at{{0, connected}, {4, stillMatches}, {8, timePassed}}, sent},
		"but only once":              {[]at{{0, connected}, {4, stillMatches}, {8, stillMatches}, {9, timePassed}}, lost},
	} {
		l := life{checked: true}
		for _, step := range c.steps {
			l.step(step.event, time.Unix(int64(step.second), 0), trialTimeout)
		}
		if l.phase != c.want {
			t.Errorf("%s: phase %d, want %d", name, l.phase, c.want)
		}
	}
}

func TestJidsNeverRepeatWhenTheClockStandsOrGoesBack(t *testing.T) {
	var source jidSource
	now := time.Date(2024, 12, 31, 23, 59, 59, 999_999_000, time.UTC)
	got := []string{source.next(now.In(time.FixedZone("east", 3600))), source.next(now), source.next(now.Add(-time.Hour))}
	if want := []string{"20241231235959999999", "20250101000000000000", "20250101000000000001"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A jid becomes part of a subject in the store, where these characters are wildcards.
func FuzzStartTime(f *testing.F) {
	for _, seed := range []string{"20241231235959999999", "2024123123595999999*", "20241231235959.99999", "20241331235959999999", ">", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, jid string) {
		start, wellFormed := StartTime(jid)
		if source := (jidSource{last: start.UnixMicro() - 1}); wellFormed && source.next(start) != jid {
			t.Errorf("%q passes as the jid of %v", jid, start)
		}
	})
}
