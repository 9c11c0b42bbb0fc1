package master

import (
	"bytes"
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/keys"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxEnrolWait bounds how long a stranger's call is held open.
const maxEnrolWait = time.Minute

// A role is what a peer must be to call a method.
type role int

const (
	nobody role = iota
	anyone
	acceptedMinion
)

// roleFor is the fixed table of what minions may call. A method that it lacks is refused.
func roleFor(method string) role {
	switch method {
	case wire.Link_Enrol_FullMethodName:
		return anyone
	case wire.Link_Session_FullMethodName, wire.Link_Nodegroups_FullMethodName,
		wire.Link_ReportGrains_FullMethodName, wire.Link_RecordCall_FullMethodName:
		return acceptedMinion
	}
	return nobody
}

var errNotAccepted = status.Error(codes.PermissionDenied, roster.ErrNotAccepted.Error())

// admit is the one gate that every call from a minion passes.
func (m *Master) admit(p *link.Peer, method string) error {
	accepted := m.Keys.State(p.ID, p.Key) == wire.KeyState_KEY_ACCEPTED
	p.SetTrusted(accepted)
	if needed := roleFor(method); needed == anyone || (needed == acceptedMinion && accepted) {
		return nil
	}
	return errNotAccepted
}

// minionAt returns the peer's place on the roster, or nil if its key has been removed.
// Each handler asks, since a call can be admitted long before its body comes.
func (m *Master) minionAt(p *link.Peer) *roster.Minion {
	if minion := m.Roster.Get(p.ID); minion != nil && bytes.Equal(minion.Key, p.Key) {
		return minion
	}
	return nil
}

// linkServer answers minions.
type linkServer struct {
	wire.UnimplementedLinkServer
	master   *Master
	stopping context.Context // ends when the master stops
}

func (s *linkServer) Enrol(ctx context.Context, request *wire.EnrolRequest) (*wire.EnrolReply, error) {
	m, p := s.master, link.PeerOf(ctx)
	if before := m.Keys.State(p.ID, p.Key); request.GetOffer() && before != wire.KeyState_KEY_ACCEPTED {
		verdict, err := keys.Verdict(m.Config, p.ID, request.GetAutosignGrains())
		if err != nil {
			m.log.Error("cannot apply the rules for accepting keys", "error", err)
		}
		after, err := m.Keys.Offer(p.ID, p.Key, verdict)
		if err != nil {
			m.log.Error("cannot take a key", "minion", p.ID, "error", err)
			return nil, status.Error(codes.Unavailable, "the master cannot take the key now; see its log")
		}
		if after != before && after == wire.KeyState_KEY_DENIED {
			m.log.Warn("conflict: a different key claims an id that is taken, and is denied", "minion", p.ID, "address", p.Address)
		} else if after != before {
			m.log.Info("new key", "minion", p.ID, "state", after, "address", p.Address)
		}
	}
	wait, cancel := context.WithTimeout(ctx, min(time.Duration(request.GetWaitMs())*time.Millisecond, maxEnrolWait))
	defer cancel()
	m.Keys.Await(wait, p.ID, p.Key)
	return &wire.EnrolReply{
		State:          m.Keys.State(p.ID, p.Key),
		SilenceLimitMs: link.SilenceLimit(m.Config.HeartbeatInterval).Milliseconds(),
	}, nil
}

func (s *linkServer) Nodegroups(ctx context.Context, _ *wire.Empty) (*wire.Packed, error) {
	if s.master.minionAt(link.PeerOf(ctx)) == nil {
		return nil, errNotAccepted
	}
	packed, err := data.Pack(s.master.Nodegroups())
	return &wire.Packed{Value: packed}, err
}

func (s *linkServer) ReportGrains(ctx context.Context, packed *wire.Packed) (*wire.Empty, error) {
	m, p := s.master, link.PeerOf(ctx)
	if m.minionAt(p) == nil {
		return nil, errNotAccepted
	}
	if m.sessions.has(p.ID) {
		return nil, status.Error(codes.FailedPrecondition, "a minion with this id is connected, and only it can change its grains")
	}
	return &wire.Empty{}, m.setGrains(p, packed.GetValue())
}

func (m *Master) setGrains(p *link.Peer, packed []byte) error {
	grains, err := m.Roster.Decode(p.ID, packed)
	if err != nil {
		if minion := m.minionAt(p); minion != nil { // What it sent before is now known to be out of date.
			err = errors.Join(err, m.Roster.ForgetFacts(minion))
		}
		return err
	}
	return m.Roster.SetGrains(p.ID, p.Key, grains)
}

func (s *linkServer) RecordCall(ctx context.Context, call *wire.FinishedCall) (*wire.Empty, error) {
	m, p := s.master, link.PeerOf(ctx)
	minion := m.minionAt(p)
	if minion == nil {
		return nil, errNotAccepted
	}
	if call.GetCall() == nil || call.GetResult() == nil {
		return nil, status.Error(codes.InvalidArgument, "a finished call needs a function and a result")
	}
	return &wire.Empty{}, m.Jobs.RecordFinished(minion, call.GetCall(), call.GetResult().Clipped())
}
