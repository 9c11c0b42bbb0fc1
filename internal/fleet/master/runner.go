package master

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A RunnerJob is one call of a runner, for an operator, a peer or the master itself. Every such
// call is one, so that each has a jid and is accounted for. A runner's calls of others are part of its own.
type RunnerJob struct {
	JID string
	Env *Env

	client Client
	call   *wire.Call
	args   fn.Args
	asker  Asker
	finish func(*wire.Result) error // nil unless it is kept as a job
	ended  func(fn.Result)          // fires the last event of one that is not
}

// BeginRunner records a call as a job, on behalf of the Asker of ctx. The caller must then Run it, once.
func (m *Master) BeginRunner(ctx context.Context, call *wire.Call) (*RunnerJob, error) {
	return m.begin(ctx, Runner, m.Jobs.NewJID(), call, true)
}

// beginWaited is BeginRunner for a caller who waits for the result. A call that only reads is then no
// job, so it waits for no disk, needs no quorum, and is not in the way in listings.
func (m *Master) beginWaited(ctx context.Context, client Client, call *wire.Call) (*RunnerJob, error) {
	return m.begin(ctx, client, m.Jobs.NewJID(), call, m.keeps(client, call.GetFunction()))
}

// wheelReaders change nothing, and front ends call them for every page.
var wheelReaders = []string{"key.list", "key.list_all", "key.name_match", "key.finger", "key.finger_master", "key.print", "minions.connected", "config.values"}

func (m *Master) keeps(client Client, function string) bool {
	if client == Wheel {
		return !slices.Contains(wheelReaders, function)
	}
	return m.parts.OnlyReads == nil || !m.parts.OnlyReads(function)
}

func (m *Master) begin(ctx context.Context, client Client, jid string, call *wire.Call, keep bool) (*RunnerJob, error) {
	args, err := call.Args()
	if err != nil {
		return nil, err
	}
	asker, err := m.authorizeCall(AskerOf(ctx), client, call.GetFunction(), args)
	if err != nil {
		return nil, err
	}
	j := &RunnerJob{JID: jid, Env: m.clientEnv(client), client: client, call: call, args: args, asker: asker}
	j.Env.JID = j.JID
	if keep {
		if j.finish, err = m.Jobs.RecordUnsent(j.record()); err != nil {
			return nil, fmt.Errorf("the runner was not called, because that could not be recorded: %w", err)
		}
	} else {
		j.ended = m.Events.Call(j.record().GetCalls()[0], j.JID, j.asker.User)
	}
	return j, nil
}

// record describes the call as Salt does: as a job of runner.NAME or wheel.NAME, for the master's id.
func (j *RunnerJob) record() *wire.JobRecord {
	id := wire.Text(j.Env.Master.Name())
	call := &wire.Call{Function: string(j.client) + "." + j.call.GetFunction(), Positional: j.call.GetPositional(), Keyword: j.call.GetKeyword()}
	return &wire.JobRecord{
		Jid: j.JID, Runner: true, User: j.asker.User, Calls: []*wire.Call{call},
		Target: &wire.Target{Type: "list", Expr: id}, Minions: []string{id}, KeyTags: []uint64{0},
	}
}

// Run calls the runner. ctx need not be the one that began it.
func (j *RunnerJob) Run(ctx context.Context) (fn.Result, error) {
	ctx = fn.WithJob(WithAsker(ctx, j.asker), fn.Job{JID: j.JID, Function: j.call.GetFunction()})
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	j.Env.Master.runnerCancels.Store(j.JID, cancel)
	defer j.Env.Master.runnerCancels.Delete(j.JID)
	result, err := j.Env.Functions().Call(ctx, j.Env, j.call.GetFunction(), j.args)
	j.conclude(result, err)
	return result, err
}

// CancelRunner tells a runner that is under way on this master to stop, and reports whether there is one.
func (m *Master) CancelRunner(jid, user string) bool {
	cancel, found := m.runnerCancels.Load(jid)
	if found {
		cancel.(context.CancelCauseFunc)(errors.New("cancelled by " + user))
	}
	return found
}

// conclude stores the result of a call that is a job, and enters any other in the audit record.
func (j *RunnerJob) conclude(result fn.Result, err error) {
	if err != nil {
		result = fn.Result{Value: "ERROR: " + err.Error(), Retcode: 1}
	}
	if j.finish == nil {
		j.ended(result)
		verdict := audit.Verdict(&wire.Outcome{Kind: wire.Outcome_RETURNED, Result: &wire.Result{Retcode: int32(result.Retcode)}})
		j.Env.Master.Audit.Add(&wire.AuditEntry{Kind: audit.Query, User: j.asker.User, Jid: j.JID, Calls: j.record().GetCalls(), Detail: verdict})
	} else if err := j.finish(wire.NewResult(result, j.Env.Notices())); err != nil {
		j.Env.Notify("this result is not stored: " + err.Error())
	}
}

// Call begins and runs a call, and returns what a command shows of it.
func (m *Master) Call(ctx context.Context, client Client, call *wire.Call) (*wire.RunnerReply, error) {
	j, err := m.beginWaited(ctx, client, call)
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
	return &wire.RunnerReply{Jid: j.JID, Result: encoded, SaveAs: j.Env.SaveAs, Next: j.Env.Next}, err
}
