package store

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/fleet/disktest"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const keysStream = "jetstream/$G/streams/TABLES"

// copyOf returns a copy of a store. Of one that is open and idle, it is what a kill would leave.
func copyOf(t *testing.T, dir string) (image string) {
	t.Helper()
	eventually(t, "the store is still", func() bool {
		image = t.TempDir()
		return os.CopyFS(image, os.DirFS(dir)) == nil
	})
	return image
}

func TestADeletedKeyStaysDeletedAfterItsTombstoneAndACrash(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir)
	check(t, putKey(s, "deleted", "key").Wait())
	check(t, putKey(s, "kept", "old").Wait())
	check(t, putKey(s, "kept", "new").Wait())
	check(t, s.Keys.Delete("deleted").Wait())
	wantKeys(t, open(t, copyOf(t, dir)), map[string]string{"kept": "new"})

	_, err := s.js.PublishMsg(t.Context(), &nats.Msg{Subject: s.Keys.subject("deleted"), Header: nats.Header{jetstream.MsgTTLHeader: {"1s"}}})
	check(t, err)
	eventually(t, "the tombstone has gone", func() bool { return messagesIn(t, s, "TABLES") == 1 })
	check(t, putKey(s, "later", "key").Wait())
	wantKeys(t, open(t, copyOf(t, dir)), map[string]string{"kept": "new", "later": "key"})
}

// damages are ways to spoil a stream's folder, given a text in a middle message and one in the last.
func damages(middle, last string) map[string]func(stream string) error {
	const block = "msgs/1.blk"
	remove := func(name string) func(string) error {
		return func(stream string) error { return os.RemoveAll(filepath.Join(stream, name)) }
	}
	rewrite := func(name string, change func([]byte) []byte) func(string) error {
		return func(stream string) error {
			content, err := os.ReadFile(filepath.Join(stream, name))
			if err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(stream, name), change(content), 0o600)
		}
	}
	flip := func(text string) func([]byte) []byte {
		return func(content []byte) []byte {
			return bytes.Replace(content, []byte(text), []byte(strings.ToUpper(text)), 1)
		}
	}
	return map[string]func(stream string) error{
		"stream removed":   remove("."),
		"block removed":    remove(block),
		"block cut short":  rewrite(block, func(b []byte) []byte { return b[:len(b)-10] }),
		"middle changed":   rewrite(block, flip(middle)),
		"last changed":     rewrite(block, flip(last)),
		"settings garbled": rewrite("meta.inf", flip("subjects")),
	}
}

func TestDamageNeverSilentlyChangesTheKeys(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir)
	want := map[string]string{"a": "first key", "b": "middle key", "c": "last key"}
	check(t, putKey(s, "c", "replaced key").Wait())
	for _, id := range []string{"a", "b", "c"} {
		check(t, putKey(s, id, want[id]).Wait())
	}
	killed := copyOf(t, dir)
	s.Close()

	for name, damage := range damages("middle key", "last key") {
		for ending, source := range map[string]string{"stopped": dir, "killed": killed} {
			t.Run(name+", "+ending, func(t *testing.T) {
				image := copyOf(t, source)
				check(t, damage(filepath.Join(image, keysStream)))
				s, err := Open(image, Retention{}, quiet)
				if err == nil {
					defer s.Close()
					wantKeys(t, s, want)
					return
				}
				wantError(t, err, "it is damaged")
				_, err = Open(image, Retention{}, quiet)
				wantError(t, err, "it is damaged") // as for a service that is restarted at once
				check(t, os.Remove(filepath.Join(image, "keys.witness")))
				check(t, putKey(open(t, image), "d", "new key").Wait())
			})
		}
	}
}

func TestAWitnessThatIsOutOfDateRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, path := open(t, dir), filepath.Join(dir, "keys.witness")
	check(t, putKey(s, "a", "key").Wait())
	old, err := os.ReadFile(path)
	check(t, err)
	check(t, s.Keys.Delete("a").Wait())
	s.Close()
	for _, content := range [][]byte{old, nil} {
		check(t, os.WriteFile(path, content, 0o600))
		s = open(t, dir)
		wantKeys(t, s, nil)
		s.Close()
	}
}

