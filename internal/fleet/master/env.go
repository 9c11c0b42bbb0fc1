package master

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/access"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// An Asker is on whose behalf the master is working. It travels in the context, since it must
// hold through every function that a runner or a template calls.
type Asker struct {
	User    string
	Timeout time.Duration // for minions to answer; zero for the master's default

	// Limited holds the rules of a user who has not every right. All that is done for them is held to those.
	Limited *access.User
	within  string // the runner.NAME or wheel.NAME that is running; empty outside one

	// Minion is the one that asked, or whose pillar is being compiled. Its ID is empty for an operator.
	Minion target.Facts

	supplied bool // the minion chose the arguments, so its targets may hold no pillar pattern
	renders  int  // how many renders of pillar are waiting for this

	calls int              // how many calls of runners are waiting for this
	onJob func(jid string) // if set, it is told of each job before that starts
}

type askerKey struct{}

// WithAsker returns a context for work on someone's behalf.
func WithAsker(ctx context.Context, asker Asker) context.Context {
	return context.WithValue(ctx, askerKey{}, asker)
}

// AskerOf returns on whose behalf the work of ctx is done.
func AskerOf(ctx context.Context) Asker {
	asker, _ := ctx.Value(askerKey{}).(Asker)
	return asker
}

// An Env is the fn.Env of a function that runs on the master: a runner, or one that pillar calls.
type Env struct {
	Master *Master
	JID    string     // of the runner's call; empty in a render
	Next   *wire.Call // what the caller of a runner is asked to call for the next page
	SaveAs string     // the file that the caller of a runner is asked to write the value to

	opts, grains *data.Map
	functions    func() *fn.Registry
	caller       *Env // set if the master stands in for a minion; it gets the notices
	withPillar   bool // and has a pillar of its own

	mu      sync.Mutex
	notices []string
}

// RunnerEnv returns the Env for one call of a runner.
func (m *Master) RunnerEnv() *Env {
	return &Env{Master: m, opts: m.Config.Opts, grains: &data.Map{}, functions: m.runners}
}

// ModuleEnv returns an Env in which execution functions run on the master itself.
func (m *Master) ModuleEnv() *Env {
	return &Env{Master: m, opts: m.Config.Opts, grains: &data.Map{}, functions: m.modules}
}

var (
	errOnMaster = errors.New("this can be done only on a minion")
	errInRender = errors.New("this cannot be done while pillar is being compiled")
)

// Opts implements fn.Env.
func (e *Env) Opts() *data.Map { return e.opts }

// Grains implements fn.Env.
func (e *Env) Grains() *data.Map { return e.grains }

// Pillar implements fn.Env. The compiler gives templates their own.
func (*Env) Pillar(context.Context) (*data.Map, error) { return &data.Map{}, nil }

// Functions implements fn.Env.
func (e *Env) Functions() *fn.Registry { return e.functions() }

// Extensions implements fn.Env.
func (e *Env) Extensions() fn.Extensions { return e.Master.extensions }

// Files implements fn.Env.
func (e *Env) Files() files.Source { return e.Master.Files }

// Fleet implements fn.Env.
func (e *Env) Fleet() fn.Fleet { return ownFleet{e} }

// EditGrains implements fn.Env.
func (*Env) EditGrains(context.Context, func() (fn.GrainsEdit, error)) error { return errOnMaster }

// RefreshGrains implements fn.Env. A master has no grains, so only its extensions are loaded again.
func (e *Env) RefreshGrains(context.Context) error {
	e.Master.reloadExtensions()
	return nil
}

// Notify implements fn.Env.
func (e *Env) Notify(notice string) {
	if e.caller != nil {
		e.caller.Notify(notice)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Contains(e.notices, notice) {
		e.notices = append(e.notices, notice)
	}
}

// Notices returns what Notify was given.
func (e *Env) Notices() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.notices
}

// ownFleet is fn.Fleet for a function that is already on the master.
type ownFleet struct{ *Env }

func (f ownFleet) Nodegroups(ctx context.Context) (*data.Map, error) {
	if AskerOf(ctx).renders > 0 {
		f.Master.pillarReadsGroups.Store(true)
	}
	return f.Master.Nodegroups(), nil
}

func (f ownFleet) StateOptions(context.Context) (*data.Map, error) {
	return f.Master.Config.StateOptions(), nil
}

func (f ownFleet) MineGet(ctx context.Context, query fn.MineQuery) (fn.MineAnswer, error) {
	answer, err := f.Master.mineGet(ctx, query.Target, query.Names)
	if err != nil {
		return fn.MineAnswer{}, err
	}
	return answer.Decode()
}

func (f ownFleet) Runner(ctx context.Context, function string, args fn.Args, timeout time.Duration) (fn.Result, []string, error) {
	asker, env := AskerOf(ctx), f.Master.RunnerEnv()
	asker.Timeout = timeout
	_, result, err := env.CallWithin(WithAsker(ctx, asker), Runner, function, args)
	return result, env.Notices(), err
}

func (f ownFleet) Publish(ctx context.Context, call fn.PeerCall) (fn.PeerAnswer, error) {
	encoded, err := wire.NewPeerCall(call)
	if err != nil {
		return fn.PeerAnswer{}, err
	}
	answer, err := f.Master.publish(ctx, encoded)
	return answer.Decode(), err
}

func (ownFleet) RefreshPillar(context.Context) error             { return errOnMaster }
func (ownFleet) MineChange(context.Context, fn.MineChange) error { return errOnMaster }
