package minion

import (
	"context"
	"errors"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A delivery is the outcome of a master's latest render of the minion's pillar.
type delivery struct {
	values  func() (*data.Map, error) // the last good pillar, decoded on first use; nil if there is none
	failure string
}

// takePillar makes a delivery the minion's pillar, before any later job is looked at.
func (s *session) takePillar(ctx context.Context, sent *wire.Pillar) {
	next := &delivery{failure: sent.GetError()}
	if packed := sent.GetValue(); len(packed) > 0 {
		next.values = sync.OnceValues(func() (*data.Map, error) { return data.UnpackMap(packed) })
	} else if last := s.delivered.Load(); last != nil {
		next.values = last.values
	}
	if next.failure != "" {
		s.log.Error(next.failure)
	}
	s.delivered.Store(next)
	first := false
	select {
	case <-s.hasPillar:
	default:
		first = true
		close(s.hasPillar)
		s.agent.jobs.Go(func() { s.announceStart(ctx) })
	}
	s.agent.routines.takeDelivery(s.master, sent.GetValue(), next)
	if s.agent.cfg.MineEnabled && (first || len(sent.GetValue()) > 0) {
		s.agent.jobs.Go(func() { s.followMineFunctions(ctx) })
	}
}

// jobUpstream is the master that sent a job.
type jobUpstream struct {
	remote
	sender *master
	// notify is nil if a change to the mine is for the sender alone.
	notify func(string)
}

// newEnv returns an env in which a change to the mine goes to every master if shareMine.
func (m *master) newEnv(shareMine bool) *env {
	up := &jobUpstream{remote: m.remote(), sender: m}
	e := m.agent.newEnv(up, func(ctx context.Context, _ bool) []string { return m.agent.publishGrains(ctx, m) })
	if shareMine {
		up.notify = e.Notify
	} else {
		up.mineVia = m.session.Load()
	}
	return e
}

func (m *master) remote() remote {
	return remote{host: m.agent.host, conn: m.conn, next: m.connOtherThan}
}

func (j jobUpstream) files() files.Source { return j.sender.files }

// pillar waits for the session's first delivery, since that is what the master matches on.
func (j jobUpstream) pillar(ctx context.Context) (*data.Map, string, error) {
	if s := j.sender.session.Load(); s != nil {
		select {
		case <-s.hasPillar:
		case <-s.ended:
		case <-ctx.Done():
			return nil, "", ctx.Err()
		}
	}
	last := j.sender.delivered.Load()
	switch {
	case last == nil:
		return nil, "", errors.New("the session ended before the master had sent the pillar")
	case last.values == nil:
		return nil, "", errors.New(last.failure)
	}
	values, err := last.values()
	return values, last.failure, err
}

func (j jobUpstream) RefreshPillar(ctx context.Context) error { return j.sender.refreshPillar(ctx) }