func TestAFullDiskIsNamedAndTheStoreRecovers(t *testing.T) {
	t.Parallel()
	disk := disktest.New(t, 8)
	dir := filepath.Join(disk.Dir, "store")
	s := open(t, dir)
	check(t, putKey(s, "a", "key").Wait())
	check(t, s.Jobs.Record(&wire.JobRecord{Jid: "1"}))
	wantError(t, appendOutcome(s, "1", "too large", noise(1, 5<<20)).Wait(), "no space left")

	disk.Fill()
	wantError(t, putKey(s, "b", "key").Wait(), "no space left")
	wantError(t, s.Jobs.Record(&wire.JobRecord{Jid: "2"}), "no space left")
	wantKeys(t, s, map[string]string{"a": "key"})
	disk.Free()
	check(t, putKey(s, "c", "key").Wait())
	check(t, appendOutcome(s, "1", "a", noise(2, 2<<20)).Wait())

	disk.Fill()
	s.Close()
	_, err := Open(dir, Retention{}, quiet)
	wantError(t, err, "no space left")
	disk.Free()
	s = open(t, dir)
	wantKeys(t, s, map[string]string{"a": "key", "c": "key"})
	if _, outcomes, err := s.Jobs.Read("1"); err != nil || len(outcomes) != 1 {
		t.Errorf("got %d outcomes and %v, want the one that was stored", len(outcomes), err)
	}
}

func TestAFailedWriteIsMendedByANewStartAndLosesNothing(t *testing.T) {
	t.Parallel()
	disk := disktest.New(t, 32)
	dir := filepath.Join(disk.Dir, "store")
	s := open(t, dir)
	check(t, putKey(s, "a", "key").Wait())
	check(t, s.Jobs.Record(&wire.JobRecord{Jid: "1"}))
	disk.UseUpFiles()
	var err error
	stored := -1
	for ; err == nil; stored++ { // until JetStream needs a new file
		err = appendOutcome(s, "1", strconv.Itoa(stored), noise(1, 1000<<10)).Wait()
	}
	wantError(t, err, "once there is room")
	wantError(t, err, "no space left")
	full, cancel := context.WithTimeout(t.Context(), 2*roomPoll)
	defer cancel()
	if s.AwaitMendable(full) {
		t.Error("it would be opened again on a disk that is still full")
	}
	disk.Free()
	wantError(t, putKey(s, "b", "key").Wait(), "once there is room")
	if !s.AwaitMendable(t.Context()) {
		t.Error("it would not be opened again")
	}
	s.Close()

	s = open(t, dir)
	wantKeys(t, s, map[string]string{"a": "key"})
	check(t, appendOutcome(s, "1", "after", nil).Wait())
	if _, outcomes, err := s.Jobs.Read("1"); err != nil || len(outcomes) != stored+1 {
		t.Errorf("got %d outcomes and %v, want %d", len(outcomes), err, stored+1)
	}
}

func TestAReadThatIsNeverAnsweredEndsWithTheStore(t *testing.T) {
	for name, read := range map[string]func(*Store) error{
		"a page":      func(s *Store) error { return s.Keys.Each(nil) },
		"one message": func(s *Store) error { _, err := s.Jobs.Peek("20270101000000000000"); return err },
	} {
		s := open(t, t.TempDir())
		check(t, s.server.ShutdownJetStream())
		_, err := s.conn.Subscribe("$JS.API.DIRECT.GET.>", func(*nats.Msg) { s.server.Errorf("critical write error: %v", unix.ENOSPC) })
		check(t, err)
		ended := make(chan error, 1)
		go func() { ended <- read(s) }()
		select {
		case err := <-ended:
			if err == nil || !strings.Contains(err.Error(), "its disk has filled up") {
				t.Errorf("reading %s gave %v", name, err)
			}
		case <-time.After(callTimeout / 2):
			t.Errorf("reading %s waits for its timeout", name)
		}
	}
}

func TestARefusedStartKeepsTheDamagedFileWhole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir)
	check(t, putKey(s, "a", "key").Wait())
	s.Close()
	block := filepath.Join(dir, keysStream, "msgs", "1.blk")
	content, err := os.ReadFile(block)
	check(t, err)
	copy(content, "XXXXXXXX")
	check(t, os.WriteFile(block, content, 0o600))
	for range 2 {
		_, err = Open(dir, Retention{}, quiet)
		wantError(t, err, "it is damaged")
	}
	if kept, err := os.ReadFile(filepath.Join(dir, "tables.damaged", "msgs", "1.blk")); !bytes.Equal(kept, content) {
		t.Errorf("kept %q, %v; want %q", kept, err, content)
	}
}
