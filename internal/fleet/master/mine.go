package master

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/master/saltimport"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// maxMineNames bounds one query, which looks at every minion once for each.
const maxMineNames = 100

// mineGet reads the mines of a target's minions. An operator sees every entry; a minion, and its
// pillar, only those that mine_get and the entry's own allow_tgt give it.
func (m *Master) mineGet(ctx context.Context, spec target.Spec, names []string) (*wire.MineAnswer, error) {
	if len(names) > maxMineNames {
		return nil, fmt.Errorf("a query may name at most %d functions", maxMineNames)
	}
	reader := mineReader{facts: AskerOf(ctx).Minion, groups: m.Nodegroups(), allowed: map[target.Spec]bool{}}
	for _, name := range names {
		if id := reader.facts.ID; id != "" && m.Config.MineGet != nil && !m.mayGet.For(id).For(name, fn.Args{}, nil).Unconditional() {
			return nil, fmt.Errorf("the master's mine_get setting does not let %s read %s", id, name)
		}
	}
	r, err := m.Resolve(ctx, spec)
	if err != nil {
		return nil, err
	}
	answer, size := &wire.MineAnswer{Unknown: r.Unknown}, 0
	for _, minion := range r.Minions {
		if minion.Via != "" { // A mine stays with its minion's master.
			answer.Below++
		}
	}
	imported := map[string]int64{}
	for _, name := range names {
		column := &wire.MineColumn{}
		for _, minion := range r.Minions {
			if entry := wire.FindEntry(minion.Mine, name); entry != nil && reader.mayRead(entry) {
				column.Add(minion.ID, entry.GetValue())
				size += len(minion.ID) + len(entry.GetValue()) + 8
				if at := entry.GetImportedMs(); at != 0 {
					imported[minion.ID] = at
				}
			}
		}
		answer.Columns = append(answer.Columns, column)
	}
	var cached saltimport.Cached
	for _, at := range imported {
		cached.Add(time.UnixMilli(at))
	}
	answer.Notice = ImportedNotice("mine data", cached)
	if size > wire.MaxValue && AskerOf(ctx).supplied {
		return nil, fmt.Errorf("the answer takes %d MiB, and the limit is %d MiB; narrow the target", size>>20, wire.MaxValue>>20)
	}
	return answer, nil
}

type mineReader struct {
	facts   target.Facts
	groups  *data.Map
	allowed map[target.Spec]bool
}

// mayRead denies unless allow_tgt is a plain yes.
func (r mineReader) mayRead(entry *wire.MineEntry) bool {
	if entry.GetAllow() == nil || r.facts.ID == "" {
		return true
	}
	spec := entry.GetAllow().Spec()
	allowed, known := r.allowed[spec]
	if !known {
		parsed, err := target.Parse(spec, r.groups)
		allowed = err == nil && parsed.Match(r.facts) == target.Yes
		r.allowed[spec] = allowed
	}
	return allowed
}

func (m *Master) changeMine(minion *roster.Minion, change *wire.MineChange) error {
	if err := m.checkMineChange(change); err != nil {
		return err
	}
	return m.Roster.ChangeMine(minion.ID, minion.Key, change)
}

// checkMineChange refuses what would later fail, or leak, for the minions that read it.
func (m *Master) checkMineChange(change *wire.MineChange) error {
	for _, entry := range change.GetSet() {
		entry.ImportedMs = 0 // Only the master may say so.
		if len(entry.GetValue()) > wire.MaxMine {
			return fmt.Errorf("%s takes %d KiB, and a minion's whole mine may take %d KiB", entry.GetName(), len(entry.GetValue())>>10, wire.MaxMine>>10)
		}
		_, err := data.Unpack(entry.GetValue())
		if err == nil && entry.GetAllow() != nil {
			if err = m.checkSupplied(entry.GetAllow().Spec()); err != nil {
				err = fmt.Errorf("allow_tgt: %w", err)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", entry.GetName(), err)
		}
	}
	return nil
}

var errPillarPattern = errors.New("a minion's target may match pillar only by an exact value, since a pattern would give secrets away letter by letter")

// checkSupplied refuses a minion's target if it holds a pillar pattern of its own. One inside a
// nodegroup is the operator's, and the minion cannot vary it.
func (m *Master) checkSupplied(spec target.Spec) error { return checkSupplied(spec, m.Nodegroups()) }

func checkSupplied(spec target.Spec, groups *data.Map) error {
	parsed, err := target.Parse(spec, groups)
	if err != nil || !parsed.HasPillarPattern() {
		return err
	}
	if parsed, err = target.Parse(spec, blankGroups(groups)); err == nil && parsed.HasPillarPattern() {
		err = errPillarPattern
	}
	return err
}
