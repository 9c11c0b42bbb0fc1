package events

import (
	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A source is something that events are copied from, such as the job log. Any member may copy, and
// each event is stored once: a batch holds how far the copying has got, and the store takes it only
// if it follows the source's last.
type source struct {
	store  *store.EventLog
	name   string
	last   uint64 // the number of its latest batch; 0 if none is kept
	cursor uint64
}

// load learns how far any member has got.
func (s *source) load() error {
	latest, err := s.store.LastFrom(s.name)
	if err != nil {
		return err
	}
	var batch wire.EventBatch
	if s.last = latest.Sequence; s.last > 0 {
		err = proto.Unmarshal(latest.Payload, &batch)
		s.cursor = batch.GetCursor()
	}
	return err
}

// append fails with store.ErrConflict if another member has been first, or the last batch has expired.
func (s *source) append(batch *wire.EventBatch) error {
	payload, err := encodeBatch(batch)
	if err != nil {
		return err
	}
	sequence, err := s.store.AppendFrom(s.name, s.last, payload)
	if err == nil {
		s.last, s.cursor = sequence, batch.GetCursor()
	}
	return err
}
