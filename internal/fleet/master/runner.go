package master

import (
	"context"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A RunnerJob is one call of a runner, for an operator, a peer or the master itself. Every such
// call is one, so that each has a jid and is accounted for. A runner's calls of others are part of its own.
type RunnerJob struct {
	JID string
	Env *Env

	call  *wire.Call
	args  fn.Args
	asker Asker
}

// BeginRunner gives a call its jid, on behalf of the Asker of ctx. The caller must then Run it, once.
func (m *Master) BeginRunner(ctx context.Context, call *wire.Call) (*RunnerJob, error) {
	args, err := call.Args()
	if err != nil {
		return nil, err
	}
	j := &RunnerJob{JID: m.Jobs.NewJID(), Env: m.RunnerEnv(), call: call, args: args, asker: AskerOf(ctx)}
	j.Env.JID = j.JID
	return j, nil
}

// Run calls the runner. ctx need not be the one that began it.
func (j *RunnerJob) Run(ctx context.Context) (fn.Result, error) {
	return j.Env.Functions().Call(WithAsker(ctx, j.asker), j.Env, j.call.GetFunction(), j.args)
}

// CallRunner begins and runs a call, and returns what a command shows of it.
func (m *Master) CallRunner(ctx context.Context, call *wire.Call) (*wire.RunnerReply, error) {
	j, err := m.BeginRunner(ctx, call)
	if err != nil {
		return nil, err
	}
	result, err := j.Run(ctx)
	if err != nil {
		for _, notice := range j.Env.Notices() { // They may be why it failed.
			err = fmt.Errorf("%w; %s", err, notice)
		}
		return nil, err
	}
	encoded, err := wire.EncodeResult(result, j.Env.Notices())
	return &wire.RunnerReply{Result: encoded, SaveAs: j.Env.SaveAs}, err
}
