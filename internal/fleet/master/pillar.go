package master

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/pillar"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/metrics"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// maxRenderDepth stops a pillar that, through a runner, asks for itself.
const maxRenderDepth = 4

// pillars compiles each minion's usual pillar, delivers it, and puts it on the roster.
// A minion has one render at a time, and all who ask during it share the next.
type pillars struct {
	master  *Master
	turns   chan struct{} // bounds the renders that run at once, so that jobs get through
	renders metrics.Timing

	mu     sync.Mutex
	queues map[string]*renderQueue
}

type renderQueue struct{ current, next *render }

// A render is one compilation of a minion's usual pillar.
type render struct {
	changes sync.WaitGroup // to the minion's facts; it must see them
	done    chan struct{}
	err     error // safe to show to the minion
}

func (r *render) wait(ctx context.Context) error {
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func newPillars(m *Master) *pillars {
	return &pillars{master: m, queues: map[string]*renderQueue{}, turns: make(chan struct{}, max(m.Config.WorkerThreads, runtime.GOMAXPROCS(0)))}
}

// after makes a change to a minion's facts, and returns the render that follows from it. That is
// under way before the change can be seen, so no target takes the old pillar for the final one.
func (p *pillars) after(id string, change func()) *render {
	p.mu.Lock()
	queue := p.queues[id]
	if queue == nil {
		queue = &renderQueue{}
		p.queues[id] = queue
		p.master.workers.Go(func() { p.work(id, queue) })
	}
	if queue.next == nil {
		queue.next = &render{done: make(chan struct{})}
	}
	r := queue.next
	r.changes.Add(1)
	p.mu.Unlock()

	defer r.changes.Done()
	change()
	return r
}

func (p *pillars) refresh(id string) *render { return p.after(id, func() {}) }

// underWay returns the minions that have a render that has not ended.
func (p *pillars) underWay() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.queues))
}

// await waits for the renders that some minions have now, and for no later one. After a failure, the last good pillar stands.
func (p *pillars) await(ctx context.Context, ids ...string) {
	var renders []*render
	p.mu.Lock()
	for _, id := range ids {
		if queue := p.queues[id]; queue != nil {
			renders = append(renders, cmp.Or(queue.next, queue.current))
		}
	}
	p.mu.Unlock()
	for _, r := range renders {
		_ = r.wait(ctx)
	}
}

func (p *pillars) work(id string, queue *renderQueue) {
	for more := true; more; {
		p.turns <- struct{}{}
		p.mu.Lock()
		r := queue.next
		queue.current, queue.next = r, nil
		p.mu.Unlock()

		r.changes.Wait()
		minion := p.master.Roster.Get(id)
		packed, err := p.compileUsual(minion)
		<-p.turns
		r.err = p.deliver(minion, packed, err)

		p.mu.Lock()
		if more = queue.next != nil; !more {
			delete(p.queues, id)
		}
		p.mu.Unlock()
		close(r.done)
	}
}

func (p *pillars) compileUsual(minion *roster.Minion) ([]byte, error) {
	if minion == nil {
		return nil, roster.ErrNotAccepted
	}
	if err := p.master.life.Err(); err != nil {
		return nil, err
	}
	request := fn.PillarRequest{Saltenv: minion.PillarEnv.GetSaltenv(), Pillarenv: minion.PillarEnv.GetPillarenv()}
	return p.master.pillarFor(p.master.life, minion.Facts, request)
}

// deliver sends before it stores: a job that is matched on a pillar then reaches the minion after it.
func (p *pillars) deliver(rendered *roster.Minion, packed []byte, failure error) error {
	m := p.master
	if rendered == nil || m.life.Err() != nil {
		return cmp.Or(failure, m.life.Err())
	}
	minion := m.Roster.Get(rendered.ID)
	if minion == nil || !bytes.Equal(minion.Key, rendered.Key) {
		return roster.ErrNotAccepted
	}
	if failure != nil {
		if minion.Pillar != nil {
			packed, _ = data.Pack(minion.Pillar) // It was packed before.
		}
		if minion.Session != nil {
			minion.Session.SendPillar(packed, wire.Text(failure.Error()))
		}
		return failure
	}
	if minion.Session != nil {
		minion.Session.SendPillar(packed, "")
	}
	if err := m.Roster.SetPillar(minion.ID, minion.Key, packed); err != nil && !errors.Is(err, roster.ErrNotAccepted) {
		m.log.Error("a minion's pillar is only in memory", "minion", minion.ID, "error", err)
	}
	m.firePillarRefreshed(minion.ID)
	return nil
}

