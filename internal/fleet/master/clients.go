package master

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A Client is Salt's word for a family of functions that run on the master.
type Client string

// The clients.
const (
	Runner Client = "runner"
	Wheel  Client = "wheel"
)

const (
	// maxCallDepth stops an orchestration that starts itself.
	maxCallDepth = 16

	// maxBackground bounds the calls that no one waits for. Further ones are refused.
	maxBackground = 1000
)

func (m *Master) clientEnv(client Client) *Env {
	env := m.RunnerEnv()
	if client == Wheel {
		env.functions = func() *fn.Registry { return m.parts.Wheel }
	}
	return env
}

// Find returns a runner or a wheel function.
func (m *Master) Find(ctx context.Context, client Client, name string) (*fn.Function, error) {
	env := m.clientEnv(client)
	return env.Functions().Lookup(ctx, env, name)
}

// List returns the names of the runners, or of the wheel functions.
func (m *Master) List(ctx context.Context, client Client) []string {
	env := m.clientEnv(client)
	return env.Functions().List(ctx, env)
}

// CallWithin calls a runner or a wheel function for whatever runs in e, which gets its notices.
// Within a job, such as an orchestration, it is a job too. Within a render it is not, and has no jid.
func (e *Env) CallWithin(ctx context.Context, client Client, name string, args fn.Args) (jid string, _ fn.Result, _ error) {
	m, asker := e.Master, AskerOf(ctx)
	if asker.calls++; asker.calls > maxCallDepth {
		return "", fn.Result{}, fmt.Errorf("runners are nested more than %d deep; does an orchestration start itself?", maxCallDepth)
	}
	ctx = WithAsker(ctx, asker)
	if e.JID == "" {
		asker, err := m.authorizeCall(asker, client, name, args)
		if err != nil {
			return "", fn.Result{}, err
		}
		env := m.clientEnv(client)
		env.caller = e
		result, err := env.Functions().Call(WithAsker(ctx, asker), env, name, args)
		return "", result, err
	}
	call, err := wire.NewCall(name, args)
	if err != nil {
		return "", fn.Result{}, err
	}
	if jid = m.Jobs.NewJID(); asker.onJob != nil {
		asker.onJob(jid)
	}
	j, err := m.begin(ctx, client, jid, call, client == Wheel || m.keeps(client, name))
	if err != nil {
		return "", fn.Result{}, err
	}
	j.Env.caller = e
	result, err := j.Run(ctx)
	return jid, result, err
}

// background owns the calls that no one waits for.
type background struct {
	mu      sync.Mutex
	count   int
	stopped bool
	running sync.WaitGroup
}

func (b *background) enter() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped {
		return errors.New("the master is stopping")
	} else if b.count == maxBackground {
		return fmt.Errorf("the call was not started, because %d others are running in the background", maxBackground)
	}
	b.count++
	b.running.Add(1)
	return nil
}

func (b *background) leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.count--
	b.running.Done()
}

// stop waits for the calls, which end with the master's life.
func (b *background) stop() {
	b.mu.Lock()
	b.stopped = true
	b.mu.Unlock()
	b.running.Wait()
}

// StartCall records a call of a runner or a wheel function, and returns its jid while it runs.
func (m *Master) StartCall(ctx context.Context, client Client, call *wire.Call) (jid string, err error) {
	args, err := call.Args()
	if err == nil { // First, so that a refusal does not tell which functions there are.
		_, err = m.authorizeCall(AskerOf(ctx), client, call.GetFunction(), args)
	}
	if err == nil {
		_, err = m.Find(ctx, client, call.GetFunction())
	}
	if err == nil {
		err = m.background.enter()
	}
	if err != nil {
		return "", err
	}
	j, err := m.begin(ctx, client, m.Jobs.NewJID(), call, true)
	if err != nil {
		m.background.leave()
		return "", err
	}
	go func() {
		defer m.background.leave()
		_, _ = j.Run(m.life) // Its job has the result.
	}()
	return j.JID, nil
}
