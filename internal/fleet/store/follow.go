package store

import (
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	markToken = "mark"

	// followEvery is how stale a member's memory may be when nothing has asked it to catch up.
	followEvery = 100 * time.Millisecond

	// A replica learns that a write is committed a moment after its leader does.
	replicaLag = 500 * time.Microsecond
)

var errBehind = errors.New("this member's replica is still catching up")

// A Change is a write to a shared table, by any member.
type Change struct {
	Table, ID string
	Record    []byte // empty for a removal
	Revision  uint64

	subject string
	writer  *writer
}

// ownWrites are this member's writes to one subject that the follower has yet to pass.
type ownWrites struct {
	queued int
	latest uint64
}

// Superseded reports whether this member made the change itself, or has made a later one.
// Ask under the lock that orders those writes.
func (c Change) Superseded() bool {
	c.writer.mu.Lock()
	defer c.writer.mu.Unlock()
	own := c.writer.own[c.subject]
	return own.queued > 0 || own.latest >= c.Revision
}

func (w *writer) isFollowed() bool { return w.store.replica != nil && !w.appends() }

func (w *writer) noteQueued(subject string) {
	if w.isFollowed() {
		w.own[subject] = ownWrites{queued: w.own[subject].queued + 1, latest: w.own[subject].latest}
	}
}

func (w *writer) noteEnded(writes []write, results map[string]result) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.marked = max(w.marked, results[w.mark].sequence)
	if !w.isFollowed() {
		return
	}
	for _, each := range writes {
		own := w.own[each.subject]
		w.own[each.subject] = ownWrites{queued: own.queued - 1, latest: max(own.latest, results[each.subject].sequence)}
	}
}

func (w *writer) forgetOwn(through uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.own, func(_ string, own ownWrites) bool { return own.queued == 0 && own.latest <= through })
}

// catchUp returns when this member's replica has every write that any member had finished before
// the call. It writes a mark and waits to read it, since only a write proves who the leader is.
func (w *writer) catchUp() error {
	s := w.store
	if s.replica == nil {
		return nil
	}
	if err := s.replica.Quorum(); err != nil {
		return err
	}
	if err := s.openOnce(); err != nil {
		return err
	}
	if err := w.start(w.mark, nil).Wait(); err != nil {
		return err
	}
	w.mu.Lock()
	mark := w.marked
	w.mu.Unlock()
	return s.attempt(0, func(ctx context.Context) error {
		for pause := replicaLag; ctx.Err() == nil; pause = min(2*pause, retryPause) {
			if m, _ := w.next(mark, w.mark); m != nil {
				return nil
			}
			time.Sleep(pause)
		}
		return errBehind
	})
}

// Follow gives apply every record of a cluster's tables, and then each change, until the store is
// closed. Keys come before the records that belong to them, and a change may come more than once.
// apply must not wait for Sync.
func (s *Store) Follow(apply func(Change)) {
	r := s.replica
	r.follower.Go(func() {
		for tick := time.Tick(followEvery); ; {
			select {
			case <-r.life.Done():
				return
			case <-tick:
				_ = s.pull(apply) // Sync reports a lasting fault.
			case first := <-r.syncs:
				waiting := r.alsoWaiting(first)
				err := s.tables.catchUp()
				if err == nil {
					err = s.pull(apply)
				}
				for _, each := range waiting {
					each <- err
				}
			}
		}
	})
}

func (r *replica) alsoWaiting(first chan error) []chan error {
	for waiting := []chan error{first}; ; {
		select {
		case next := <-r.syncs:
			waiting = append(waiting, next)
		default:
			return waiting
		}
	}
}

func (r *replica) stopFollowing() {
	r.stop()
	r.follower.Wait()
}

func (s *Store) pull(apply func(Change)) error {
	r := s.replica
	if r.rewind.Swap(false) { // A change may have been passed over for a write that then failed.
		r.applied.Store(0)
	}
	last := r.applied.Load()
	var keys, others []Change
	err := s.tables.scanFrom(last+1, everything, func(m *message) error {
		last = m.Sequence
		table, token, isRecord := strings.Cut(strings.TrimPrefix(m.Subject, tablesPrefix), ".")
		id, err := base64.RawURLEncoding.DecodeString(token)
		change := Change{Table: table, ID: string(id), Record: m.Data, Revision: m.Sequence, subject: m.Subject, writer: s.tables}
		if table == KeysTable {
			keys = append(keys, change)
		} else if isRecord {
			others = append(others, change)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, change := range slices.Concat(keys, others) {
		apply(change)
	}
	r.applied.Store(last)
	s.tables.forgetOwn(last)
	return nil
}

// Sync returns when every change to the tables that any member had finished before the call has
// been followed. Without a quorum it fails. A lone master is always in step.
func (s *Store) Sync(ctx context.Context) error {
	r := s.replica
	if r == nil {
		return nil
	}
	if err := r.Quorum(); err != nil {
		return err
	}
	done := make(chan error, 1)
	select {
	case r.syncs <- done:
	case <-r.life.Done():
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
