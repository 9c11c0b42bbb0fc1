package jobs

import (
	"maps"
	"slices"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// SaltCall is the user of a call that a minion ran on its own.
const SaltCall = "salt-call"

// Out returns the jobs for which this master still awaits, or is storing, an outcome.
func (t *Tracker) Out() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	jids := slices.Collect(maps.Keys(t.inHand))
	for jid, j := range t.jobs {
		if j.open > 0 || j.writes > 0 {
			jids = append(jids, jid)
		}
	}
	return jids
}

// takeInHand counts a job as out, for all its minions, until the result is called.
func (t *Tracker) takeInHand(record *wire.JobRecord) (done func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inHand[record.GetJid()] = record.GetMinions()
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.inHand, record.GetJid())
	}
}

// RecordUnsent stores a job of one id that is run without being sent. The caller must then call finish, once.
func (t *Tracker) RecordUnsent(record *wire.JobRecord) (finish func(*wire.Result) error, err error) {
	done := t.takeInHand(record)
	t.store.WaitForRoom()
	if err := t.store.Record(record); err != nil {
		done()
		return nil, err
	}
	return func(result *wire.Result) error {
		defer done()
		return t.store.Store(record.GetJid(), []*wire.Outcome{{Id: record.GetMinions()[0], Kind: wire.Outcome_RETURNED, Result: result}})
	}, nil
}
