package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	headerSize = 8 // the entry's length, then its CRC-32

	// The file is rewritten when it has grown this much past twice what it needs to hold.
	slack = 256 << 10

	// This much disk is kept in hand, so that a minion whose disk is full can still run the job
	// that frees it.
	reserve = 4 * slack

	// The file grows by this many zeros at once. Syncing an entry that overwrites them changes
	// neither its size nor its blocks, which spares the file system a commit of its own.
	padding = 16 << 10
)

// A file is a journal's entries on disk, one after another. A nil file keeps nothing.
type file struct {
	path      string
	handle    *os.File
	size      int64 // of the entries
	padded    int64 // of the file
	compactAt int64
}

// openFile replays the file's entries. It drops a last one that a crash left half written.
func openFile(path string, visit func(*wire.JournalEntry)) (*file, error) {
	f := &file{path: path, compactAt: slack}
	if err := f.open(); err != nil {
		return nil, err
	}
	content, err := io.ReadAll(f.handle)
	for err == nil {
		entry, size := decode(content[f.size:])
		if entry == nil {
			err = errors.Join(f.cutBack(), hostos.SyncDir(filepath.Dir(path)))
			break
		}
		visit(entry)
		f.size += int64(size)
	}
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

func (f *file) open() error {
	handle, err := os.OpenFile(f.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err == nil {
		_ = f.close() // It was replaced, so nothing in it matters.
		f.handle = handle
	}
	return err
}

func encode(buf []byte, entry *wire.JournalEntry) ([]byte, error) {
	payload, err := proto.Marshal(entry)
	buf = binary.BigEndian.AppendUint32(buf, uint32(len(payload)))
	buf = binary.BigEndian.AppendUint32(buf, crc32.ChecksumIEEE(payload))
	return append(buf, payload...), err
}

// decode returns the first entry and its size, or nil if there is no whole one.
func decode(content []byte) (*wire.JournalEntry, int) {
	if len(content) < headerSize {
		return nil, 0
	}
	size := headerSize + int(binary.BigEndian.Uint32(content))
	if size <= headerSize || size > len(content) || crc32.ChecksumIEEE(content[headerSize:size]) != binary.BigEndian.Uint32(content[4:]) {
		return nil, 0
	}
	entry := &wire.JournalEntry{}
	if proto.Unmarshal(content[headerSize:size], entry) != nil {
		return nil, 0
	}
	return entry, size
}

func (f *file) append(entry *wire.JournalEntry, sync bool) error {
	if f == nil {
		return nil
	}
	encoded, err := encode(nil, entry)
	if err == nil {
		_, err = f.handle.WriteAt(encoded, f.size)
	}
	if end := f.size + int64(len(encoded)); err == nil && end > f.padded {
		written, _ := f.handle.WriteAt(make([]byte, padding), end) // A full disk does without.
		f.padded = end + int64(written)
	}
	if err == nil && sync {
		err = syncData(f.handle)
	}
	if err != nil {
		return fmt.Errorf("writing the job journal: %w", errors.Join(err, f.cutBack()))
	}
	f.size += int64(len(encoded))
	return nil
}

// cutBack drops whatever follows the last whole entry.
func (f *file) cutBack() error {
	err := f.handle.Truncate(f.size)
	f.padded = f.size
	reserveSpace(f.handle, f.size, reserve)
	return err
}

func (f *file) compactIfLarge(entries map[key]*wire.JournalEntry) error {
	if f == nil || f.size < f.compactAt {
		return nil
	}
	f.compactAt = f.size + slack/16 // If it fails, do not try again for every job.
	return f.compact(entries)
}

func (f *file) compact(entries map[key]*wire.JournalEntry) (err error) {
	var content []byte
	for _, entry := range entries {
		if content, err = encode(content, entry); err != nil {
			return err
		}
	}
	dir := filepath.Dir(f.path)
	if hostos.Windows { // It replaces no file that is open.
		_ = f.close()
	}
	if err := hostos.WriteFile(f.path, content, 0o600, dir); err != nil {
		if hostos.Windows {
			err = errors.Join(err, f.open())
		}
		return fmt.Errorf("compacting the job journal: %w", err)
	}
	f.size, f.compactAt = int64(len(content)), 2*int64(len(content))+slack
	if err := f.open(); err != nil {
		_ = f.close() // Writing on to the old file would look safe and not be.
		return err
	}
	return errors.Join(f.cutBack(), hostos.SyncDir(dir))
}

func (f *file) close() error {
	if f == nil {
		return nil
	}
	return f.handle.Close()
}
