package jobs

import (
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const reasonRelay = "The link to its master ended while the job was out."

// forwarding is what a relay needs beside the job's record.
type forwarding struct {
	nodegroups []byte
	repeat     bool
	locate     func(id string) *roster.Minion // for a rollout
}

// forward sends a job once to each relay, for those of some members that it reaches.
func (t *Tracker) forward(j *job, places []int, minions []*roster.Minion, f forwarding, now time.Time) {
	byRelay, belowSyndic := map[roster.Relay][]int{}, map[roster.Relay]bool{}
	for n, m := range minions {
		if m.Relay != nil && m.Session == nil {
			byRelay[m.Relay], belowSyndic[m.Relay] = append(byRelay[m.Relay], places[n]), m.Via != ""
		}
	}
	for relay, members := range byRelay {
		forward := &wire.Forward{
			Jid: j.record.GetJid(), Target: j.record.GetTarget(), Nodegroups: f.nodegroups, User: j.record.GetUser(),
			TimeoutMs: j.timeout.Milliseconds(), Wave: j.record.GetRollout() != nil, Repeat: f.repeat, Followed: j.record.GetFollowed(),
		}
		if !j.met[relay] {
			forward.Calls = j.record.GetCalls()
		}
		if forward.GetWave() && belowSyndic[relay] && !j.met[relay] {
			j.introduce(forward, relay, f.locate)
		}
		for _, i := range members {
			forward.Ids, forward.KeyTags = append(forward.Ids, j.record.GetMinions()[i]), append(forward.KeyTags, j.record.GetKeyTags()[i])
		}
		queued := relay.Forward(forward)
		for _, i := range members {
			m := &j.members[i]
			m.relay, m.relayed, m.checked, m.handedOver = relay, true, false, !belowSyndic[relay] && t.inCluster()
			if queued {
				m.step(connected, now, j.timeout)
			} else {
				t.apply(j, i, absent, now, report{})
			}
		}
		t.arm(j, j.timeout)
	}
}

// introduce adds to a rollout's first wave on a link all that the master below must record.
func (j *job) introduce(first *wire.Forward, relay roster.Relay, locate func(string) *roster.Minion) {
	via := ""
	located := make([]*roster.Minion, len(j.members))
	for i, id := range j.record.GetMinions() {
		if located[i] = locate(id); located[i] != nil && located[i].Relay == relay {
			via = located[i].Via
		}
	}
	for i, m := range located {
		if m != nil && m.Via == via && via != "" {
			first.AllIds, first.AllKeyTags = append(first.AllIds, m.ID), append(first.AllKeyTags, j.record.GetKeyTags()[i])
		}
	}
	if j.met == nil {
		j.met = map[roster.Relay]bool{}
	}
	j.met[relay] = true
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
	case wire.Outcome_NOT_CONNECTED, wire.Outcome_NO_SUCH_MINION, wire.Outcome_NOT_STARTED:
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
