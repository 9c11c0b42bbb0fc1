package wire

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// NewMineChange encodes a change to a minion's mine.
func NewMineChange(change fn.MineChange) (*MineChange, error) {
	encoded := &MineChange{Clear: change.Clear, Delete: change.Delete}
	for _, entry := range change.Set {
		value, err := data.Pack(entry.Value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name, err)
		}
		set := &MineEntry{Name: entry.Name, Value: value}
		if entry.Allow.Expr != "" {
			set.Allow = NewTarget(entry.Allow)
		}
		encoded.Set = append(encoded.Set, set)
	}
	return encoded, nil
}

// Apply returns a mine after the change. It leaves the old one as it is.
func (c *MineChange) Apply(old []*MineEntry) ([]*MineEntry, error) {
	gone := map[string]bool{}
	for _, name := range c.GetDelete() {
		gone[name] = true
	}
	var next []*MineEntry
	if !c.GetClear() {
		next = slices.DeleteFunc(slices.Clone(old), func(e *MineEntry) bool { return gone[e.GetName()] })
	}
	place := make(map[string]int, len(next))
	for i, entry := range next {
		place[entry.GetName()] = i
	}
	for _, entry := range c.GetSet() {
		if i, found := place[entry.GetName()]; found {
			next[i] = entry
		} else {
			place[entry.GetName()], next = len(next), append(next, entry)
		}
	}
	if size := proto.Size(&MineRecord{Entries: next}); size > MaxMine {
		return nil, fmt.Errorf("the minion's mine would take %d KiB, and the limit is %d KiB", size>>10, MaxMine>>10)
	}
	return next, nil
}

// FindEntry returns the entry of a mine that has a name, or nil.
func FindEntry(mine []*MineEntry, name string) *MineEntry {
	if i := slices.IndexFunc(mine, func(e *MineEntry) bool { return e.GetName() == name }); i >= 0 {
		return mine[i]
	}
	return nil
}

// Add puts a minion's value in the column.
func (c *MineColumn) Add(id string, value []byte) {
	c.Ids, c.Values = append(c.Ids, id), append(c.Values, value)
}

// Decode returns the answer's values.
func (a *MineAnswer) Decode() (fn.MineAnswer, error) {
	answer := fn.MineAnswer{Unknown: a.GetUnknown(), Below: int(a.GetBelow()), Notice: a.GetNotice()}
	for _, column := range a.GetColumns() {
		values := &data.Map{}
		for i, packed := range column.GetValues()[:min(len(column.GetValues()), len(column.GetIds()))] {
			value, err := data.Unpack(packed)
			if err != nil {
				return answer, fmt.Errorf("the mine of %s: %w", column.GetIds()[i], err)
			}
			values.Set(column.GetIds()[i], value)
		}
		answer.Values = append(answer.Values, values)
	}
	return answer, nil
}
