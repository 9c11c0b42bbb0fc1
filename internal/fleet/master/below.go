package master

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/master/tree"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// Name returns the master's id.
func (m *Master) Name() string { return data.Str(m.Config.Opts.Value("id")) }

func (m *Master) mayBeSyndic(id string) bool {
	return m.Config.OrderMasters && slices.ContainsFunc(m.Config.AllowedSyndics, func(pattern string) bool { return glob.Match(pattern, id) })
}

func (m *Master) openTree() (err error) {
	keyOf := func(id string) []byte {
		if minion := m.Roster.Get(id); minion != nil {
			return minion.Key
		}
		return nil
	}
	accepted := func(id string, owner []byte) bool {
		return m.mayBeSyndic(id) && len(owner) > 0 && (m.member.lacksKeys() || bytes.Equal(keyOf(id), owner))
	}
	m.tree, err = tree.Open(tree.Self{Name: m.Name(), Key: m.Identity.Claim().Origin(), Accepted: accepted, KeyOf: keyOf}, m.store.Members, m.log)
	return err
}

// treeServer answers the syndics below a master.
type treeServer struct {
	wire.UnimplementedTreeServer
	master *Master
}

func (s *treeServer) Join(stream wire.Tree_JoinServer) error {
	m, p := s.master, link.PeerOf(stream.Context())
	var err error
	switch {
	case m.minionAt(p) == nil:
		return errNotAccepted
	case !m.Config.OrderMasters:
		err = errors.New("the master " + m.Name() + " takes no syndics, such as " + p.ID + "; set order_masters: True there")
	case !m.mayBeSyndic(p.ID):
		err = errors.New("the master " + m.Name() + " does not have " + p.ID + " in allowed_syndics")
	default:
		err = m.tree.Serve(m.life, p, m.Keys.Owner(p.ID, p.Key), stream, m.Jobs, m.eventsFrom(p), m.Config.HeartbeatInterval)
		if _, refused := errors.AsType[*tree.RefusalError](err); !refused {
			return err
		}
	}
	m.log.Warn("refused a syndic", "syndic", p.ID, "address", p.Address, "cause", err)
	return status.Error(codes.FailedPrecondition, wire.Text(err.Error()))
}

// isBareSyndic reports whether an accepted id is a syndic's that has never had a minion beside it.
func isBareSyndic(own *roster.Minion, v *tree.View) bool {
	return own.LastSeen.IsZero() && v.Joined(own.ID)
}

// standsBelow reports whether an id's minion is the one below a syndic, rather than the master's own.
func standsBelow(id string, own *roster.Snapshot, v *tree.View) (below bool, conflict string) {
	theirs, ours := v.Get(id), own.Get(id)
	if theirs == nil || ours == nil {
		return theirs != nil, v.Conflicts[id]
	}
	shadowed, conflict := tree.Shadowed(ours, theirs, isBareSyndic(ours, v))
	return !shadowed, conflict
}

func (m *Master) patience(ctx context.Context) time.Duration {
	return cmp.Or(max(0, AskerOf(ctx).Timeout), m.Config.Timeout)
}

// addBelow widens a resolution on the master's own roster to all that is below its syndics.
func (m *Master) addBelow(ctx, waiting context.Context, r *Resolution, q query) {
	// A target of ids alone is answered here, so the syndics need only bring their news.
	asked := &wire.Resolve{Presence: q.presence, Explain: q.explain}
	if r.Target.ReadsGrains() || r.Target.ReadsPillar() || q.explain != "" {
		asked.Target, asked.Nodegroups = wire.NewTarget(r.Spec), r.packedGroups()
	}
	connected := func(id string) bool { own := r.Roster.Get(id); return own != nil && own.Connected() }
	below := m.tree.Resolve(ctx, waiting, tree.Query{Target: r.Target, Resolve: asked, Patience: m.patience(ctx), Known: connected})
	r.Notices = append(r.Notices, below.Notices...)

	join := func(own, theirs []string) []string {
		all := slices.DeleteFunc(own, func(id string) bool {
			isBelow, _ := standsBelow(id, r.Roster, below.View)
			return isBelow || isBareSyndic(r.Roster.Get(id), below.View)
		})
		for _, id := range theirs {
			isBelow, conflict := standsBelow(id, r.Roster, below.View)
			if isBelow {
				all = append(all, id)
			}
			if conflict != "" {
				r.Notices = append(r.Notices, conflict)
			}
		}
		slices.Sort(all)
		return all
	}
	listed := slices.Concat(r.Match, r.NoSuch)
	r.Match, r.Unknown = join(r.Match, below.Match), join(r.Unknown, below.Unknown)
	if r.Spec.Type == "list" {
		r.NoSuch = slices.DeleteFunc(listed, func(id string) bool { _, found := slices.BinarySearch(r.Match, id); return found })
		slices.Sort(r.NoSuch)
	}
	r.Minions = make([]*roster.Minion, len(r.Match))
	for i, id := range r.Match {
		r.Minions[i] = pick(id, r.Roster, below.View)
	}
	for _, syndic := range below.Syndics {
		own := r.Roster.Get(syndic.GetId())
		if (own == nil || bytes.Equal(own.Key, syndic.GetKey())) && r.Target.Match(target.Facts{ID: syndic.GetId()}) == target.Yes {
			r.Syndics = append(r.Syndics, syndic)
			if _, named := slices.BinarySearch(r.NoSuch, syndic.GetId()); named && !q.presence {
				r.Notices = append(r.Notices, syndic.GetId()+" is a syndic with no minion beside it, so it runs no jobs")
			}
		}
	}
	r.below, r.explainedBelow = below.View, below.Explanations
}

