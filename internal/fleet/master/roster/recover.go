package roster

import (
	"bytes"
	"errors"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// Recover fills in unknown grains, pillar and mines from records that could not be read at the start.
func (r *Roster) Recover() error {
	r.mu.Lock() // Held while reading too, or facts that are forgotten meanwhile would come back.
	defer r.mu.Unlock()
	facts, factsErr := store.Load[wire.FactsRecord](r.store.Facts)
	pillar, pillarErr := store.Load[wire.PillarRecord](r.store.Pillar)
	mines, minesErr := store.Load[wire.MineRecord](r.store.Mine)
	failures := []error{factsErr, pillarErr, minesErr}
	for id, old := range r.minions {
		m := *old
		if record := facts[id]; m.Grains == nil && bytes.Equal(record.GetOwner(), m.Key) {
			failures = append(failures, r.restoreGrains(&m, record))
		}
		if record := pillar[id]; m.Pillar == nil && bytes.Equal(record.GetOwner(), m.Key) {
			failures = append(failures, r.restorePillar(&m, record))
		}
		if record := mines[id]; len(m.Mine) == 0 && bytes.Equal(record.GetOwner(), m.Key) {
			m.Mine = record.GetEntries()
		}
		if m.Grains != old.Grains || m.Pillar != old.Pillar || len(m.Mine) != len(old.Mine) {
			r.replace(&m)
		}
	}
	return errors.Join(failures...)
}
