package events

import (
	"errors"
	"maps"
	"slices"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxChanges keeps a presence event within the limit, however long the ids are.
const maxChanges = 3500

// A Presence is who the stream has said is present. Every member of a cluster follows it, so that
// whichever leads next names the minions that were lost with the last leader.
type Presence struct {
	source
	told map[string]bool
}

// Presence starts from those who are present now, or from nobody if the stream has never said.
func (b *Bus) Presence(present map[string]bool) (*Presence, error) {
	p := &Presence{source: source{store: b.store, name: "presence"}, told: present}
	err := p.load()
	if p.last == 0 && b.store.Shared() {
		p.told = map[string]bool{}
	}
	return p, err
}

// Follow takes in what other members have said, and reports whether it is this one's turn to speak.
func (p *Presence) Follow() (leads bool, err error) {
	if !p.store.Shared() {
		return true, nil
	}
	err = p.store.EachFrom(p.name, p.last+1, func(batch store.Batch) error {
		entries, err := decodeBatch(batch)
		for _, entry := range entries {
			p.apply(payloadOf(entry))
		}
		p.last = batch.Sequence
		return err
	})
	return err == nil && p.store.Leads(), err
}

func (p *Presence) apply(change *data.Map) {
	arrived, _ := data.Items(change.Value("new"))
	for _, id := range arrived {
		p.told[data.Str(id)] = true
	}
	lost, _ := data.Items(change.Value("lost"))
	for _, id := range lost {
		delete(p.told, data.Str(id))
	}
}

// Changed reports whether Tell would have anything to say.
func (p *Presence) Changed(present map[string]bool) bool { return !maps.Equal(present, p.told) }

// Tell fires salt/presence/change for the difference from what has been said.
func (p *Presence) Tell(present map[string]bool) error {
	for p.Changed(present) {
		lost := missing(p.told, present, maxChanges)
		change := data.MapOf("new", data.ListOf(missing(present, p.told, maxChanges-len(lost))...), "lost", data.ListOf(lost...))
		entry, err := toStored(Event{Tag: "salt/presence/change", Data: change})
		if err == nil {
			err = p.append(&wire.EventBatch{Events: []*wire.StoredEvent{entry}})
		}
		if errors.Is(err, store.ErrConflict) {
			if latest, _ := p.store.LastFrom(p.name); latest.Sequence == 0 {
				p.last = 0 // It has expired. Otherwise Follow brings the other member's.
			}
		}
		if err != nil {
			return err
		}
		p.apply(change)
	}
	return nil
}

// missing returns up to limit of the ids that other lacks, sorted.
func missing(ids, other map[string]bool, limit int) (lacking []string) {
	for id := range ids {
		if !other[id] {
			lacking = append(lacking, id)
		}
	}
	slices.Sort(lacking)
	return lacking[:min(limit, len(lacking))]
}
