package service

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// An update is sent once it has this many bytes.
const updateBytes = 256 << 10

// Listen calls emit with the position that it starts from, and then with events as they are stored,
// until ctx ends or emit fails. A slow emit holds up nothing else. A limited user gets only what they may see.
func (s *Service) Listen(ctx context.Context, request *wire.ListenRequest, emit func(*wire.EventUpdate) error) error {
	return s.master.Events.Serve(ctx, request, func(heard []events.Event, through events.Position) error {
		if u := master.AskerOf(ctx).Limited; u != nil && len(heard) > 0 {
			u, err := s.master.Access.Again(u)
			if err != nil {
				return err
			}
			heard = s.master.Sight(u).Events(heard)
		}
		update, bytes := &wire.EventUpdate{}, 0
		for _, event := range heard {
			packed, err := data.Pack(event.Data)
			if err != nil { // A return may be as deep as can be sent, and its event is one deeper.
				packed, _ = data.Pack(data.MapOf("error", "the data cannot be sent: "+err.Error()))
			}
			if bytes += len(packed); bytes > updateBytes && len(update.GetEvents()) > 0 {
				if err := emit(update); err != nil {
					return err
				}
				update, bytes = &wire.EventUpdate{}, len(packed)
			}
			update.Position = uint64(event.Position)
			update.Events = append(update.Events, &wire.HeardEvent{Tag: event.Tag, Data: packed, Origin: event.Origin, Position: update.GetPosition()})
		}
		update.Position = uint64(through)
		return emit(update)
	})
}

// bus is Service.Listen as commands see it.
type bus struct {
	wire.UnimplementedBusServer
	service *Service
}

func (b *bus) Listen(request *wire.ListenRequest, stream wire.Bus_ListenServer) error {
	err := b.service.Listen(stream.Context(), request, stream.Send)
	if events.IsBadPosition(err) || codeOf(err) == codes.Unauthenticated {
		return asStatus(err)
	}
	return status.Error(codes.Unavailable, wire.Text(err.Error())) // The listener may resume.
}
