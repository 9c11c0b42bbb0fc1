// Package events is the master's event bus: one stored, ordered stream that a whole cluster shares.
//
// Firing only queues an event, and one goroutine stores all that are waiting as one message.
// Each listener reads the store at its own pace, so a slow one holds up nobody.
package events

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// An Event is a tag and a payload.
type Event struct {
	Tag string
	// Data is the payload. Each listener gets a copy of its own, with Salt's _stamp added.
	Data *data.Map
	// Origin is the minion that sent the event, by its key. It is empty for the master's own.
	Origin string
	// Cause is the jid of the job that fired it, if one says so. The reactor finds loops by it.
	Cause string

	// The bus sets these.
	Position Position // listening after it gives the events that follow this one
	Time     time.Time

	process uint64 // in a start event
}

// A Position is a place between two events. Later places are greater, and a place is the same on
// every member of a cluster and after a restart.
type Position uint64

// Oldest is the place before whichever event is the oldest that is kept. It never expires.
const Oldest Position = 0

// A position is the number of a batch, and how many of its events are behind.
const indexBits = 20

func positionAt(batch uint64, index int) Position { return Position(batch<<indexBits | uint64(index)) }

func (p Position) batch() uint64 { return uint64(p >> indexBits) }

// An ExpiredError reports that events which a listener had yet to get are no longer kept.
type ExpiredError struct {
	After  Position // where the listener was
	Oldest Position // where it can go on from
}

func (e *ExpiredError) Error() string {
	return fmt.Sprintf("events after position %d have expired; the oldest that are kept follow position %d", e.After, e.Oldest)
}

// An UnknownPositionError reports a position that the stream has not reached.
type UnknownPositionError struct{ After, Now Position }

func (e *UnknownPositionError) Error() string {
	return fmt.Sprintf("position %d is not of this master, whose events end at %d", e.After, e.Now)
}

// IsBadPosition reports whether listening again from the same position would fail again.
func IsBadPosition(err error) bool {
	_, expired := errors.AsType[*ExpiredError](err)
	_, unknown := errors.AsType[*UnknownPositionError](err)
	return expired || unknown
}

func encode(event Event) ([]byte, error) {
	stored, err := toStored(event)
	if err != nil {
		return nil, err
	}
	return encodeBatch(&wire.EventBatch{Events: []*wire.StoredEvent{stored}})
}

func encodeBatch(batch *wire.EventBatch) ([]byte, error) {
	record, err := proto.Marshal(batch)
	if len(record) > store.MaxBatch {
		return nil, wire.CheckEventSize(len(record))
	}
	return record, err
}

func toStored(event Event) (*wire.StoredEvent, error) {
	if err := wire.CheckTag(event.Tag); err != nil {
		return nil, err
	}
	if event.Data == nil {
		event.Data = &data.Map{}
	}
	packed, err := data.Pack(event.Data)
	return &wire.StoredEvent{Tag: event.Tag, Data: packed, Origin: event.Origin, Cause: event.Cause, TimeUs: clock.Now().UnixMicro(), Process: event.process}, err
}
