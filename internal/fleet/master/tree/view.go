package tree

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// A View is the tree at one moment. It never changes.
type View struct {
	// Snapshot has each minion below a syndic once, with no facts. Via names the syndic that
	// speaks for it, and Relay is set if a job can reach it.
	roster.Snapshot

	// Syndics has every syndic at any depth, sorted by id. Via is empty for those joined to this master.
	Syndics []*wire.Member

	Conflicts map[string]string // by id

	links    map[string]*Link    // of the syndics that are joined to this master
	expected map[string]bool     // those of them that are expected back
	awaited  map[string]bool     // the minions that were connected below those
	claims   map[string][]string // the further syndics of ids that have several
}

// Joined reports whether id is a syndic that joins this master directly.
func (v *View) Joined(id string) bool {
	_, found := v.links[id]
	return found
}

// Awaits reports whether a minion is below a syndic that is expected back, and was connected there.
func (v *View) Awaits(m *roster.Minion) bool { return m.Via != "" && v.awaited[m.ID] }

// View returns the tree as it is now.
func (t *Tree) View() *View { return t.viewWithout(nil) }

// viewWithout is View, taking some links for broken.
func (t *Tree) viewWithout(silent map[*Link]bool) *View {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(silent) > 0 {
		return t.build(silent)
	}
	if t.view == nil {
		t.view = t.build(nil)
	}
	return t.view
}

// A claim is one syndic's word on an id.
type claim struct {
	*wire.MemberRecord
	syndic string
	link   *Link
	leftMs int64 // when the syndic was last connected, if it is away
}

// seenMs is when the id was last known to be connected: when its syndic left, if it was connected then.
func (c claim) seenMs(wasConnected bool) int64 {
	if c.link == nil && wasConnected {
		return max(c.leftMs, c.GetMember().GetSeenMs())
	}
	return c.GetMember().GetSeenMs()
}

// reach orders claims of one key: the higher, the likelier that a job gets through.
func (c claim) reach() int {
	switch member := c.GetMember(); {
	case c.link == nil:
		return 0
	case member.GetPresence() == wire.Member_CONNECTED:
		return 4
	case member.GetPresence() == wire.Member_EXPECTED:
		return 3
	case member.GetSyndicConnected():
		return 2
	}
	return 1
}

func (t *Tree) build(silent map[*Link]bool) *View {
	v := &View{Conflicts: map[string]string{}, links: map[string]*Link{}, expected: map[string]bool{}, claims: map[string][]string{}}
	v.Arrival, v.awaited = t.arrival, map[string]bool{}
	var claims []claim
	for _, id := range slices.Sorted(maps.Keys(t.syndics)) {
		s := t.syndics[id]
		link := s.link
		if silent[link] {
			link = nil
		}
		if v.links[id] = link; s.expected {
			v.expected[id] = true
		}
		v.Syndics = append(v.Syndics, asSyndic(s.own.GetMember(), link != nil, ""))
		for _, record := range s.members {
			claims = append(claims, claim{record, id, link, s.own.GetMember().GetSeenMs()})
		}
	}
	slices.SortFunc(claims, func(a, b claim) int {
		return cmp.Or(strings.Compare(a.GetMember().GetId(), b.GetMember().GetId()), cmp.Compare(a.GetClaimedNs(), b.GetClaimedNs()))
	})
	for len(claims) > 0 {
		n := 1
		for n < len(claims) && claims[n].GetMember().GetId() == claims[0].GetMember().GetId() {
			n++
		}
		v.add(claims[:n])
		claims = claims[n:]
	}
	slices.SortStableFunc(v.Syndics, func(a, b *wire.Member) int { return strings.Compare(a.GetId(), b.GetId()) })
	return v
}

func asSyndic(m *wire.Member, connected bool, via string) *wire.Member {
	return &wire.Member{
		Id: m.GetId(), Key: m.GetKey(), MasterKey: m.GetMasterKey(), Address: m.GetAddress(), SeenMs: m.GetSeenMs(),
		SyndicConnected: connected, Via: via,
	}
}

// add takes the claims on one id, oldest first. The first key holds it. Of the syndics that have
// that key, one alone speaks for it, so that no job is sent to it twice.
func (v *View) add(claims []claim) {
	best := claims[0]
	member := best.GetMember()
	for _, c := range claims[1:] {
		if !bytes.Equal(c.GetMember().GetKey(), member.GetKey()) {
			v.Conflicts[member.GetId()] = conflict(member.GetId(), "below the syndic "+claims[0].syndic, c.syndic)
			continue
		}
		v.claims[member.GetId()] = append(v.claims[member.GetId()], claims[0].syndic, c.syndic)
		if cmp.Or(cmp.Compare(c.reach(), best.reach()), strings.Compare(best.syndic, c.syndic)) > 0 {
			best = c
		}
	}
	member = best.GetMember()
	if len(member.GetMasterKey()) > 0 && !v.Joined(member.GetId()) {
		nested := asSyndic(member, best.link != nil && member.GetSyndicConnected(), cmp.Or(member.GetVia(), best.syndic))
		nested.SeenMs = best.seenMs(member.GetSyndicConnected())
		v.Syndics = append(v.Syndics, nested)
	}
	if !member.GetMinion() {
		return
	}
	m := &roster.Minion{Facts: target.Facts{ID: member.GetId()}, Key: member.GetKey(), Via: best.syndic, Address: member.GetAddress()}
	if seen := best.seenMs(member.GetPresence() == wire.Member_CONNECTED); seen > 0 {
		m.LastSeen = time.UnixMilli(seen)
	}
	if best.link != nil && member.GetPresence() != wire.Member_ABSENT {
		m.Relay, m.Version, m.Expected = best.link, member.GetVersion(), member.GetPresence() == wire.Member_EXPECTED
	}
	if v.expected[best.syndic] && member.GetPresence() != wire.Member_ABSENT {
		v.awaited[m.ID] = true
	}
	v.Minions, v.Facts = append(v.Minions, m), append(v.Facts, m.Facts)
}

// Shadowed reports whether a master's own minion stands for an id that a syndic has too.
// If it does and the keys differ, it also describes the conflict.
func Shadowed(own, below *roster.Minion, ownIsBareSyndic bool) (shadowed bool, description string) {
	if !bytes.Equal(own.Key, below.Key) {
		return true, conflict(own.ID, "that this master has accepted", below.Via)
	}
	return !ownIsBareSyndic && (own.Connected() || own.Expected || below.Relay == nil), ""
}
