package minion

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// MineChange goes on to the minion's other masters, unless it is for the sender alone.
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
