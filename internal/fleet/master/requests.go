package master

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// answer runs a minion's request in that minion's name, which comes from its connection alone.
func answer[T any](ctx context.Context, m *Master, handle func(context.Context, *roster.Minion) (*T, error)) (*T, error) {
	minion := m.minionAt(link.PeerOf(ctx))
	if minion == nil {
		return nil, errNotAccepted
	}
	reply, err := handle(WithAsker(ctx, Asker{User: "peer:" + minion.ID, Minion: minion.Facts, supplied: true}), minion)
	if _, isStatus := status.FromError(err); !isStatus {
		err = status.Error(codes.Unknown, wire.Clip(wire.Text(err.Error()), maxErrorText))
	}
	return reply, err
}

// maxErrorText keeps an error within what gRPC carries in a trailer.
const maxErrorText = 4 << 10

func (s *linkServer) Nodegroups(ctx context.Context, _ *wire.Empty) (*wire.Packed, error) {
	return answer(ctx, s.master, func(context.Context, *roster.Minion) (*wire.Packed, error) {
		packed, err := data.Pack(s.master.Nodegroups())
		return &wire.Packed{Value: packed}, err
	})
}

func (s *linkServer) StateOptions(ctx context.Context, _ *wire.Empty) (*wire.Packed, error) {
	return answer(ctx, s.master, func(context.Context, *roster.Minion) (*wire.Packed, error) {
		packed, err := data.Pack(s.master.Config.StateOptions())
		return &wire.Packed{Value: packed}, err
	})
}

func (s *linkServer) RenderPillar(ctx context.Context, request *wire.PillarRequest) (*wire.Packed, error) {
	m := s.master
	return answer(ctx, m, func(ctx context.Context, minion *roster.Minion) (_ *wire.Packed, err error) {
		facts := minion.Facts
		if len(request.GetGrains()) > 0 {
			grains, err := m.Roster.Decode(minion.ID, request.GetGrains())
			if err != nil {
				return nil, err
			}
			facts.Grains = grains.Values()
		}
		options := fn.PillarRequest{Saltenv: request.GetEnv().GetSaltenv(), Pillarenv: request.GetEnv().GetPillarenv()}
		if len(request.GetOverride()) > 0 {
			if options.Override, err = data.UnpackMap(request.GetOverride()); err != nil {
				return nil, err
			}
		}
		release, err := m.pillars.takeTurn(ctx)
		if err != nil {
			return nil, err
		}
		defer release()
		packed, err := m.pillarFor(ctx, facts, options)
		return &wire.Packed{Value: packed}, err
	})
}

func (s *linkServer) MineGet(ctx context.Context, query *wire.MineQuery) (*wire.MineAnswer, error) {
	return answer(ctx, s.master, func(ctx context.Context, _ *roster.Minion) (*wire.MineAnswer, error) {
		return s.master.mineGet(ctx, query.GetTarget().Spec(), query.GetNames())
	})
}

func (s *linkServer) ChangeMine(ctx context.Context, change *wire.MineChange) (*wire.Empty, error) {
	return answer(ctx, s.master, func(_ context.Context, minion *roster.Minion) (*wire.Empty, error) {
		return &wire.Empty{}, s.master.changeMine(minion, change)
	})
}

func (s *linkServer) Publish(ctx context.Context, call *wire.PeerCall) (*wire.PeerAnswer, error) {
	return answer(ctx, s.master, func(ctx context.Context, _ *roster.Minion) (*wire.PeerAnswer, error) {
		return s.master.publish(ctx, call)
	})
}

func (s *linkServer) CallRunner(ctx context.Context, call *wire.PeerCall) (*wire.Result, error) {
	return answer(ctx, s.master, func(ctx context.Context, _ *roster.Minion) (*wire.Result, error) {
		return s.master.runForPeer(ctx, call)
	})
}

func (s *linkServer) ReportGrains(ctx context.Context, request *wire.PillarRequest) (*wire.Notices, error) {
	m := s.master
	return answer(ctx, m, func(ctx context.Context, minion *roster.Minion) (_ *wire.Notices, err error) {
		if m.sessions.get(minion.ID) != nil || minion.Connected() {
			return nil, status.Error(codes.FailedPrecondition, "a minion with this id is connected, and only it can change its grains")
		}
		rendering := m.pillars.after(minion.ID, func() { err = m.setGrains(link.PeerOf(ctx), request.GetGrains(), request.GetEnv()) })
		reply := &wire.Notices{}
		if failure := rendering.wait(ctx); failure != nil {
			reply.Notices = []string{wire.Text(failure.Error())}
		}
		return reply, err
	})
}

func (s *linkServer) RecordCall(ctx context.Context, call *wire.FinishedCall) (*wire.Empty, error) {
	return answer(ctx, s.master, func(_ context.Context, minion *roster.Minion) (*wire.Empty, error) {
		if call.GetCall() == nil || call.GetResult() == nil {
			return nil, status.Error(codes.InvalidArgument, "a finished call needs a function and a result")
		}
		return &wire.Empty{}, s.master.Jobs.RecordFinished(minion, call)
	})
}
