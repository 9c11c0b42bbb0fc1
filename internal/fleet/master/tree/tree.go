// Package tree is what a master knows of the syndics below it, and of the minions below them.
//
// Ids, keys and presence flow up, and are remembered while a syndic is away. Facts do not: a target
// that reads them is put to each syndic, and is unknown for the minions of one that cannot answer.
package tree

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// maxMembers bounds what one syndic can make a master hold.
const maxMembers = 1_000_000

// Self is the master that the tree hangs from.
type Self struct {
	Name string
	Key  []byte
	// Accepted reports whether a syndic's key is still accepted.
	Accepted func(id string, key []byte) bool
	// KeyOf returns the key that the master itself has accepted for an id, or nil.
	KeyOf func(id string) []byte
}

// A Tree is safe for concurrent use.
type Tree struct {
	self  Self
	table store.Records
	log   *slog.Logger

	mu      sync.Mutex
	syndics map[string]*syndic
	view    *View         // nil after any change
	arrival chan struct{} // closed and replaced at each change
}

type syndic struct {
	own      *wire.MemberRecord
	members  map[string]*wire.MemberRecord
	link     *Link // nil while it is away
	expected bool  // it was connected when the master last stopped
}

func (s *syndic) id() string { return s.own.GetMember().GetId() }

// row names a record: a syndic's own, or one of an id below it. No id holds a slash.
func row(syndic, member string) string { return syndic + "/" + member }

// Open loads what was last known.
func Open(self Self, table store.Records, log *slog.Logger) (*Tree, error) {
	records, err := store.Load[wire.MemberRecord](table)
	if err != nil {
		return nil, err
	}
	t := &Tree{self: self, table: table, log: log, syndics: map[string]*syndic{}, arrival: make(chan struct{})}
	for name, record := range records {
		if id, member, _ := strings.Cut(name, "/"); member == "" {
			t.syndics[id] = &syndic{own: record, members: map[string]*wire.MemberRecord{}, expected: record.GetConnected()}
		}
	}
	for name, record := range records {
		id, member, _ := strings.Cut(name, "/")
		if s := t.syndics[id]; s == nil || !bytes.Equal(s.own.GetOwner(), record.GetOwner()) {
			table.Delete(name)
		} else if member != "" {
			s.members[member] = record
		}
	}
	t.Prune()
	return t, nil
}

func (t *Tree) changed() {
	t.view = nil
	close(t.arrival)
	t.arrival = make(chan struct{})
}

// Prune forgets the syndics whose keys are no longer accepted, and closes their links.
func (t *Tree) Prune() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, s := range t.syndics {
		if t.self.Accepted(id, s.own.GetOwner()) {
			continue
		}
		delete(t.syndics, id)
		t.table.Delete(row(id, ""))
		for member := range s.members { // Or they would come back, if the same key is accepted again.
			t.table.Delete(row(id, member))
		}
		if s.link != nil {
			s.link.close()
		}
		t.changed()
	}
}

// EndGrace stops expecting the syndics that have not come back.
func (t *Tree) EndGrace() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.syndics {
		if s.expected {
			s.expected = false
			t.putOwn(s, false)
		}
	}
	t.changed()
}

func (t *Tree) putOwn(s *syndic, connected bool) store.Pending {
	s.own = &wire.MemberRecord{Owner: s.own.GetOwner(), Member: s.own.GetMember(), Connected: connected}
	return t.table.Put(row(s.id(), ""), s.own)
}

func ownRecord(l *Link, masterKey []byte) *wire.MemberRecord {
	return &wire.MemberRecord{Owner: l.key, Member: &wire.Member{
		Id: l.id, Key: l.key, MasterKey: masterKey, Address: l.address, SeenMs: clock.Now().UnixMilli(),
	}}
}

// Introduce notes that an accepted key is a syndic's, even if its master never comes up.
func (t *Tree) Introduce(p *link.Peer, owner []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.syndics[p.ID] == nil && t.self.Accepted(p.ID, owner) {
		s := &syndic{own: ownRecord(&Link{id: p.ID, key: owner, address: p.Address}, nil), members: map[string]*wire.MemberRecord{}}
		t.syndics[p.ID] = s
		t.putOwn(s, false)
		t.changed()
	}
}

// errTaken reports an id that already has a link.
type errTaken struct{ holder *Link }

func (e errTaken) Error() string {
	return fmt.Sprintf("conflict: another syndic, at %s, is connected with this id and key", e.holder.address)
}

