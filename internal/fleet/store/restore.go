package store

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats-server/v2/server/archive"
	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// Restore makes a lone master's store in dir, which must not hold one, from what Backup wrote.
func Restore(dir string, m Manifest, open func(stream string) (io.Reader, error), log *slog.Logger) error {
	if err := checkFormat(m.Format); err != nil {
		return err
	}
	s := newStore(dir, Retention{}, nil)
	s.unsynced = true
	err := s.start(log)
	for _, name := range Streams() {
		var in io.Reader
		if err == nil {
			in, err = open(name)
		}
		if err == nil {
			err = s.restoreStream(name, m.Last[name], bufio.NewReader(in))
		}
	}
	if s.Close(); err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			err = hostos.SyncDir(path)
		}
		if errors.Is(err, fs.ErrNotExist) { // JetStream removes its scraps in the background.
			return nil
		}
		return err
	})
}

func (s *Store) restoreStream(name string, last uint64, in *bufio.Reader) error {
	var config server.StreamConfig
	encoded, _ := json.Marshal(s.streamConfig(name, Limit{})) // It has no field that can fail. Open sets the limits.
	if err := json.Unmarshal(encoded, &config); err != nil {
		return err
	}
	snapshot, out := io.Pipe()
	var converting sync.WaitGroup
	converting.Go(func() { out.CloseWithError(writeSnapshot(out, last, in)) })
	_, err := s.server.GlobalAccount().RestoreStreamV2(&config, snapshot)
	_ = snapshot.Close()
	if converting.Wait(); err != nil {
		return fmt.Errorf("its records of %s are damaged, or cannot be written here: %w", contents[name], err)
	}
	return nil
}

// writeSnapshot turns messages into JetStream's own kind of snapshot, which is its only way to take their numbers and times.
func writeSnapshot(out io.Writer, last uint64, in *bufio.Reader) error {
	compressed := s2.NewWriter(out, s2.WriterUncompressed(), s2.WriterConcurrency(1))
	entries := archive.NewWriter(compressed)
	put := func(m *wire.StoredMessage) error {
		err := entries.WriteHeader(&archive.Header{Name: m.GetSubject(), Sequence: m.GetSequence(), Timestamp: m.GetTimeNs(), PayloadSize: int64(len(m.GetPayload()))})
		if err == nil {
			_, err = entries.Write(m.GetPayload())
		}
		return err
	}
	m := &wire.StoredMessage{}
	err := protodelim.UnmarshalFrom(in, m)
	state := server.StreamState{FirstSeq: last + 1, LastSeq: last}
	if err == nil {
		state.FirstSeq = m.GetSequence()
	}
	encoded, _ := json.Marshal(state) // It has no field that can fail.
	if err := put(&wire.StoredMessage{Subject: "state.json", Payload: encoded}); err != nil {
		return err
	}
	for ; err == nil; err = protodelim.UnmarshalFrom(in, m) {
		if err := put(m); err != nil {
			return err
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return errors.Join(put(&wire.StoredMessage{}), entries.Close(), compressed.Close()) // An empty entry ends it.
}
