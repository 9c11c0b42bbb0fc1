package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// SeedTables copies a lone master's keys and facts into a cluster. It replaces nothing that the
// cluster has, or has deleted, so it is safe to repeat after a crash.
func (s *Store) SeedTables(ctx context.Context, lone *Store) error {
	err := s.Sync(ctx)
	for _, name := range []string{KeysTable, FactsTable, PillarTable, MineTable, PresenceTable} {
		if err == nil {
			err = s.table(name).seed(lone.table(name))
		}
	}
	if err == nil {
		err = s.Sync(ctx)
	}
	s.replica.rewind.Store(true) // The follower has passed them over as this member's own writes.
	return err
}

func (t *Table) seed(lone *Table) error {
	var writes []Pending
	err := lone.scan(func(m *message) error {
		if len(m.Data) > 0 {
			t.writer.waitForRoom()
			writes = append(writes, t.swap(m.Subject, m.Data, 0))
		}
		return nil
	})
	for _, write := range writes {
		if failure := write.Wait(); err == nil && !errors.Is(failure, ErrConflict) {
			err = failure
		}
	}
	return err
}

// SeedHistory copies the jobs of a lone master that a cluster lacks, and then its audit record.
func (s *Store) SeedHistory(ctx context.Context, lone *Store) error {
	present, own := map[string]bool{}, map[string]bool{}
	if err := s.Jobs.Latest("", func(job StoredJob) bool { present[job.GetJid()] = true; return true }); err != nil {
		return err
	}
	var due []string
	resumed := false // The latest that is present may be one that a crash cut short.
	err := lone.Jobs.Latest("", func(job StoredJob) bool {
		jid := job.GetJid()
		if own[jid] = true; !present[jid] || !resumed {
			due, resumed = append(due, jid), resumed || present[jid]
		}
		return true
	})
	for i := len(due) - 1; err == nil && i >= 0; i-- {
		err = cmp.Or(s.Jobs.copyJob(lone.Jobs, due[i], present[due[i]]), ctx.Err())
	}
	if err != nil {
		return err
	}
	return lone.Audit.writer.scanFrom(1, everything, func(m *message) error {
		batch, err := decodeBatch(m)
		entries := batch.GetEntries()
		if m.Subject == auditJobs { // The cluster enters the jobs that it now has.
			entries = slices.DeleteFunc(entries, func(e *wire.AuditEntry) bool { return own[e.GetJid()] })
		}
		if len(entries) > 0 {
			err = s.Audit.Add(entries)
		}
		return cmp.Or(err, ctx.Err())
	})
}

func (l *JobLog) copyJob(lone *JobLog, jid string, recorded bool) error {
	job, outcomes, err := lone.Read(jid)
	if job == nil {
		return err
	}
	var copied []*wire.Outcome
	if recorded {
		_, copied, err = l.Read(jid)
	} else {
		err = l.Record(job)
	}
	if err != nil {
		return err
	}
	outcomes = outcomes[min(len(copied), len(outcomes)):]
	done := make(chan error, len(outcomes))
	for _, outcome := range outcomes {
		l.Append(jid, outcome, func(err error) { done <- err })
	}
	for range outcomes {
		err = cmp.Or(err, <-done)
	}
	return err
}
