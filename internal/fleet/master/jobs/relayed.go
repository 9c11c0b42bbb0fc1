package jobs

import (
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const reasonRelay = "The link to its master ended while the job was out."

// forward sends a new job once to each relay, for all the minions that it reaches.
func (t *Tracker) forward(j *job, o Order, now time.Time) {
	places := map[roster.Relay][]int{}
	for i, m := range o.Minions {
		if m.Relay != nil && m.Session == nil {
			places[m.Relay] = append(places[m.Relay], i)
		}
	}
	for relay, members := range places {
		forward := &wire.Forward{
			Jid: j.record.GetJid(), Calls: o.Calls, Target: j.record.GetTarget(), Nodegroups: o.Nodegroups,
			User: o.User, TimeoutMs: o.Timeout.Milliseconds(),
		}
		for _, i := range members {
			forward.Ids, forward.KeyTags = append(forward.Ids, o.Minions[i].ID), append(forward.KeyTags, j.record.GetKeyTags()[i])
		}
		queued := relay.Forward(forward)
		for _, i := range members {
			m := &j.members[i]
			m.relay, m.relayed, m.checked, m.handedOver = relay, true, false, o.Minions[i].Via == "" && t.inCluster()
			if queued {
				m.step(connected, now, j.timeout)
			} else {
				t.apply(j, i, absent, now, report{})
			}
		}
		t.arm(j, j.timeout)
	}
}

// Relayed takes a relay's report. It counts only for the minions that the job went to through that relay.
func (t *Tracker) Relayed(relay roster.Relay, news *wire.Report) {
	t.store.WaitForRoom()
	t.mu.Lock()
	defer t.mu.Unlock()
	j, now := t.jobs[news.GetJid()], time.Now()
	if j == nil {
		return // It has concluded. A lookup fetches what came late.
	}
	if len(news.GetOutcomes()) == 0 {
		t.eachRelayed(j, relay, func(i int) { t.apply(j, i, started, now, report{}) })
	}
	for _, outcome := range news.GetOutcomes() {
		if i, found := slices.BinarySearch(j.record.GetMinions(), outcome.GetId()); found && j.members[i].relay == relay {
			e, r := eventOf(outcome)
			t.apply(j, i, e, now, r)
		}
	}
}

func eventOf(outcome *wire.Outcome) (event, report) {
	switch outcome.GetKind() {
	case wire.Outcome_RETURNED:
		if outcome.GetResult() != nil {
			return finished, report{result: outcome.GetResult().Clipped(), stored: func(error) {}}
		}
	case wire.Outcome_NOT_CONNECTED, wire.Outcome_NO_SUCH_MINION:
		return neverSent, report{}
	case wire.Outcome_LEFT:
		return matchesNoMore, report{}
	case wire.Outcome_RUNNING:
		return started, report{}
	}
	return unfinished, report{reason: wire.Clip(outcome.GetReason(), wire.MaxNotice)}
}

// RelayEnded concludes the jobs that are out through a relay. It must take no more by then.
func (t *Tracker) RelayEnded(relay roster.Relay) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for _, j := range t.jobs {
		t.eachRelayed(j, relay, func(i int) { t.apply(j, i, absent, now, report{reason: reasonRelay}) })
	}
}

func (*Tracker) eachRelayed(j *job, relay roster.Relay, visit func(int)) {
	for i := range j.members {
		if j.members[i].relay == relay {
			visit(i)
		}
	}
}

// Knows reports whether a jid is in use, or is not one at all. A higher master's job must have neither fault.
func (t *Tracker) Knows(jid string) (bool, error) {
	if _, wellFormed := StartTime(jid); !wellFormed {
		return true, nil
	}
	t.jids.avoid(jid)
	return t.store.Has(jid)
}
