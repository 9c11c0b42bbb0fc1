package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A Limit is how much of something is kept. Zero is no limit.
type Limit struct {
	Age   time.Duration
	Bytes int64
}

// Retention is how much a store keeps.
type Retention struct{ Jobs, Audit Limit }

const (
	// ceiling is how many times its limit the job log may take, while the jobs that fill it cannot be removed.
	ceiling = 2
	// smallValue is the size of a return that is kept even so.
	smallValue = 256
	// messageOverhead is about what JetStream adds to each message, subject and all.
	messageOverhead = 64
)

// Overflow receives when the log has outgrown its limit.
func (l *JobLog) Overflow() <-chan struct{} { return l.overflow }

// add queues a write, and counts it.
func (l *JobLog) add(subject string, payload []byte, done func(error)) {
	size := int64(len(payload))
	l.queued.Add(size)
	l.used.Add(size)
	l.writer.enqueue(write{subject: subject, payload: payload, done: func(err error) {
		if l.queued.Add(-size); l.limit.Bytes > 0 && l.used.Load() > l.limit.Bytes {
			select {
			case l.overflow <- struct{}{}:
			default:
			}
		}
		done(err)
	}})
}

// fit returns outcomes as they are to be stored: at the ceiling, a return loses its value and says so.
func (l *JobLog) fit(outcomes []*wire.Outcome) []*wire.Outcome {
	for i, outcome := range outcomes {
		size := proto.Size(outcome.GetResult())
		if l.limit.Bytes == 0 || size <= smallValue || l.used.Load()+int64(size) <= ceiling*l.limit.Bytes {
			continue
		}
		text := fmt.Sprintf("This return of %d bytes was not kept, because the job log was full. Raise keep_jobs_megabytes on the master.", size)
		outcomes = slices.Clone(outcomes)
		outcomes[i] = &wire.Outcome{Id: outcome.GetId(), Kind: outcome.GetKind(), Result: wire.NewResult(fn.Result{Value: text, Retcode: int(outcome.GetResult().GetRetcode())}, nil)}
	}
	return outcomes
}

// Due measures the log, and reports whether it has outgrown its limit, and whether it holds anything that is too old.
func (l *JobLog) Due(now time.Time) (large, old bool, err error) {
	stream, err := l.measure()
	if err != nil {
		return false, false, err
	}
	state, grace := stream.CachedInfo().State, min(l.limit.Age/10, time.Minute) // so that jobs go many at a time
	return l.excess(state) > 0, l.limit.Age > 0 && state.Msgs > 0 && now.Sub(state.FirstTime) > l.limit.Age+grace, nil
}

func (l *JobLog) measure() (jetstream.Stream, error) {
	stored := l.used.Load() - l.queued.Load()
	stream, err := l.writer.describe()
	if err == nil {
		l.used.Add(int64(stream.CachedInfo().State.Bytes) - stored) // What is queued, or is added meanwhile, still counts.
	}
	return stream, err
}

// excess returns how many bytes are to go: a tenth of the limit more than must, so that it is not reached again at once.
func (l *JobLog) excess(state jetstream.StreamState) int64 {
	if l.limit.Bytes == 0 || int64(state.Bytes) <= l.limit.Bytes {
		return 0
	}
	return int64(state.Bytes) - l.limit.Bytes/10*9
}

// A sweep chooses the jobs to remove.
type sweep struct {
	*JobLog
	stream  jetstream.Stream
	through uint64
	spare   func(jid string) bool
	cutoff  time.Time // a job that was last written before it is too old
	excess  int64

	kept    uint64            // where the first job that stays starts
	ends    map[string]uint64 // of the outcomes of the jobs before it
	further []string          // the jobs to remove that are after it
}

// Sweep removes whole jobs, oldest first, until the log is within its limit, and returns how many. It
// leaves those that spare names, and those that were written to after the position through.
//
// JetStream's own limits go by messages, and would take a job that is out, or the start of a large return.
func (l *JobLog) Sweep(now time.Time, through uint64, spare func(jid string) bool) (int, error) {
	stream, err := l.measure()
	if err != nil {
		return 0, err
	}
	state := stream.CachedInfo().State
	s := &sweep{JobLog: l, stream: stream, through: through, spare: spare, excess: l.excess(state), kept: through + 1, ends: map[string]uint64{}}
	if l.limit.Age > 0 {
		s.cutoff = now.Add(-l.limit.Age)
	}
	if err := l.records(0, 1, through+1, s.consider); err != nil {
		return 0, err
	}
	// A record goes first, since without it nothing reads the outcomes.
	var purges []jetstream.StreamPurgeOpt
	if s.kept > max(state.FirstSeq, 1) {
		purges = append(purges, jetstream.WithPurgeSequence(s.kept))
	}
	for jid, end := range s.ends {
		if end >= s.kept {
			purges = append(purges, jetstream.WithPurgeSubject(outcomesPrefix+jid))
		}
	}
	for _, jid := range s.further {
		purges = append(purges, jetstream.WithPurgeSubject(recordPrefix+jid), jetstream.WithPurgeSubject(outcomesPrefix+jid))
	}
	if len(purges) > 0 {
		_ = os.Remove(l.writer.store.historyWitness()) // If it stays, a crash now would raise a false alarm.
		defer l.writer.store.witnessHistory()
	}
	for _, purge := range purges {
		if err := l.writer.store.attempt(scanBytes, func(ctx context.Context) error { return stream.Purge(ctx, purge) }); err != nil {
			return 0, fmt.Errorf("removing old jobs: %w", err)
		}
	}
	if len(purges) > 0 {
		_, err = l.measure()
		err = errors.Join(err, l.writer.catchUp()) // Another member may be waiting for a mark that has just gone.
	}
	return len(s.ends) + len(s.further), err
}

// maxFurther bounds the jobs that one sweep removes one at a time, each at the cost of a few syncs.
const maxFurther = 2000

func (s *sweep) consider(job StoredJob) error {
	goes := func(written time.Time) bool { return s.excess > 0 || written.Before(s.cutoff) }
	if !goes(job.Stored) || len(s.further) == maxFurther {
		s.kept = min(s.kept, job.sequence)
		return errEnough
	}
	jid, end := job.GetJid(), uint64(0)
	last, err := s.writer.lastOn(s.stream, outcomesPrefix+jid)
	if err != nil {
		return err
	} else if last != nil {
		end = last.Sequence
	}
	if s.spare(jid) || end > s.through || (last != nil && !goes(last.Time)) {
		s.kept = min(s.kept, job.sequence)
		return nil
	}
	if job.sequence < s.kept {
		s.ends[jid] = end
	} else {
		s.further = append(s.further, jid)
	}
	if s.excess -= int64(job.size + messageOverhead); s.excess <= 0 {
		return nil
	}
	return s.writer.scanSubject(job.sequence, outcomesPrefix+jid, func(m *message) error {
		s.excess -= int64(len(m.Data) + messageOverhead)
		return nil
	})
}
