package stock

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func (r *request) takeEvents(ctx context.Context) (data.Value, error) {
	var events []fn.Event
	switch tag := r.text("tag"); {
	case r.Has("events"):
		for _, item := range r.items("events") {
			event := loadOf(item)
			events = append(events, eventOf(event.text("tag"), event.Value("data")))
		}
	case tag == "minion_start": // The master fires both start events, on the other.
	case tag == "salt/minion/"+r.from.id+"/start":
		r.started(ctx)
	default:
		event := eventOf(tag, r.Value("data"))
		event.Preload = r.Copy()
		for _, field := range []string{"cmd", "id", "tag", "data", "pretag", "tok", "nonce", "ts", "sig"} {
			event.Preload.Delete(field)
		}
		events = append(events, event)
	}
	var err error
	for some := range slices.Chunk(events, wire.MaxEventsAtOnce) {
		err = errors.Join(err, r.fire(ctx, some))
	}
	return r.orRefusal(false)(true, err)
}

func eventOf(tag string, value data.Value) fn.Event {
	if fields, isMap := value.(*data.Map); isMap {
		return fn.Event{Tag: tag, Data: fields}
	}
	return fn.Event{Tag: tag, Bare: value}
}

// fire sends those events that can be sent, and says why the others were not.
func (r *request) fire(ctx context.Context, events []fn.Event) (err error) {
	sent := &wire.MinionEvents{}
	for _, event := range events {
		encoded, failure := wire.NewMinionEvent(event)
		if err = errors.Join(err, failure); failure == nil {
			sent.Events = append(sent.Events, encoded)
		}
	}
	reply, failure := r.server.Master.Fire(ctx, sent)
	for _, refusal := range reply.GetRefusals() {
		err = errors.Join(err, errors.New(refusal))
	}
	return errors.Join(err, failure)
}

// started puts the start events off until the minion is bound, so that a reaction finds it there.
func (r *request) started(ctx context.Context) {
	a := r.from
	a.mu.Lock()
	a.unannounced = true
	session := a.session
	a.mu.Unlock()
	if session != nil {
		session.announce()
	} else {
		r.server.expect(ctx, a, r.conn.address)
	}
}

// announce fires the start events, if they are due.
func (s *session) announce() {
	a := s.account
	a.mu.Lock()
	due := a.unannounced
	a.unannounced = false
	a.mu.Unlock()
	if due {
		start := &wire.Request{Serial: startSerial, What: &wire.Request_Start{Start: &wire.MinionStart{Process: rand.Uint64()}}}
		s.tell(&wire.FromMinion{Message: &wire.FromMinion_Request{Request: start}})
	}
}

// startSerial tells the reply to a start from that to grains, which has 0.
const startSerial = 1
