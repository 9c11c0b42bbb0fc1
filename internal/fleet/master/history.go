package master

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// History is tended this often, or sooner if jobs are kept only briefly or the log is full, but never without a rest.
const tendEvery, tendRest = 5 * time.Second, 250 * time.Millisecond

func retention(cfg *config.Master) store.Retention {
	return store.Retention{
		Jobs:  store.Limit{Age: cfg.KeepJobs, Bytes: int64(cfg.KeepJobsMegabytes) << 20},
		Audit: store.Limit{Age: cfg.KeepAudit, Bytes: int64(cfg.KeepAuditMegabytes) << 20},
	}
}

// ActiveJobs returns the jids of all that is under way in the whole cluster, in order. It asks no minion.
func (m *Master) ActiveJobs(ctx context.Context) ([]string, error) {
	jids, err := m.Rollouts.Unfinished(ctx)
	if err != nil {
		return nil, err
	}
	jids = append(jids, m.activeHere()...)
	if m.member != nil {
		jids = append(jids, m.member.askAll(&wire.Errand{Task: &wire.Errand_Active{Active: true}})...)
	}
	slices.Sort(jids)
	return slices.Compact(jids), nil
}

// activeHere adds to the jobs that are out those that minions were still running when they connected.
func (m *Master) activeHere() []string {
	carried := map[string]bool{}
	for _, s := range m.sessions.all() {
		s.mu.Lock()
		maps.Copy(carried, s.running)
		s.mu.Unlock()
	}
	return slices.AppendSeq(m.Jobs.Out(), maps.Keys(carried))
}

// keepHistory enters jobs in the audit record and removes old ones, until ctx ends.
func (m *Master) keepHistory(ctx context.Context) {
	period := tendEvery
	if keep := m.Config.KeepJobs; keep > 0 {
		period = min(period, keep/4)
	}
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(period):
		case <-m.store.Jobs.Overflow():
		}
		if !m.member.lacksQuorum() {
			err := m.TendHistory(ctx, clock.Now())
			if err != nil && !failing && ctx.Err() == nil {
				m.log.Warn("the audit record or the removal of old jobs is held up", "error", err)
			}
			failing = err != nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(tendRest):
		}
	}
}

// TendHistory enters new jobs in the audit record, and removes those that are too old at a time, or too many.
// In a cluster that is the leader's work, unless the log is full.
func (m *Master) TendHistory(ctx context.Context, now time.Time) error {
	m.tending.Lock()
	defer m.tending.Unlock()
	large, old, err := m.store.Jobs.Due(now)
	if err != nil || (!large && !m.store.LeadsJobs()) {
		return err
	}
	// If the disk is too full for new entries, removing the jobs that are entered makes room.
	entered, err := m.Audit.ReadJobs(ctx)
	if !large && !old {
		return err
	}
	active, failure := m.ActiveJobs(ctx)
	if failure != nil {
		return failure
	}
	removed, failure := m.store.Jobs.Sweep(now, entered.Through, func(jid string) bool {
		_, isActive := slices.BinarySearch(active, jid)
		return isActive || entered.Open[jid]
	})
	if large && removed > 0 {
		m.log.Info("removed the oldest jobs, to stay within keep_jobs_megabytes", "jobs", removed)
	}
	return errors.Join(err, failure)
}

// auditRefusal enters a request that was not carried out, and returns why.
func (m *Master) auditRefusal(ctx context.Context, request *wire.JobRequest, selected []string, cause error) error {
	m.Audit.Add(&wire.AuditEntry{
		Kind: audit.Refusal, User: AskerOf(ctx).User, Calls: request.GetCalls(), Target: request.GetTarget(), RetryOf: request.GetRetry(),
		Minions: selected, Detail: cause.Error(),
	})
	return cause
}

// auditKeys enters a change of keys. In place of outcomes it has their fingerprints.
func (m *Master) auditKeys(which []*wire.Key, to wire.KeyState, user, detail string) {
	if len(which) == 0 {
		return
	}
	entry := &wire.AuditEntry{Kind: audit.Key, User: user, Detail: detail}
	for _, key := range which {
		public := key.GetPublic()
		if to == wire.KeyState_KEY_RETIRED {
			public = key.GetStock()
		}
		entry.Minions, entry.Outcomes = append(entry.Minions, key.GetId()), append(entry.Outcomes, link.Fingerprint(public))
	}
	m.Audit.Add(entry)
}

// flushAudit stores the entries that are still in memory as the master stops.
func (m *Master) flushAudit() {
	if m.Audit != nil {
		if err := m.Audit.Flush(); err != nil {
			m.log.Error("entries of the audit record are lost", "error", err)
		}
	}
}
