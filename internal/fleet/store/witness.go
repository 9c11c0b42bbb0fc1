package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"strings"
)

// A witness records, outside JetStream, what a table held. JetStream drops damaged messages and
// carries on, which for keys would quietly forget minions or undo a deletion.
//
// It is written after each commit and never synced: one that is out of date only proves less.
type witness struct {
	path   string
	prefix string            // of the table's subjects
	sums   map[string]uint32 // of each record, by subject
	testimony
}

type testimony struct {
	Sequence uint64 // of the last write to any table
	Total    uint32 // of the sums
}

// checkAgainst refuses a table that is not as the witness at path last saw it, and keeps that
// witness up to date from now on.
func (t *Table) checkAgainst(path string) error {
	stream, err := t.writer.store.js.Stream(context.Background(), t.writer.stream)
	if err != nil {
		return err
	}
	now := &witness{path: path, prefix: t.prefix, sums: map[string]uint32{}}
	now.Sequence = stream.CachedInfo().State.LastSeq
	err = t.scan(func(m *message) error {
		now.note(m.Subject, m.Data)
		return nil
	})
	if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var before testimony
	_, _ = binary.Decode(content, binary.BigEndian, &before) // An empty one claims nothing.
	if now.Sequence < before.Sequence || (now.Sequence == before.Sequence && now.Total != before.Total) {
		return fmt.Errorf("%w, and keys have been lost or changed; restore it from a backup, "+
			"or remove %s to go on with what is left, and check that with salt-key -L", errRefusedAsDamaged, path)
	}
	t.writer.witness = now
	return now.save()
}

func (w *witness) note(subject string, payload []byte) {
	if !strings.HasPrefix(subject, w.prefix) {
		return
	}
	w.Total -= w.sums[subject]
	delete(w.sums, subject)
	if len(payload) > 0 {
		w.sums[subject] = crc32.ChecksumIEEE(append([]byte(subject), payload...))
		w.Total += w.sums[subject]
	}
}

// save writes in place, which needs no free space and cannot leave half of the few bytes.
func (w *witness) save() error {
	file, err := os.OpenFile(w.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(binary.Write(file, binary.BigEndian, w.testimony), file.Close())
}
