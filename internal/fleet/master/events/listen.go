package events

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Position returns the place after every event that has been fired here, or stored by any member.
// In a cluster it needs a quorum.
func (b *Bus) Position() (Position, error) {
	if err := b.await(context.Background(), nil); err != nil {
		return 0, err
	}
	_, next, err := b.store.Bounds()
	return positionAt(next, 0), err
}

// Listen gives deliver the events after a position, in order and some at a time, until ctx ends or
// deliver fails. It returns that error, or an *ExpiredError rather than skip any event, or an
// *UnknownPositionError.
func (b *Bus) Listen(ctx context.Context, after Position, deliver func([]Event) error) error {
	first, next, err := b.store.Bounds()
	switch {
	case err != nil:
		return err
	case after > positionAt(next, 0):
		return &UnknownPositionError{After: after, Now: positionAt(next, 0)}
	case after != Oldest && after.batch() < first:
		return &ExpiredError{After: after, Oldest: positionAt(first, 0)}
	}
	for {
		page, err := b.store.Read(ctx, max(after.batch(), first))
		if err != nil {
			return err
		}
		for _, batch := range page {
			if after != Oldest && batch.Sequence != after.batch() {
				return &ExpiredError{After: after, Oldest: positionAt(batch.Sequence, 0)}
			}
			events, err := decode(batch, after.index())
			if err == nil && len(events) > 0 {
				err = deliver(events)
			}
			if err != nil {
				return err
			}
			after = positionAt(batch.Sequence+1, 0)
		}
	}
}

func decode(batch store.Batch, skip int) (events []Event, err error) {
	var stored wire.EventBatch
	if err := proto.Unmarshal(batch.Payload, &stored); err != nil {
		return nil, fmt.Errorf("the events after position %d are damaged: %w", positionAt(batch.Sequence, 0), err)
	}
	for i := skip; i < len(stored.GetEvents()); i++ {
		each := stored.GetEvents()[i]
		event := Event{Tag: each.GetTag(), Origin: each.GetOrigin(), Time: time.UnixMicro(each.GetTimeUs()), Position: positionAt(batch.Sequence, i+1)}
		if event.Data, err = data.UnpackMap(each.GetData()); err != nil {
			event.Data = data.MapOf("error", "the data cannot be read: "+err.Error())
		}
		event.Data.Set("_stamp", stamp(event.Time))
		events = append(events, event)
	}
	if len(events) > 0 { // Then it stays good when its own batch expires.
		events[len(events)-1].Position = positionAt(batch.Sequence+1, 0)
	}
	return events, nil
}
