package jobs

import (
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master/roster"
)

const (
	reasonNotBack = "It announced a restart, and has not come back in time."
	reasonForgot  = "It came back from its restart without the job."
)

// Postponed takes back a job that a minion did not run, because it is about to stop.
func (t *Tracker) Postponed(jid, id string, key []byte) {
	t.withMember(jid, id, key, func(j *job, i int) {
		if j.members[i].relay == nil {
			t.apply(j, i, postponed, time.Now(), report{})
		}
	})
}

// Restarting is Disconnected for a minion that the roster expects back. Call Connected when it no longer does.
func (t *Tracker) Restarting(id string, key []byte) {
	t.eachJobOf(id, key, func(j *job, i int, now time.Time) {
		if m := &j.members[i]; m.relay == nil {
			if t.apply(j, i, restarting, now, report{}); m.away && t.inCluster() {
				m.handedOver = true // It may take its return to another member.
				t.awaitMembers(j)
			}
		}
	})
}

// resume decides about a job that its minion was running when it left to restart.
func (t *Tracker) resume(j *job, i int, m *roster.Minion, now time.Time) {
	switch {
	case m.Session != nil && m.Session.Running(j.record.GetJid()):
		t.apply(j, i, started, now, report{})
	case m.Session != nil:
		t.apply(j, i, absent, now, report{reason: reasonForgot})
	case m.Relay != nil:
		j.members[i].relay = m.Relay
		t.apply(j, i, started, now, report{})
	case !m.Expected:
		t.apply(j, i, absent, now, report{reason: reasonNotBack})
	}
}

// Acknowledged returns the minions that have said, to this master, that they are running a job.
func (t *Tracker) Acknowledged(jid string) []string {
	ids := t.runningFromBefore(jid)
	t.mu.Lock()
	defer t.mu.Unlock()
	if j := t.jobs[jid]; j != nil {
		for i, m := range j.members {
			if m.phase == running && m.relay == nil {
				ids = append(ids, j.record.GetMinions()[i])
			}
		}
	}
	return ids
}

// whyAbsent is the reason for losing a job that may have been sent, or "" for the usual one.
func (m *member) whyAbsent() string {
	if m.away {
		return reasonNotBack
	}
	return ""
}
