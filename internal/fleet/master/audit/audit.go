// Package audit keeps the record of who ran what, on which minions, and with which outcomes.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// The kinds of entry. A front end may add its own.
const (
	Job      = "job"      // a job was recorded, and so was sent
	Runner   = "runner"   // the same, for a runner that may change something
	Outcomes = "outcomes" // either has ended, or a late return has come
	Query    = "query"    // a runner that only reads has ended
	Cancel   = "cancel"
	Key      = "key"
	Refusal  = "refusal"
	Gap      = "gap" // entries were lost
)

const (
	maxQueuedBytes = 16 << 20  // past this, entries are counted and dropped
	maxBatchBytes  = 256 << 10 // a message holds this, one more entry, and the open jobs
	maxEntryIDs    = 256 << 10 // bytes of ids and outcomes; more make another entry
	maxArguments   = 64 << 10
	maxCalls       = 100
	retryAfter     = time.Second
)

// A Record is a master's audit record, or its cluster's.
type Record struct {
	store     *store.Store
	tracker   *jobs.Tracker
	active    func(context.Context) ([]string, error)
	arguments bool
	log       *slog.Logger

	reading sync.Mutex // held while the job log is read
	writing sync.Mutex // held while the queue is stored
	queued  chan struct{}

	mu      sync.Mutex
	queue   []*wire.AuditEntry
	bytes   int
	dropped int
}

// New returns the record in a store. active names the jobs that are under way. Arguments are stored only if asked for.
func New(s *store.Store, tracker *jobs.Tracker, active func(context.Context) ([]string, error), arguments bool, log *slog.Logger) *Record {
	return &Record{store: s, tracker: tracker, active: active, arguments: arguments, log: log, queued: make(chan struct{}, 1)}
}

// Add queues an entry, which it then owns, and does not block. It gives the entry its time and,
// unless it has one, the identity that its user stands for. Flush returns when it is synced.
func (r *Record) Add(entry *wire.AuditEntry) {
	entry.TimeUs = clock.Now().UnixMicro()
	parts := r.fit(entry)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bytes > maxQueuedBytes {
		r.dropped++
		return
	}
	for _, part := range parts {
		r.queue, r.bytes = append(r.queue, part), r.bytes+proto.Size(part)
	}
	select {
	case r.queued <- struct{}{}:
	default:
	}
}

// Flush stores the entries that are queued. After a failure they stay queued.
func (r *Record) Flush() error {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	if r.dropped > 0 && r.bytes <= maxQueuedBytes {
		gap := &wire.AuditEntry{TimeUs: clock.Now().UnixMicro(), Kind: Gap, Detail: fmt.Sprintf("%d entries could not be stored", r.dropped)}
		r.queue, r.bytes, r.dropped = append(r.queue, gap), r.bytes+proto.Size(gap), 0
	}
	rest := r.queue
	r.mu.Unlock()
	for len(rest) > 0 {
		count, bytes := 0, 0
		for ; count < len(rest) && bytes < maxBatchBytes; count++ {
			bytes += proto.Size(rest[count])
		}
		if err := r.store.Audit.Add(rest[:count]); err != nil {
			return fmt.Errorf("writing the audit record: %w", err)
		}
		r.mu.Lock()
		clear(r.queue[:count])
		rest, r.queue, r.bytes = rest[count:], r.queue[count:], r.bytes-bytes
		r.mu.Unlock()
	}
	return nil
}

// Run stores entries as they are queued, until ctx ends.
func (r *Record) Run(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.queued:
		case <-retry:
		}
		failing := retry != nil
		retry = nil
		if err := r.Flush(); err != nil {
			if retry = time.After(retryAfter); !failing {
				r.log.Warn("entries of the audit record are waiting in memory", "error", err)
			}
		}
	}
}

// fit cuts an entry down to what is kept of it, and splits one that has very many minions.
func (r *Record) fit(e *wire.AuditEntry) (parts []*wire.AuditEntry) {
	clip := func(text string) string { return wire.Clip(wire.Text(text), wire.MaxNotice) }
	e.User, e.Verified, e.Detail = clip(e.GetUser()), clip(cmp.Or(e.GetVerified(), verified(e.GetUser()))), clip(e.GetDetail())
	e.RetryOf = clip(e.GetRetryOf())
	if t := e.GetTarget(); t != nil {
		e.Target = &wire.Target{Type: wire.Clip(t.GetType(), wire.MaxName), Expr: clip(t.GetExpr())}
	}
	if e.GetRollout() != nil {
		e.Rollout = proto.CloneOf(e.GetRollout())
		e.Rollout.Nodegroups, e.Rollout.Stages = nil, e.Rollout.Stages[:min(len(e.Rollout.Stages), maxCalls)]
	}
	calls := e.GetCalls()[:min(len(e.GetCalls()), maxCalls)]
	keep := r.arguments && e.GetKind() != Outcomes && proto.Size(&wire.Job{Calls: calls}) <= maxArguments
	e.Calls, e.HasArguments = nil, keep && len(calls) > 0
	for _, call := range calls {
		kept := &wire.Call{Function: wire.Clip(call.GetFunction(), 4*wire.MaxName)}
		if keep {
			kept.Positional, kept.Keyword = call.GetPositional(), call.GetKeyword()
		}
		e.Calls = append(e.Calls, kept)
	}

	ids, outcomes := e.GetMinions(), e.GetOutcomes()
	e.Minions, e.Outcomes = nil, nil
	for len(parts) == 0 || len(ids) > 0 {
		count := 0
		for bytes := 0; count < len(ids) && bytes < maxEntryIDs; count++ {
			bytes += len(ids[count]) + len("no such minion")
		}
		part, told := proto.CloneOf(e), min(count, len(outcomes))
		part.Minions, part.Outcomes, ids, outcomes = ids[:count], outcomes[:told], ids[count:], outcomes[told:]
		parts = append(parts, part)
	}
	return parts
}

const sudoPrefix = "sudo_"

// UserName returns the name under which an authenticated account acts. Only root may say on whose
// behalf that is, as sudo does, and no account is ever given a name that looks as if root had.
func UserName(account string, isRoot bool, onBehalfOf string) string {
	switch {
	case isRoot && onBehalfOf != "":
		return sudoPrefix + wire.Clip(wire.Text(onBehalfOf), wire.MaxName)
	case strings.HasPrefix(account, sudoPrefix):
		return "account:" + account
	}
	return account
}

// verified returns who the master knows a user to be.
func verified(user string) string {
	if strings.HasPrefix(user, sudoPrefix) {
		return "root"
	} else if id, isPeer := strings.CutPrefix(user, "peer:"); isPeer {
		return "minion:" + id
	}
	return user
}

// End brings the record up to date, and returns its last position.
func (r *Record) End(ctx context.Context) (uint64, error) {
	if err := errors.Join(r.Flush(), r.store.Jobs.CatchUp()); err != nil {
		return 0, err
	}
	if _, err := r.ReadJobs(ctx); err != nil {
		return 0, err
	}
	return r.store.Audit.End()
}

// Read visits the entries after one position and up to another, some at a time, until visit returns false.
func (r *Record) Read(after, through uint64, visit func(position uint64, entries []*wire.AuditEntry) bool) error {
	return r.store.Audit.Read(after, through, visit)
}