// attach gives a syndic its link, with the whole list of what is below it.
func (t *Tree) attach(l *Link, all *wire.Members) error {
	if err := t.check(l.id, all); err != nil {
		return err
	}
	t.Prune()
	t.mu.Lock()
	s := t.syndics[l.id]
	switch {
	case s == nil:
		s = &syndic{members: map[string]*wire.MemberRecord{}}
		t.syndics[l.id] = s
	case s.link != nil:
		t.mu.Unlock()
		return errTaken{s.link}
	}
	s.own, s.link, s.expected = ownRecord(l, all.GetMasterKey()), l, false
	listed := make(map[string]bool, len(all.GetChanged()))
	for _, member := range all.GetChanged() {
		listed[member.GetId()] = true
	}
	var gone []string
	for id := range s.members {
		if !listed[id] {
			gone = append(gone, id)
		}
	}
	t.apply(s, all.GetChanged(), gone)
	stored := t.putOwn(s, true)
	t.mu.Unlock()
	go t.logFailure(stored)
	return nil
}

func (t *Tree) logFailure(write store.Pending) {
	if err := write.Wait(); err != nil {
		t.log.Error("what is below a syndic is only in memory", "error", err)
	}
}

// update takes a change from a syndic's present link.
func (t *Tree) update(l *Link, change *wire.Members) error {
	if err := t.check(l.id, change); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.syndics[l.id]
	if s == nil || s.link != l {
		return errors.New("the syndic's key is no longer accepted")
	}
	if t.apply(s, change.GetChanged(), change.GetRemoved()); len(s.members) > maxMembers {
		return errTooMany
	}
	return nil
}

var errTooMany = fmt.Errorf("a syndic may have at most %d ids below it", maxMembers)

// check refuses a list that is malformed, or that has this very master in it.
func (t *Tree) check(id string, members *wire.Members) error {
	if len(members.GetChanged()) > maxMembers {
		return errTooMany
	}
	if bytes.Equal(members.GetMasterKey(), t.self.Key) {
		return fmt.Errorf("a loop of syndics: the syndic %s speaks for the master %s, so it cannot join that same master", id, t.self.Name)
	}
	for _, member := range members.GetChanged() {
		if err := config.ValidID(member.GetId()); err != nil {
			return fmt.Errorf("the syndic %s lists a malformed id: %w", id, err)
		}
		if size := len(member.GetKey()); size < ed25519.PublicKeySize || size > link.MaxKeySize || len(member.GetMasterKey()) > ed25519.PublicKeySize {
			return fmt.Errorf("the syndic %s lists %s with a malformed key", id, member.GetId())
		}
		if bytes.Equal(member.GetMasterKey(), t.self.Key) {
			return fmt.Errorf("a loop of syndics: the syndic %s cannot join the master %s, which is already below it as the syndic %s; delete one of the two keys",
				id, t.self.Name, member.GetId())
		}
		member.Address, member.Version = wire.Clip(member.GetAddress(), wire.MaxName), wire.Clip(member.GetVersion(), wire.MaxName)
		member.Via = wire.Clip(member.GetVia(), 255)
	}
	return nil
}

func (t *Tree) apply(s *syndic, changed []*wire.Member, removed []string) {
	for _, id := range removed {
		if s.members[id] != nil {
			delete(s.members, id)
			t.table.Delete(row(s.id(), id))
		}
	}
	for _, member := range changed {
		old := s.members[member.GetId()]
		record := &wire.MemberRecord{Owner: s.own.GetOwner(), Member: member, ClaimedNs: old.GetClaimedNs()}
		sameKey := bytes.Equal(old.GetMember().GetKey(), member.GetKey())
		if !sameKey {
			record.ClaimedNs = clock.Now().UnixNano()
			t.warnOfRivals(s, member)
		}
		s.members[member.GetId()] = record
		if !proto.Equal(old, record) {
			t.table.Put(row(s.id(), member.GetId()), record)
		}
	}
	t.changed()
}

func (t *Tree) warnOfRivals(s *syndic, member *wire.Member) {
	warn := func(key []byte, holder string) {
		if key != nil && !bytes.Equal(key, member.GetKey()) {
			warning := conflict(member.GetId(), holder, s.id())
			t.log.Warn(warning)
			s.link.warn(warning)
		}
	}
	warn(t.self.KeyOf(member.GetId()), "that the master "+t.self.Name+" has accepted")
	for _, other := range t.syndics {
		if other != s {
			warn(other.members[member.GetId()].GetMember().GetKey(), "below the syndic "+other.id())
		}
	}
}

// conflict describes an id that two different keys claim.
func conflict(id, holder, refused string) string {
	return fmt.Sprintf("conflict: the id %s belongs to a key %s, so the different key that claims it below the syndic %s is refused", id, holder, refused)
}

// detach makes a syndic away. If it is the master that is stopping, the next one expects it.
func (t *Tree) detach(l *Link, masterStopping bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.syndics[l.id]; s != nil && s.link == l {
		s.link, s.own = nil, ownRecord(l, s.own.GetMember().GetMasterKey())
		t.putOwn(s, masterStopping)
		t.changed()
	}
}
