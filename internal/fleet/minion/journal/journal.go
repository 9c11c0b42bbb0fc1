// Package journal is a minion's memory of its jobs: which it has begun, so that none runs twice,
// and the returns that a master has yet to store.
package journal

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// interrupted is what a job that was running reports after the minion has restarted.
const interrupted = "The minion stopped while the job was running."

// eraseWithin is how long the file may still hold a return that its master has stored, and with it any secret.
// Only a rewrite removes it safely, which is too dear for each job.
const eraseWithin = 10 * time.Second

type key struct{ master, jid string }

// A Journal is safe for concurrent use. The caller names the masters.
type Journal struct {
	mu      sync.Mutex
	entries map[key]*wire.JournalEntry
	pruneAt int
	file    *file       // nil if nothing is kept
	erasure *time.Timer // nil unless one is due
}

// InMemory returns a journal that forgets all when the process ends.
func InMemory() *Journal { return &Journal{entries: map[key]*wire.JournalEntry{}} }

// Open reads the journal at path, or starts one. Jobs that were running are marked as cut short.
func Open(path string) (*Journal, error) {
	j := InMemory()
	var err error
	var stale bool
	j.file, err = openFile(path, func(e *wire.JournalEntry) {
		k := key{e.GetMaster(), e.GetJid()}
		stale = stale || mayHoldSecret(j.entries[k].GetReturn())
		j.entries[k] = e
	})
	for _, e := range j.entries {
		if isRunning(e) {
			e.Return = &wire.Return{Jid: e.GetJid(), Unfinished: interrupted}
		}
	}
	if stale {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.eraseSoon()
	}
	return j, err
}

// mayHoldSecret is false for True, False and None, so that pings cause no rewrite.
func mayHoldSecret(ret *wire.Return) bool { return len(ret.GetResult().GetValue()) > 1 }

func (j *Journal) eraseSoon() {
	if j.file == nil || j.erasure != nil {
		return
	}
	j.erasure = time.AfterFunc(eraseWithin, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		if j.erase() != nil { // As on a full disk.
			j.eraseSoon()
		}
	})
}

func (j *Journal) erase() error {
	if j.erasure == nil {
		return nil
	}
	j.erasure.Stop()
	j.erasure = nil
	return j.file.compact(j.entries)
}

func isRunning(e *wire.JournalEntry) bool { return e.GetReturn() == nil && !e.GetStored() }

// Close releases the file.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return errors.Join(j.erase(), j.file.close())
}

// Begin records a job, durably, and reports whether it is new. Only then may it run.
// now is the master's clock: jobs that have expired by it are forgotten, since they would be refused.
func (j *Journal) Begin(master, jid string, expires, now int64) (isNew bool, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.entries[key{master, jid}] != nil {
		return false, nil
	}
	if len(j.entries) >= j.pruneAt {
		j.prune(master, now)
	}
	entry := &wire.JournalEntry{Master: master, Jid: jid, ExpiresMs: expires}
	if err := j.file.append(entry, true); err != nil {
		return false, err
	}
	j.entries[key{master, jid}] = entry
	return true, nil
}

func (j *Journal) prune(master string, now int64) {
	for k, e := range j.entries {
		if k.master == master && e.GetStored() && e.GetExpiresMs() < now {
			delete(j.entries, k)
		}
	}
	j.pruneAt = 2*len(j.entries) + 8
}

// Finish holds a job's return. With an error, it is held in memory only.
// It is not synced: after a power cut the job may be reported as cut short, but never runs again.
func (j *Journal) Finish(master string, ret *wire.Return) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	entry := j.entries[key{master, ret.GetJid()}]
	if entry == nil || entry.GetStored() {
		return nil // The master has had an earlier one.
	}
	entry.Return = ret
	return j.file.append(entry, false)
}

// Stored lets go of a return that its master has synced.
func (j *Journal) Stored(master, jid string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	entry := j.entries[key{master, jid}]
	if entry.GetReturn() == nil {
		return nil
	}
	if mayHoldSecret(entry.GetReturn()) {
		j.eraseSoon()
	}
	entry.Return, entry.Stored = nil, true
	if err := j.file.append(entry, false); err != nil {
		return err
	}
	return j.file.compactIfLarge(j.entries)
}

// Return returns the held return of a job, or nil.
func (j *Journal) Return(master, jid string) *wire.Return {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.entries[key{master, jid}].GetReturn()
}

// Owed returns the masters that have a job running, or a return to store.
func (j *Journal) Owed() (masters []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for k, e := range j.entries {
		if !e.GetStored() && !slices.Contains(masters, k.master) {
			masters = append(masters, k.master)
		}
	}
	return masters
}

// Held returns a master's jobs that are running, and the returns that it has yet to store.
func (j *Journal) Held(master string) (running []string, returns []*wire.Return) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for k, e := range j.entries {
		switch {
		case k.master != master:
		case isRunning(e):
			running = append(running, k.jid)
		case e.GetReturn() != nil:
			returns = append(returns, e.GetReturn())
		}
	}
	return running, returns
}
