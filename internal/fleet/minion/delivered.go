package minion

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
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

func (j jobUpstream) MineChange(ctx context.Context, change fn.MineChange) error {
	if err := j.remote.MineChange(ctx, change); err != nil || j.notify == nil {
		return err
	}
	others := slices.DeleteFunc(j.sender.agent.routes.inUse(), func(m *master) bool { return m == j.sender })
	for i, err := range atOnce(others, func(m *master) error {
		if m.session.Load() == nil {
			return errNoSession
		}
		return askOthers(ctx, func(ctx context.Context) error { return m.remote().MineChange(ctx, change) })
	}) {
		if err != nil {
			j.notify(mineUnchanged(others[i].address(), err))
		}
	}
	return nil
}

func mineUnchanged(address string, err error) string {
	return wire.Text("the mine of the master at " + address + " was not changed: " + describe(err))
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

// A mineKeeper sends the mine functions' results to one master: when a session opens, when their
// definitions change, and every mine_interval.
type mineKeeper struct {
	mu        sync.Mutex
	functions string // their definitions, as last seen
	timer     *time.Timer
}

func (s *session) followMineFunctions(ctx context.Context) {
	s.mine.mu.Lock()
	defer s.mine.mu.Unlock()
	e := s.newEnv(false)
	pillar, _ := e.Pillar(ctx) // Without one, those of the configuration still count.
	configured, assigned := e.cfg.Opts.Value("mine_functions"), pillar.Value("mine_functions")
	if !data.Truthy(configured) && !data.Truthy(assigned) {
		return
	}
	if functions := data.Repr(data.Tuple{configured, assigned}); functions != s.mine.functions {
		s.mine.functions = functions
		s.updateMine(ctx)
	}
	if interval := e.cfg.MineInterval; s.mine.timer == nil && interval > 0 {
		s.mine.timer = time.AfterFunc(interval, func() {
			s.mine.mu.Lock()
			defer s.mine.mu.Unlock()
			if s.session.Load() == s {
				s.updateMine(ctx)
				s.mine.timer.Reset(interval)
			}
		})
	}
}

func (s *session) updateMine(ctx context.Context) {
	e := s.newEnv(false)
	if _, err := e.call(ctx, "", "mine.update", fn.Args{}); (err != nil || len(e.notices) > 0) && ctx.Err() == nil {
		// The causes are left out, since they may quote a command or its output.
		s.log.Warn("the mine was not fully updated; run mine.update to see why")
	}
}
