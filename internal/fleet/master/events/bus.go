package events

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	// With this many bytes waiting for the disk, further events are refused.
	maxQueuedBytes = 64 << 20

	retryPause = 500 * time.Millisecond

	// droppedTag tells listeners how many of the master's own events found the queue full.
	droppedTag = "brine/events/dropped"
)

var (
	errFull   = errors.New("the master cannot store events as fast as they come")
	errClosed = errors.New("the master is stopping")
)

// A Bus stores events and gives them to listeners.
type Bus struct {
	store  *store.EventLog
	jobs   *jobFeed
	starts starts
	log    *slog.Logger

	wake    chan struct{}
	closing chan struct{}
	workers sync.WaitGroup

	mu      sync.Mutex
	queue   []queued
	bytes   int
	dropped int
	closed  bool

	fired, refused uint64 // since the start
}

type queued struct {
	record []byte     // a wire.EventBatch of one, or of none for whoever only waits for those before
	stored chan error // nil if nobody waits; such an event is kept until the store takes it
}

// New starts a bus. Close stops it.
func New(events *store.EventLog, jobs *store.JobLog, log *slog.Logger) *Bus {
	b := &Bus{store: events, log: log, wake: make(chan struct{}, 1), closing: make(chan struct{})}
	b.jobs = newJobFeed(b, jobs)
	b.workers.Go(b.run)
	return b
}

// Close stores what is queued, and refuses any more.
func (b *Bus) Close() {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	close(b.closing)
	b.workers.Wait()
}

// Fire queues an event. It never blocks, so its caller may hold a lock.
func (b *Bus) Fire(event Event) {
	record, err := encode(event)
	if err != nil {
		b.log.Error("an event cannot be stored", "tag", wire.Clip(event.Tag, wire.MaxTag), "error", err)
		return
	}
	_ = b.enqueue(queued{record: record}) // It is counted.
}

// Store fires an event, and returns when it is synced.
func (b *Bus) Store(ctx context.Context, event Event) error { return b.Queue(event).Wait(ctx) }

// A Pending is an event on its way to the store.
type Pending struct {
	stored chan error
	err    error
}

// Failed returns a Pending that has already failed.
func Failed(err error) Pending { return Pending{err: err} }

// Wait returns when the event is synced. Call it at most once.
func (p Pending) Wait(ctx context.Context) error {
	if p.err != nil {
		return p.err
	}
	select {
	case err := <-p.stored:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Queue is Store in two steps, so that several events can share a sync.
func (b *Bus) Queue(event Event) Pending {
	record, err := encode(event)
	if err != nil {
		return Failed(err)
	}
	return b.queueAwaited(record)
}

func (b *Bus) queueAwaited(record []byte) Pending {
	stored := make(chan error, 1)
	return Pending{stored, b.enqueue(queued{record, stored})}
}

func (b *Bus) enqueue(next queued) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return errClosed
	}
	if b.bytes+len(next.record) > maxQueuedBytes {
		if next.stored == nil {
			b.dropped++
		}
		b.refused++
		return errFull
	}
	if len(next.record) > 0 {
		b.fired++
	}
	b.queue, b.bytes = append(b.queue, next), b.bytes+len(next.record)
	signal(b.wake)
	return nil
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (b *Bus) run() {
	var sweep <-chan time.Time
	if b.store.Shared() {
		sweep = time.Tick(jobSweep)
	}
	for timer := time.NewTimer(0); ; {
		select {
		case <-b.wake:
		case <-b.jobs.wake:
			b.linger()
		case <-timer.C:
		case <-sweep:
			b.jobs.due = true
		case <-b.closing:
			if err := b.drain(); err != nil {
				b.log.Warn("the last events were not stored", "error", err)
			}
			return
		}
		err := b.drain()
		switch {
		case err != nil:
			b.log.Debug("events cannot be stored for now", "error", err) // Jobs and the cluster say why.
			timer.Reset(retryPause)
		case b.jobs.isBehind():
			timer.Reset(jobLinger)
		}
		if err == nil {
			b.reportDropped()
		}
	}
}

// linger lets a job's writes go first, unless an event is fired meanwhile.
func (b *Bus) linger() {
	select {
	case <-time.After(jobLinger):
	case <-b.wake:
	}
}

// drain stores batches until the queue is empty, or one fails.
func (b *Bus) drain() (err error) {
	for err == nil {
		count, payload := b.nextBatch()
		// A job's events come before those that were fired after its writes.
		if err = b.jobs.copy(); count == 0 {
			break
		}
		if err == nil && len(payload) > 0 {
			err = b.store.Append(payload)
		}
		b.finish(count, err)
	}
	return err
}

func (b *Bus) nextBatch() (count int, payload []byte) {
	b.mu.Lock()
	waiting := b.queue // Only this goroutine changes what is already in it.
	b.mu.Unlock()
	for ; count < len(waiting) && len(payload)+len(waiting[count].record) <= store.MaxBatch; count++ {
		payload = append(payload, waiting[count].record...)
	}
	return count, payload
}

// finish takes a stored batch off the queue. After a failure it takes off all that someone waits for.
func (b *Bus) finish(count int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	end := func(each queued) bool {
		if each.stored != nil {
			each.stored <- err
		} else if err != nil {
			return false
		}
		b.bytes -= len(each.record)
		return true
	}
	if err != nil {
		b.queue = slices.DeleteFunc(b.queue, end)
		return
	}
	for _, each := range b.queue[:count] {
		end(each)
	}
	clear(b.queue[:count])
	b.queue = b.queue[count:]
}

func (b *Bus) reportDropped() {
	b.mu.Lock()
	count := b.dropped
	b.dropped = 0
	b.mu.Unlock()
	if count > 0 {
		b.log.Error("events were dropped, because the store was too far behind", "count", count)
		b.Fire(Event{Tag: droppedTag, Data: data.MapOf("count", count)})
	}
}
