package minion

import (
	"context"
	"errors"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A listener that falls this many events behind is cut off.
const maxUnheard = 1000

// A localBus is a minion's own event bus. It stores nothing: only those who are listening hear an event.
type localBus struct {
	wire.UnimplementedBusServer

	mu        sync.Mutex
	listeners map[chan *wire.HeardEvent]bool
}

// fireLocally fires on the daemon's bus. With no daemon running, nobody is listening.
func (h *host) fireLocally(ctx context.Context, event fn.Event) error {
	request, err := wire.NewMinionEvent(event)
	if err != nil {
		return err
	}
	if h.bus != nil {
		_, err = h.bus.Fire(ctx, request)
	} else if daemon, away := link.DialLocal(socketPath(h.cfg)); away == nil {
		defer daemon.Close()
		_, err = wire.NewBusClient(daemon).Fire(ctx, request)
	}
	return err
}

func (b *localBus) Fire(_ context.Context, event *wire.MinionEvent) (*wire.Empty, error) {
	payload, err := data.UnpackMap(event.GetData())
	if err != nil {
		return nil, err
	}
	payload.Set("_stamp", wire.Stamp(clock.Now()))
	heard := &wire.HeardEvent{Tag: event.GetTag()}
	if heard.Data, err = data.Pack(payload); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for listener := range b.listeners {
		select {
		case listener <- heard:
		default:
			delete(b.listeners, listener)
			close(listener)
		}
	}
	return &wire.Empty{}, nil
}

func (b *localBus) Listen(request *wire.ListenRequest, stream wire.Bus_ListenServer) error {
	if request.After != nil {
		return errors.New("a minion stores no events, so its bus has no positions")
	}
	listener, wanted := make(chan *wire.HeardEvent, maxUnheard), wire.TagMatcher(request.GetTagmatch())
	b.mu.Lock()
	if b.listeners == nil {
		b.listeners = map[chan *wire.HeardEvent]bool{}
	}
	b.listeners[listener] = true
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.listeners, listener)
	}()
	err := stream.Send(&wire.EventUpdate{})
	for err == nil {
		select {
		case event, open := <-listener:
			if !open {
				return errors.New("this listener fell too far behind, and has missed events")
			} else if wanted(event.GetTag()) {
				err = stream.Send(&wire.EventUpdate{Events: []*wire.HeardEvent{event}})
			}
		case <-stream.Context().Done():
			return nil
		}
	}
	return err
}
