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
	"github.com/brine-fleet/brine/internal/fleet/transfer"
	"github.com/brine-fleet/brine/internal/fleet/wire"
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
	case wire.Link_Session_FullMethodName, wire.Link_Nodegroups_FullMethodName, wire.Link_StateOptions_FullMethodName,
		wire.Link_ReportGrains_FullMethodName, wire.Link_RecordCall_FullMethodName,
		wire.Link_RenderPillar_FullMethodName, wire.Link_MineGet_FullMethodName, wire.Link_ChangeMine_FullMethodName,
		wire.Link_Publish_FullMethodName, wire.Link_CallRunner_FullMethodName, wire.Tree_Join_FullMethodName:
		return acceptedMinion
	}
	if transfer.Serves(method) || method == wire.Events_Fire_FullMethodName {
		return acceptedMinion
	}
	return nobody
}

var errNotAccepted = status.Error(codes.PermissionDenied, roster.ErrNotAccepted.Error())

// admit is the one gate that every call from a minion passes.
func (m *Master) admit(p *link.Peer, method string) error {
	if m.member.lacksQuorum() { // Its keys may be out of date, and the minion is better off elsewhere.
		return errNotServing
	}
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
	if minion := m.Roster.Get(p.ID); minion != nil && bytes.Equal(minion.Key, m.ownerOf(p)) {
		return minion
	}
	return nil
}

// callerID returns the id of the minion that makes a call, while its key is accepted.
func (m *Master) callerID(ctx context.Context) (string, error) {
	if minion := m.minionAt(link.PeerOf(ctx)); minion != nil {
		return minion.ID, nil
	}
	return "", errNotAccepted
}

// linkServer answers minions.
type linkServer struct {
	wire.UnimplementedLinkServer
	master   *Master
	stopping context.Context // ends when the master stops
}

func (s *linkServer) Enrol(ctx context.Context, request *wire.EnrolRequest) (*wire.EnrolReply, error) {
	m, p := s.master, link.PeerOf(ctx)
	if m.catchUp(ctx) != nil {
		return nil, errNotServing
	}
	if err := m.succeed(p, request.GetSuccession()); err != nil {
		return nil, m.cannotTakeKey(p, err)
	}
	before := m.Keys.State(p.ID, p.Key)
	if request.GetOffer() && before != wire.KeyState_KEY_ACCEPTED {
		verdict, err := keys.Verdict(m.Config, p.ID, request.GetAutosignGrains())
		if err != nil {
			m.log.Error("cannot apply the rules for accepting keys", "error", err)
		}
		after, err := m.Keys.Offer(p.ID, p.Key, verdict)
		if err != nil {
			return nil, m.cannotTakeKey(p, err)
		}
		if after != before && after == wire.KeyState_KEY_DENIED {
			m.log.Warn("conflict: a different key claims an id that is taken, and is denied", "minion", p.ID, "address", p.Address)
		} else if after != before {
			m.log.Info("new key", "minion", p.ID, "state", after, "address", p.Address)
			// Any stranger could fill the record with keys that are not accepted. And without the
			// rules' verdict, it is an operator who has just accepted the key, and is on record.
			if after == wire.KeyState_KEY_ACCEPTED && verdict == after {
				m.auditKeys([]*wire.Key{{Id: p.ID, Public: p.Key}}, after, "autosign", "accepted")
			}
		}
	}
	wait, cancel := context.WithTimeout(ctx, min(time.Duration(request.GetWaitMs())*time.Millisecond, maxEnrolWait))
	defer cancel()
	m.Keys.Await(wait, p.ID, p.Key)
	if request.GetSyndic() {
		m.tree.Introduce(p, m.Keys.Owner(p.ID, p.Key))
	}
	state := m.Keys.State(p.ID, p.Key)
	m.fireAuth(p, state, state != before)
	return &wire.EnrolReply{
		Cluster:        m.Config.ClusterID,
		State:          state,
		SilenceLimitMs: link.SilenceLimit(m.Config.HeartbeatInterval).Milliseconds(),
	}, nil
}

func (m *Master) cannotTakeKey(p *link.Peer, cause error) error {
	m.log.Error("cannot take a key", "minion", p.ID, "error", cause)
	return status.Error(codes.Unavailable, "the master cannot take the key now; see its log")
}

func (m *Master) setGrains(p *link.Peer, packed []byte, env *wire.PillarEnv) error {
	grains, err := m.Roster.Decode(p.ID, packed)
	if err != nil {
		if minion := m.minionAt(p); minion != nil { // What it sent before is now known to be out of date.
			err = errors.Join(err, m.Roster.Forget(minion, roster.FactSet{Grains: true}))
		}
		return err
	}
	return m.Roster.SetGrains(p.ID, m.ownerOf(p), grains.For(env))
}
