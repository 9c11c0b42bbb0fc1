package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/brine-fleet/brine/internal/fleet/statedir"
)

// JetStream says nothing of damage. As it starts it cuts off what it cannot read, or passes over a whole
// stream, and later it answers that a spoiled message is not there. Keys have a witness of their own.

var errRefusedAsDamaged = errors.New("it is damaged")

// historyWitness has the state of each other stream, as of a lone master's latest start, sweep or stop.
func (s *Store) historyWitness() string { return filepath.Join(s.dir, "history.witness") }

// lossMarker names a stream that has lost messages. It stays until the operator removes it, so that no later backup passes for whole.
func (s *Store) lossMarker() string { return filepath.Join(s.dir, "history.lost") }

// checkHistory logs what has been lost. It refuses a store with a stream that cannot be read, which would be made anew.
func (s *Store) checkHistory(log *slog.Logger) error {
	text, err := os.ReadFile(s.historyWitness())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var witnessed map[string]jetstream.StreamState
	_ = json.Unmarshal(text, &witnessed) // One that cannot be read claims nothing.
	for name, before := range witnessed {
		stream, err := s.js.Stream(context.Background(), name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			return fmt.Errorf("%w, and its records of %s cannot be read; restore it from a backup, or remove %s to go on without them", errRefusedAsDamaged, contents[name], s.historyWitness())
		} else if err != nil {
			return err
		}
		if info := stream.CachedInfo(); hasLost(before, info) {
			log.Error("the store is damaged, and has lost some of its history; check the disk", "stream", name, "messages before", before.Msgs, "now", info.State.Msgs)
			if err := statedir.Replace(s.lossMarker(), []byte(contents[name])); err != nil {
				return err
			}
		}
	}
	return nil
}

func hasLost(before jetstream.StreamState, now *jetstream.StreamInfo) bool {
	state, maxAge := now.State, now.Config.MaxAge
	if now.Config.Name == jobsStream { // Only a sweep removes its messages.
		return state.Msgs < before.Msgs
	}
	emptied := state.Msgs == 0 && before.Msgs > 0 && (maxAge == 0 || time.Since(before.LastTime) < maxAge)
	return emptied || state.LastSeq < before.LastSeq || state.NumDeleted > before.NumDeleted
}

func (s *Store) witnessHistory() {
	if !s.witnessed {
		return
	}
	witnessed := map[string]jetstream.StreamState{}
	for _, name := range []string{jobsStream, eventsStream, auditStream} {
		if stream, err := s.js.Stream(s.failed, name); err == nil {
			witnessed[name] = stream.CachedInfo().State
		}
	}
	text, _ := json.Marshal(witnessed)             // It has no field that can fail.
	_ = statedir.Replace(s.historyWitness(), text) // An older testimony, or none, is still true.
}

// saveTables copies the tables' files, if there is room, before JetStream can cut off a damaged one. discard removes the copy.
// The first copy to be kept is the one that matters, so it is never replaced.
func (s *Store) saveTables() (keep, discard func()) {
	files, saved := os.DirFS(filepath.Join(s.dir, "jetstream", "$G", "streams", tablesStream)), filepath.Join(s.dir, "tables.saved")
	discard = func() { _ = os.RemoveAll(saved) }
	discard()
	size := 0
	blocks, _ := fs.ReadDir(files, "msgs") // A new store has none.
	for _, block := range blocks {
		if info, err := block.Info(); err == nil {
			size += int(info.Size())
		}
	}
	if size > 0 && checkRoom(s.dir, size) == nil && os.CopyFS(saved, files) != nil {
		discard()
	}
	return func() { _ = os.Rename(saved, filepath.Join(s.dir, "tables.damaged")) }, discard
}

// ErrDamaged reports messages that are spoiled.
var ErrDamaged = errors.New("the master's store is damaged")

var contents = map[string]string{tablesStream: "keys and facts", jobsStream: "jobs", eventsStream: "events", auditStream: "the audit"}

// Verify reads all of the store, or of this member's replica, and reports the messages that are spoiled.
func (s *Store) Verify(ctx context.Context) (err error) {
	if lost, readErr := os.ReadFile(s.lossMarker()); readErr == nil {
		err = fmt.Errorf("%w: it has lost records of %s (remove %s to accept that)", ErrDamaged, lost, s.lossMarker())
	}
	for _, name := range Streams() {
		if name != eventsStream || s.events != nil {
			err = errors.Join(err, s.verify(ctx, name))
		}
	}
	return err
}

// verify finds the numbers that a stream skips, which may be no more than it has removed.
func (s *Store) verify(ctx context.Context, name string) error {
	w := &writer{store: s, stream: name}
	last, err := w.lastSequence()
	if err != nil {
		return err
	}
	type gap struct{ from, until uint64 }
	var gaps []gap
	next := uint64(1)
	err = w.scanFrom(next, everything, func(m *message) error {
		if m.Sequence > next {
			gaps = append(gaps, gap{next, m.Sequence})
		}
		next = m.Sequence + 1
		return ctx.Err()
	})
	if s.replica == nil { // A replica may only be behind.
		gaps = append(gaps, gap{next, last + 1})
	}
	stream, describeErr := w.describe()
	if err = errors.Join(err, describeErr); err != nil {
		return err
	}
	state := stream.CachedInfo().State
	spoiled := -state.NumDeleted
	for _, g := range gaps {
		spoiled += int(g.until - min(g.until, max(g.from, state.FirstSeq)))
	}
	if spoiled > 0 {
		return fmt.Errorf("%w: %d of its records of %s cannot be read", ErrDamaged, spoiled, contents[name])
	}
	return nil
}
