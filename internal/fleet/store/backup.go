package store

import (
	"context"
	"errors"
	"io"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A backup holds each stream's messages with their numbers and times, since streams point into each other.
//
// JetStream's own snapshot stops at the message that was last when it began, and so leaves out a key
// that is rewritten meanwhile. This reads on to the end.

// A Manifest describes the streams of a backup.
type Manifest struct {
	Format string            `json:"format"`
	Last   map[string]uint64 `json:"last"` // the highest number that each had used
}

// EndsBefore reports whether m has less history than other. One store's backups never do, in their order.
func (m Manifest) EndsBefore(other Manifest) bool {
	return m.Last[jobsStream] < other.Last[jobsStream] || m.Last[auditStream] < other.Last[auditStream]
}

// Backup writes each stream to a writer from create, while the store is in use. It has all that was stored before the call.
func (s *Store) Backup(ctx context.Context, create func(stream string) (io.Writer, error)) (Manifest, error) {
	m := Manifest{Format: format, Last: map[string]uint64{}}
	if err := errors.Join(s.Sync(ctx), s.Jobs.CatchUp(), s.Audit.writer.catchUp()); err != nil {
		return m, err
	}
	for _, name := range Streams() {
		out, err := create(name)
		if err == nil {
			m.Last[name], err = s.copyStream(ctx, name, out)
		}
		if err != nil {
			return m, err
		}
	}
	// Events and the audit record may have passed jobs that came too late, and must not skip those that take their numbers.
	last, err := s.Jobs.writer.lastSequence()
	m.Last[jobsStream] = max(m.Last[jobsStream], last)
	return m, err
}

func (s *Store) copyStream(ctx context.Context, name string, out io.Writer) (last uint64, err error) {
	put := func(m *message, sequence uint64) error {
		last = max(last, sequence)
		_, err := protodelim.MarshalTo(out, &wire.StoredMessage{Subject: m.Subject, Sequence: sequence, TimeNs: m.Time.UnixNano(), Payload: m.Data})
		return errors.Join(err, ctx.Err())
	}
	if name == tablesStream { // Nothing points into it, and a member's comes from two stores.
		err = s.copyTables(func(m *message) error { return put(m, last+1) })
		return last, err
	}
	stream := &writer{store: s, stream: name}
	if last, err = stream.lastSequence(); err != nil {
		return 0, err
	}
	err = stream.scanFrom(1, everything, func(m *message) error {
		if len(m.Data) == 0 { // a cluster's mark
			return nil
		}
		return put(m, m.Sequence)
	})
	return last, err
}

// copyTables leaves out what would be harmful later: reactions would run again, and revoked tokens would be good.
func (s *Store) copyTables(put func(*message) error) error {
	for _, table := range []*Table{s.Keys, s.table(FactsTable), s.table(PillarTable), s.table(MineTable), s.Presence, s.Rollouts, s.Members, s.Master} {
		if err := table.scan(put); err != nil {
			return err
		}
	}
	return nil
}
