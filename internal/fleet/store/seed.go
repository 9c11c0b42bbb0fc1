package store

import (
	"cmp"
	"context"
	"errors"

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
	err := lone.writer.scan(lone.prefix+"*", func(subject string, payload []byte) error {
		if len(payload) > 0 {
			t.writer.waitForRoom()
			writes = append(writes, t.swap(subject, payload, 0))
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

// Seed copies the jobs of a lone master that a cluster lacks.
func (l *JobLog) Seed(ctx context.Context, lone *JobLog) error {
	present := map[string]bool{}
	if err := l.Each(func(job *wire.JobRecord) { present[job.GetJid()] = true }); err != nil {
		return err
	}
	var missing []string
	err := lone.Each(func(job *wire.JobRecord) {
		if !present[job.GetJid()] {
			missing = append(missing, job.GetJid())
		}
	})
	for i := 0; err == nil && i < len(missing); i++ {
		err = cmp.Or(l.copyJob(lone, missing[i]), ctx.Err())
	}
	return err
}

// copyJob writes the record last, since it is what shows that the job has been copied.
func (l *JobLog) copyJob(lone *JobLog, jid string) error {
	job, outcomes, err := lone.Read(jid)
	if job == nil {
		return err
	}
	done := make(chan error, len(outcomes))
	for _, outcome := range outcomes {
		l.Append(jid, outcome, func(err error) { done <- err })
	}
	for range outcomes {
		if failure := <-done; failure != nil {
			return failure
		}
	}
	return l.Record(job)
}