// pillarFor compiles a pillar that is to be sent to its minion. The error holds no secrets.
func (m *Master) pillarFor(ctx context.Context, minion target.Facts, request fn.PillarRequest) ([]byte, error) {
	compiled, err := m.compile(ctx, minion, request)
	var packed []byte
	if err == nil {
		if packed, err = data.Pack(compiled); len(packed) > wire.MaxValue {
			err = fmt.Errorf("it takes more than %d MiB", wire.MaxValue>>20)
		}
		if err == nil {
			return packed, nil
		}
		m.log.Error("a pillar cannot be sent", "minion", minion.ID, "error", err)
		return nil, fmt.Errorf("the pillar cannot be sent: %w", err)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	brief := pillar.Brief(err)
	m.log.Error("a pillar failed to render", "minion", minion.ID, "error", brief)
	return nil, fmt.Errorf("the pillar failed to render: %s; for more, run salt-run pillar.show_pillar on the master", brief)
}

func (m *Master) compile(ctx context.Context, minion target.Facts, request fn.PillarRequest) (*data.Map, error) {
	ctx, env, err := m.renderEnv(ctx, minion)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	compiled, err := m.compiler.Compile(ctx, env, request)
	m.pillars.renders.Ended(began, err)
	return compiled, err
}

// renderEnv returns what a minion's pillar is compiled in: the master's functions, with the minion's facts.
func (m *Master) renderEnv(ctx context.Context, minion target.Facts) (context.Context, *Env, error) {
	asker := Asker{User: minion.ID, Minion: minion, renders: AskerOf(ctx).renders + 1}
	if asker.renders > maxRenderDepth {
		err := fmt.Errorf("pillar is compiled from within pillar, more than %d deep", maxRenderDepth)
		m.log.Error(err.Error(), "minion", minion.ID) // The renders above hide a function's error, since it may hold a secret.
		return nil, nil, err
	}
	opts := m.Config.Opts.Copy()
	opts.Set("id", minion.ID)
	return WithAsker(ctx, asker), &Env{Master: m, opts: opts, grains: minion.Grains, functions: m.modules}, nil
}

// takeTurn waits for room to compile. A render that asks for another already has it.
func (p *pillars) takeTurn(ctx context.Context) (release func(), err error) {
	if AskerOf(ctx).renders > 0 {
		return func() {}, nil
	}
	select {
	case p.turns <- struct{}{}:
		return func() { <-p.turns }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// CompilePillar returns the pillar that a minion with these facts would get. Nothing is delivered
// or stored. The error is for operators: it may quote the pillar tree.
func (m *Master) CompilePillar(ctx context.Context, minion target.Facts, request fn.PillarRequest) (*data.Map, error) {
	release, err := m.pillars.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	return m.compile(ctx, minion, request)
}

// PillarTop returns the top file as it renders for a minion with these facts.
func (m *Master) PillarTop(ctx context.Context, minion target.Facts, request fn.PillarRequest) (data.Value, error) {
	ctx, env, err := m.renderEnv(ctx, minion)
	if err != nil {
		return nil, err
	}
	return m.compiler.Top(ctx, env, request)
}

// RefreshPillar returns when a minion's usual pillar has been compiled and delivered again.
func (m *Master) RefreshPillar(ctx context.Context, id string) error {
	if AskerOf(ctx).renders > 0 {
		return errInRender
	}
	if minion := m.Roster.Get(id); minion != nil && minion.Relay != nil {
		return m.member.ask(ctx, minion, &wire.Errand{Task: &wire.Errand_RefreshPillar{RefreshPillar: id}})
	}
	return m.pillars.refresh(id).wait(ctx)
}

// UpdatePillarSources fetches the git repositories that pillar comes from.
func (m *Master) UpdatePillarSources(ctx context.Context) error { return m.compiler.Update(ctx) }

// nodegroupsChanged compiles pillar again if it depends on them, so that it agrees with -N.
func (m *Master) nodegroupsChanged() {
	if !m.pillarReadsGroups.Load() {
		return
	}
	for _, minion := range m.Roster.Snapshot().Minions {
		if minion.Session != nil {
			m.pillars.refresh(minion.ID)
		}
	}
}
