package master

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// relookEvery is how long an attachment hears nothing before it checks that its minions are still
// running. A master that stops stores no outcome for those that it had.
const relookEvery = 3 * time.Second

// An Attachment gives the outcomes of a job that was started earlier, by anyone, on any member.
type Attachment struct {
	Record *wire.JobRecord

	master *Master
	tail   *store.Tail
	open   map[string]wire.Outcome_Kind
	known  []*wire.Outcome
	heard  time.Time
}

// Attach fails if there is no such job. It has only the minions that the asker may see.
func (m *Master) Attach(ctx context.Context, jid string) (*Attachment, error) {
	record, err := m.Jobs.Recorded(jid)
	if record = m.Sight(AskerOf(ctx).Limited).Job(record); err == nil && record == nil {
		err = &NoSuchJobError{JID: jid}
	}
	if err != nil {
		return nil, err
	}
	a := &Attachment{Record: record, master: m, tail: m.store.Jobs.Tail(jid), open: map[string]wire.Outcome_Kind{}}
	for _, ids := range [][]string{record.GetMinions(), record.GetNoSuch()} {
		for _, id := range ids {
			a.open[id] = wire.Outcome_WAITING
		}
	}
	// The log so far is left to the lookup, which knows that a minion that was lost is running after all.
	if _, err = a.tail.Next(); err == nil {
		a.known, err = a.look(ctx)
	}
	return a, err
}

func (a *Attachment) look(ctx context.Context) ([]*wire.Outcome, error) {
	a.heard = time.Now()
	record, outcomes, err := a.master.Lookup(ctx, a.Record.GetJid())
	if err == nil && record == nil {
		err = fmt.Errorf("job %s is no longer kept", a.Record.GetJid())
	}
	return outcomes, err
}

// Take is jobs.Watch.Take: it returns the outcomes that have come, one final for each id, and then io.EOF.
func (a *Attachment) Take(ctx context.Context) (news []*wire.Outcome, err error) {
	outcomes := a.known
	switch a.known = nil; {
	case len(a.open) == 0:
		return nil, io.EOF
	case len(outcomes) > 0:
	case time.Since(a.heard) > relookEvery:
		outcomes, err = a.look(ctx)
	default:
		outcomes, err = a.tail.Next()
	}
	for _, outcome := range outcomes {
		id, kind := outcome.GetId(), outcome.GetKind()
		if was, isOpen := a.open[id]; !isOpen || kind == was || kind == wire.Outcome_WAITING {
			continue
		}
		if a.open[id] = kind; kind.Final() {
			delete(a.open, id)
		}
		news, a.heard = append(news, outcome), time.Now()
	}
	return news, err
}
