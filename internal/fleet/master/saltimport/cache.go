package saltimport

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/saltdata"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Cached counts the minions whose data of one kind is taken from Salt's cache.
type Cached struct {
	Minions int
	Oldest  time.Time
}

// Add counts one more, whose data Salt wrote at a time.
func (c *Cached) Add(written time.Time) {
	if c.Minions++; c.Minions == 1 || written.Before(c.Oldest) {
		c.Oldest = written
	}
}

// addCache plans the grains and mines of the ids in owners. It never replaces what a minion has told Brine.
func (p *Plan) addCache(cache []*saltdata.Minion, owners map[string][]byte, with *store.Store) (err error) {
	var seen, facts, mines map[string]int64
	if with != nil {
		var failures [3]error
		seen, failures[0] = importedAt(with.Presence, func(*wire.PresenceRecord) int64 { return 0 })
		facts, failures[1] = importedAt(with.Facts, (*wire.FactsRecord).GetImportedMs)
		mines, failures[2] = importedAt(with.Mine, func(mine *wire.MineRecord) (at int64) {
			for _, entry := range mine.GetEntries() {
				if at = entry.GetImportedMs(); at == 0 {
					break
				}
			}
			return at
		})
		err = errors.Join(failures[:]...)
	}
	isNews := func(stored map[string]int64, id string, cached saltdata.Cached) bool {
		at, has := stored[id]
		return cached.Value.Len() > 0 && (!has || at > 0 && at < millis(cached))
	}
	for _, m := range cache {
		if _, hasConnected := seen[m.ID]; hasConnected || owners[m.ID] == nil {
			continue
		}
		if isNews(facts, m.ID, m.Grains) {
			p.addGrains(m, owners[m.ID])
		}
		if isNews(mines, m.ID, m.Mine) {
			p.addMine(m, owners[m.ID])
		}
	}
	return err
}

// millis is never 0, which stands for data that was not imported.
func millis(cached saltdata.Cached) int64 { return max(1, cached.Written.UnixMilli()) }

// importedAt returns when Salt wrote each record of a table; 0 for one that is Brine's own, or is in Consul.
func importedAt[R any, P interface {
	*R
	proto.Message
}](table store.Records, at func(P) int64) (map[string]int64, error) {
	times := map[string]int64{}
	return times, table.Each(func(id string, encoded []byte) error {
		record := P(new(R))
		if times[id] = 0; proto.Unmarshal(encoded, record) == nil {
			times[id] = at(record)
		}
		return nil
	})
}

func (p *Plan) addGrains(m *saltdata.Minion, owner []byte) {
	packed, err := data.Pack(m.Grains.Value)
	if err == nil && len(packed) > wire.MaxGrains {
		err = fmt.Errorf("they take %d KiB, and the limit is %d KiB", len(packed)>>10, wire.MaxGrains>>10)
	}
	if err != nil {
		p.Warnings = append(p.Warnings, fmt.Sprintf("the grains of %s are not imported: %v", m.ID, err))
		return
	}
	p.facts[m.ID] = &wire.FactsRecord{Owner: owner, Grains: packed, ImportedMs: millis(m.Grains)}
	p.Grains.Add(m.Grains.Written)
}

func (p *Plan) addMine(m *saltdata.Minion, owner []byte) {
	entries, err := p.mineOf(m)
	if err != nil {
		p.Warnings = append(p.Warnings, fmt.Sprintf("the mine of %s is not imported: %v", m.ID, err))
	} else if len(entries) > 0 {
		p.mines[m.ID] = &wire.MineRecord{Owner: owner, Entries: entries}
		p.Mines.Add(m.Mine.Written)
	}
}

func (p *Plan) mineOf(m *saltdata.Minion) ([]*wire.MineEntry, error) {
	entries, err := saltdata.MineEntries(m.Mine.Value)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry fn.MineEntry) bool {
		if entry.Allow.Expr == "" {
			return false
		}
		err := p.checkRule(entry.Allow)
		if err != nil {
			p.Warnings = append(p.Warnings, fmt.Sprintf("%s in the mine of %s is not imported: allow_tgt: %v", entry.Name, m.ID, err))
		}
		return err != nil
	})
	change, err := wire.NewMineChange(fn.MineChange{Set: entries})
	if err != nil {
		return nil, err
	}
	for _, entry := range change.GetSet() {
		entry.ImportedMs = millis(m.Mine)
	}
	return change.Apply(nil)
}
