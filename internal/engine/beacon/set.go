package beacon

import (
	"context"
	"log/slog"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Host is what beacons need of their minion.
type Host struct {
	ID  string
	Env func() fn.Env
	Log *slog.Logger
	Go  func(func()) // starts a goroutine that the minion will wait for

	Send         func(beacon string, event fn.Event) // must not block
	StateRunning func(context.Context, fn.Env) bool
}

// A Set runs a minion's beacons, each on a goroutine of its own.
type Set struct {
	host Host
	life context.Context

	mu    sync.Mutex
	posts map[string]*post
}

// A post is one beacon at work, or one that cannot be.
type post struct {
	*Beacon
	Host
	name, where string
	definition  string // to tell whether it has changed
	stop        context.CancelFunc

	mu      sync.Mutex
	problem string
}

// NewSet returns an empty Set, whose beacons end with ctx.
func NewSet(ctx context.Context, host Host) *Set { return &Set{host: host, life: ctx} }

// Read parses d. It returns no Beacon for the switch of them all.
func Read(d config.Definition) (*Beacon, error) {
	if isItem, err := d.Check(); !isItem {
		return nil, err
	}
	return Parse(d.Name, d.Value)
}

// Update makes all the beacons. One that is unchanged goes on undisturbed.
func (s *Set) Update(all []config.Definition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier, on := s.posts, config.SwitchedOn(all)
	s.posts = make(map[string]*post, len(all))
	for _, d := range all {
		definition := data.Repr(data.Tuple{d.Value, d.Problem, on})
		if p := earlier[d.Name]; p != nil && p.definition == definition {
			p.moveTo(d.Where)
			s.posts[d.Name] = p
			delete(earlier, d.Name)
			continue
		}
		ctx, stop := context.WithCancel(s.life)
		b, err := Read(d)
		p := &post{Beacon: b, Host: s.host, name: d.Name, where: d.Where, definition: definition, stop: stop}
		s.posts[d.Name] = p
		if p.fault(ctx, err); err == nil && b != nil && b.Enabled && on && ctx.Err() == nil {
			s.host.Go(func() { b.watch(ctx, p) })
		}
	}
	for _, p := range earlier {
		p.stop()
	}
}

// Problem returns what is wrong with a beacon's definition or its latest look, or "".
func (s *Set) Problem(name string) string {
	s.mu.Lock()
	p := s.posts[name]
	s.mu.Unlock()
	if p == nil {
		return ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.problem == "" {
		return ""
	}
	return p.where + ": " + p.problem
}

func (p *post) moveTo(where string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.where = where
}

// fault notes err, which may be nil, and logs it unless it is the same as the last.
func (p *post) fault(ctx context.Context, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.problem = ""
	} else if ctx.Err() == nil && err.Error() != p.problem {
		p.problem = err.Error()
		p.Log.Error("a beacon is broken", "beacon", p.name, "error", p.where+": "+p.problem)
	}
}

func (p *post) paused(ctx context.Context) bool {
	return p.pausesInStates && p.StateRunning(ctx, p.Env())
}

func (p *post) report(ctx context.Context, seen []sighting) {
	if ctx.Err() != nil {
		return
	}
	for _, s := range seen {
		s.data.Set("id", p.ID)
		p.Send(p.name, fn.Event{Tag: "salt/beacon/" + p.ID + "/" + p.name + "/" + s.tag, Data: s.data})
	}
}
