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

// A listener is given what has been read once there are this many events.
const enoughEvents = 1000

// Position returns the place after every event that has been fired here, or stored by any member.
// In a cluster it needs a quorum.
func (b *Bus) Position() (Position, error) {
	if err := b.queueAwaited(nil).Wait(context.Background()); err != nil {
		return 0, err
	}
	bounds, err := b.store.Bounds()
	return positionAt(bounds.Next, 0), err
}

// Listen gives deliver the events after a position, in order and some at a time, until ctx ends or
// deliver fails. It returns that error, or an *ExpiredError rather than skip any event, or an
// *UnknownPositionError.
func (b *Bus) Listen(ctx context.Context, after Position, deliver func([]Event) error) error {
	return b.ListenFor(ctx, after, func(string) bool { return true }, func(events []Event, _ Position) error {
		if len(events) == 0 {
			return nil
		}
		return deliver(events)
	})
}

// ListenFor is Listen for the tags that are wanted, and spends little on the others. It also tells
// deliver how far it has read, from the very start, so events may be empty.
func (b *Bus) ListenFor(ctx context.Context, after Position, wanted func(tag string) bool, deliver func(events []Event, through Position) error) error {
	bounds, err := b.store.Bounds()
	switch now := positionAt(bounds.Next, 0); {
	case err != nil:
		return err
	case after > now:
		return &UnknownPositionError{After: after, Now: now}
	case after != Oldest && after.batch() < bounds.First:
		return &ExpiredError{After: after, Oldest: positionAt(bounds.First, 0)}
	}
	r := &reader{bus: b, wanted: wanted, deliver: deliver, after: after}
	if err := r.flush(after); err != nil {
		return err
	}
	for {
		page, err := b.store.Read(ctx, max(r.after.batch(), bounds.First))
		for i := 0; err == nil && i < len(page); i++ {
			err = r.read(page[i])
		}
		if err == nil {
			err = r.flush(r.after)
		}
		if err != nil {
			return err
		}
	}
}

// Serve is ListenFor as a front end asks for it.
func (b *Bus) Serve(ctx context.Context, request *wire.ListenRequest, deliver func(events []Event, through Position) error) (err error) {
	after := Position(request.GetAfter())
	if request.After == nil {
		if after, err = b.Position(); err != nil {
			return err
		}
	}
	return b.ListenFor(ctx, after, wire.TagMatcher(request.GetTagmatch()), deliver)
}

// A reader turns batches into one listener's events.
type reader struct {
	bus     *Bus
	wanted  func(tag string) bool
	deliver func([]Event, Position) error
	jobs    map[string]*readJob

	after  Position // all before it is delivered, or in events
	events []Event

	// Of what is being read.
	batch uint64
	index int
	time  time.Time
	cause string
	stamp string // made on first use
}

func decodeBatch(batch store.Batch) ([]*wire.StoredEvent, error) {
	var stored wire.EventBatch
	if err := proto.Unmarshal(batch.Payload, &stored); err != nil {
		return nil, fmt.Errorf("the events after position %d are damaged: %w", positionAt(batch.Sequence, 0), err)
	}
	return stored.GetEvents(), nil
}

func (r *reader) read(batch store.Batch) error {
	if r.after != Oldest && batch.Sequence != r.after.batch() {
		if err := r.flush(r.after); err != nil {
			return err
		}
		return &ExpiredError{After: r.after, Oldest: positionAt(batch.Sequence, 0)}
	}
	entries, err := decodeBatch(batch)
	r.batch, r.index = batch.Sequence, 0
	for i := 0; err == nil && i < len(entries); i++ {
		// A job's entry may stand for many megabytes, so no two are held at once.
		if err = r.expand(entries[i]); err == nil && i < len(entries)-1 && r.isEnough(entries[i]) {
			err = r.flush(positionAt(r.batch, r.index))
		}
	}
	if err != nil {
		return err
	}
	r.after = positionAt(r.batch+1, 0)
	if last := len(r.events) - 1; last >= 0 && r.events[last].Position == positionAt(r.batch, r.index) {
		r.events[last].Position = r.after // Then it stays good when its own batch expires.
	}
	if len(entries) > 0 && r.isEnough(entries[len(entries)-1]) {
		return r.flush(r.after)
	}
	return nil
}

func (r *reader) isEnough(last *wire.StoredEvent) bool {
	return len(r.events) >= enoughEvents || (len(r.events) > 0 && last.GetJob() != nil)
}

func (r *reader) flush(through Position) error {
	events := r.events
	r.events = nil
	return r.deliver(events, through)
}

func (r *reader) expand(entry *wire.StoredEvent) error {
	r.time, r.stamp = time.UnixMicro(entry.GetTimeUs()), ""
	if job := entry.GetJob(); job != nil {
		r.cause = ""
		if end := r.index + int(job.GetCount()); positionAt(r.batch, end) <= r.after {
			r.index = end
			return nil
		}
		return r.expandJob(job)
	}
	payload := func() *data.Map { return payloadOf(entry) }
	r.cause = entry.GetCause()
	if entry.GetVia() == "" || entry.GetAlsoPlain() {
		r.add(entry.GetTag(), entry.GetOrigin(), payload)
	}
	if entry.GetVia() != "" {
		r.add(syndicPrefix+entry.GetVia()+"/"+entry.GetTag(), entry.GetOrigin(), payload)
	}
	return nil
}

func payloadOf(entry *wire.StoredEvent) *data.Map {
	payload, err := data.UnpackMap(entry.GetData())
	if err != nil {
		return data.MapOf("error", "the data cannot be read: "+err.Error())
	}
	return payload
}

// add counts the next event of the batch, and makes it if it is new and wanted.
func (r *reader) add(tag, origin string, payload func() *data.Map) {
	r.index++
	position := positionAt(r.batch, r.index)
	if position <= r.after || !r.wanted(tag) {
		return
	}
	if r.stamp == "" {
		r.stamp = wire.Stamp(r.time)
	}
	event := Event{Tag: tag, Data: payload(), Origin: origin, Cause: r.cause, Position: position, Time: r.time}
	event.Data.Set("_stamp", r.stamp)
	r.events = append(r.events, event)
}
