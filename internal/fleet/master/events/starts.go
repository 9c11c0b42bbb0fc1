package events

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const legacyStartTag = "minion_start"

func startTag(id string) string { return "salt/minion/" + id + "/start" }

// starts is an index of the stream's start events. It is made only when a minion is in doubt.
type starts struct {
	mu      sync.Mutex
	read    uint64            // the last batch that is in it
	process map[string]uint64 // by id
}

// Started stores a minion's start events, unless it is asking again and they are stored already.
func (b *Bus) Started(ctx context.Context, id string, start *wire.MinionStart, legacy bool) error {
	if start.GetAgain() {
		if stored, err := b.hasStart(ctx, id, start.GetProcess()); stored || err != nil {
			return err
		}
	}
	tags := []string{startTag(id)}
	if legacy {
		tags = slices.Insert(tags, 0, legacyStartTag)
	}
	var records []byte
	for _, tag := range tags {
		text := "Minion " + id + " started at " + clock.Now().Format(time.ANSIC)
		record, err := encode(Event{Tag: tag, Data: minionPayload(id, tag, text), Origin: id, process: start.GetProcess()})
		if err != nil {
			return err
		}
		records = append(records, record...)
	}
	return b.queueAwaited(records).Wait(ctx)
}

func (b *Bus) hasStart(ctx context.Context, id string, process uint64) (bool, error) {
	now, err := b.Position()
	if err != nil {
		return false, err
	}
	s := &b.starts
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process == nil {
		s.process = map[string]uint64{}
	}
	for s.read+1 < now.batch() {
		bounds, err := b.store.Bounds()
		if s.read = max(s.read+1, bounds.First) - 1; err != nil {
			return false, err
		} else if s.read+1 >= now.batch() {
			break
		}
		page, err := b.store.Read(ctx, s.read+1)
		if err != nil {
			return false, err
		}
		for _, batch := range page {
			s.add(batch)
		}
	}
	return s.process[id] == process, nil
}

func (s *starts) add(batch store.Batch) {
	entries, _ := decodeBatch(batch) // Listeners report damage.
	for _, entry := range entries {
		if entry.GetProcess() != 0 {
			s.process[entry.GetOrigin()] = entry.GetProcess()
		}
	}
	s.read = batch.Sequence
}
