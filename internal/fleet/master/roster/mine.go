package roster

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// ChangeMine applies a change to a minion's mine, and returns when it is stored.
func (r *Roster) ChangeMine(id string, key []byte, change *wire.MineChange) error {
	var refusal error
	err := r.update(id, key, func(m *Minion) []store.Pending {
		var next []*wire.MineEntry
		// A mine that seems empty may be one that Recover has yet to fill in, so a removal from it is stored.
		blind := len(m.Mine) == 0 && (change.GetClear() || len(change.GetDelete()) > 0)
		blind = blind || r.shared() // In a cluster, memory may be ahead of a write that failed.
		if next, refusal = change.Apply(m.Mine); refusal != nil || (!blind && slices.EqualFunc(next, m.Mine, sameEntry)) {
			return nil
		}
		if m.Mine = next; !r.keepFacts {
			return nil
		}
		return []store.Pending{r.store.Mine.Put(id, &wire.MineRecord{Owner: key, Entries: next})}
	})
	return cmp.Or(refusal, err)
}

func sameEntry(a, b *wire.MineEntry) bool { return proto.Equal(a, b) }