// pick returns the minion that stands for an id, or nil.
func pick(id string, own *roster.Snapshot, v *tree.View) *roster.Minion {
	if isBelow, _ := standsBelow(id, own, v); isBelow {
		return v.Get(id)
	}
	if ours := own.Get(id); ours != nil && !isBareSyndic(ours, v) {
		return ours
	}
	return nil
}

// lookup returns a job and one outcome for each id that it targeted. The job is nil if there is none.
// For a minion that was lost below a syndic, it asks what has come since, and keeps any return.
func (m *Master) lookup(ctx context.Context, jid string) (*wire.JobRecord, []*wire.Outcome, error) {
	record, outcomes, err := m.Jobs.Lookup(jid)
	if err != nil || !m.Config.OrderMasters {
		return record, outcomes, err
	}
	v, places := m.tree.View(), map[string]int{}
	var lost []string
	for i, id := range record.GetMinions() {
		if theirs := v.Get(id); outcomes[i].GetKind() == wire.Outcome_LOST && theirs != nil && jobs.KeyTag(theirs.Key) == record.GetKeyTags()[i] {
			places[id], lost = i, append(lost, id)
		}
	}
	for id, outcome := range m.tree.Lookup(ctx, jid, lost, m.patience(ctx)) {
		outcomes[places[id]] = outcome
		if outcome.GetKind() == wire.Outcome_RETURNED {
			// If it is not stored, the next lookup fetches it again.
			m.Jobs.Return(id, v.Get(id).Key, &wire.Return{Jid: jid, Result: outcome.GetResult().Clipped()}, func(error) {})
		}
	}
	return record, outcomes, nil
}

// Survey returns each link below the master, at any depth, with its state and round trip.
func (m *Master) Survey(ctx context.Context) []*wire.Node {
	patience := m.patience(ctx)
	pinging, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var nodes []*wire.Node
	var all sync.WaitGroup
	turns := make(chan struct{}, maxSurveyPings)
	v := m.tree.View()
	for _, minion := range m.Roster.Snapshot().Minions {
		if isBareSyndic(minion, v) {
			continue
		}
		node := &wire.Node{Id: minion.ID, Connected: minion.Connected()}
		nodes = append(nodes, node)
		if s, ok := minion.Session.(*session); ok {
			all.Go(func() {
				turns <- struct{}{}
				defer func() { <-turns }()
				if began := time.Now(); s.ping(pinging, &wire.Ping{}) == nil {
					node.RoundTripUs = max(1, time.Since(began).Microseconds())
				} else {
					node.Silent = true
				}
			})
		}
	}
	nodes = append(nodes, m.tree.Survey(ctx, patience)...)
	all.Wait()
	slices.SortStableFunc(nodes, func(a, b *wire.Node) int { return strings.Compare(a.GetId(), b.GetId()) })
	return nodes
}

// maxSurveyPings keeps a survey from measuring its own queue.
const maxSurveyPings = 256

// members returns all that a higher master is to know of this one, by id.
func members(own *roster.Snapshot, v *tree.View) map[string]*wire.Member {
	all := make(map[string]*wire.Member, len(own.Minions)+len(v.Minions))
	for _, candidate := range slices.Concat(own.Minions, v.Minions) {
		if pick(candidate.ID, own, v) != candidate {
			continue
		}
		member := &wire.Member{Id: candidate.ID, Key: candidate.Key, Minion: true, Address: candidate.Address, Version: candidate.Version, Via: candidate.Via}
		if candidate.Connected() {
			member.Presence = wire.Member_CONNECTED
		} else if candidate.Expected {
			member.Presence = wire.Member_EXPECTED
		}
		if !candidate.LastSeen.IsZero() {
			member.SeenMs = candidate.LastSeen.UnixMilli()
		}
		all[member.GetId()] = member
	}
	for _, syndic := range v.Syndics {
		switch member := all[syndic.GetId()]; {
		case member == nil:
			all[syndic.GetId()] = syndic
		case member.GetMinion() && bytes.Equal(member.GetKey(), syndic.GetKey()):
			member.MasterKey, member.SyndicConnected = syndic.GetMasterKey(), syndic.GetSyndicConnected()
		}
	}
	return all
}
