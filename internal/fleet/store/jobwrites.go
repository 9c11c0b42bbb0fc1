package store

import (
	"context"
	"strings"
	"time"

	"github.com/synadia-io/orbit.go/jetstreamext"
	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A JobWrite is what one commit stored of one job: its record, or some outcomes.
type JobWrite struct {
	JID         string // empty for a write that holds nothing
	First, Last uint64 // the sequence numbers of its messages
	Time        time.Time
	Outcomes    []*wire.Outcome // none if it is the record
}

// Writes visits this replica's writes from a sequence number on, until visit returns false.
// Given a jid, it visits only that job's outcomes.
func (l *JobLog) Writes(jid string, from uint64, visit func(JobWrite) bool) error {
	filter := everything
	if jid != "" {
		filter = outcomesPrefix + jid
	}
	var first *message
	var packed []byte
	var outcomes []*wire.Outcome
	return unlessEnough(l.writer.scanFrom(from, filter, func(m *message) error {
		if first == nil || first.Subject != m.Subject {
			first, packed, outcomes = m, packed[:0], nil
		}
		write := JobWrite{First: first.Sequence, Last: m.Sequence, Time: m.Time}
		if jid, isRecord := strings.CutPrefix(m.Subject, recordPrefix); isRecord && len(m.Data) < chunkSize {
			write.JID = jid
		} else if jid, isOutcomes := strings.CutPrefix(m.Subject, outcomesPrefix); isOutcomes {
			var log wire.OutcomeLog
			packed = append(packed, m.Data...)
			whole := wholeOutcomes(packed)
			_ = proto.Unmarshal(packed[:whole], &log) // What is damaged makes no events; a lookup reports it.
			outcomes, packed = append(outcomes, log.GetOutcomes()...), packed[:copy(packed, packed[whole:])]
			if len(packed) == 0 && len(outcomes) > 0 {
				write.JID, write.Outcomes = jid, outcomes
			}
		}
		if write.JID == "" && len(m.Data) > 0 { // The rest is yet to come.
			return nil
		}
		if first = nil; !visit(write) {
			return errEnough
		}
		return nil
	}))
}

// OnWrite has wrote called, without blocking, with the last sequence number of each of this master's
// commits to the log.
func (l *JobLog) OnWrite(wrote func(sequence uint64)) { l.writer.wrote.Store(&wrote) }

// LastBefore returns the sequence number that the log had reached at a time.
func (l *JobLog) LastBefore(t time.Time) (last uint64, err error) {
	s := l.writer.store
	err = s.attempt(0, func(ctx context.Context) error {
		stream, err := s.js.Stream(ctx, jobsStream)
		if err != nil {
			return err
		}
		state := stream.CachedInfo().State
		if last = state.LastSeq; state.Msgs == 0 || state.LastTime.Before(t) {
			return nil
		}
		page, err := jetstreamext.GetBatch(ctx, s.js, jobsStream, 1, jetstreamext.GetBatchStartTime(t))
		if err != nil {
			return err
		}
		for next, err := range page {
			if err != nil {
				return err
			}
			last = next.Sequence - 1
		}
		return nil
	})
	return last, err
}
