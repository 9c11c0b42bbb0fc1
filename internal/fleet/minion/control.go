package minion

import (
	"cmp"
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// ownDaemon is the agent as an fn.Daemon.
type ownDaemon struct {
	*Agent
	caller *runningJob // nil for a salt-call that no job has started
}

func (d ownDaemon) Running(context.Context) (all []*data.Map, _ error) {
	for _, j := range d.running.all() {
		if j != d.caller {
			all = append(all, j.describe())
		}
	}
	return all, nil
}

func (d ownDaemon) Signal(ctx context.Context, jid string, signal int) (pid int, _ error) {
	by := "salt-call"
	if d.caller != nil {
		by = cmp.Or(d.caller.about.GetUser(), "the minion")
	}
	for _, j := range d.running.all() {
		if j != d.caller && j.about.GetJid() == jid {
			j.signal(ctx, syscall.Signal(signal), by)
			pid = os.Getpid()
		}
	}
	return pid, nil
}

func (ownDaemon) PID(context.Context) int { return os.Getpid() }

func (d ownDaemon) Leave(ctx context.Context, departure fn.Departure) (deferred bool, _ error) {
	if d.caller != nil && d.caller.putOff(departure) {
		return true, nil
	}
	d.prepareToLeave(ctx, departure.Restart)
	d.expectSignal(d.cfg.RestartWait + signalTimeout) // salt-call may not live to take it back.
	return false, ctx.Err()
}

func (d ownDaemon) Leaving(context.Context) bool {
	return d.caller != nil && d.caller.isLeaving()
}

// controlServer offers the agent to salt-call.
type controlServer struct {
	wire.UnimplementedJobControlServer
	agent *Agent
}

func (s controlServer) seenBy(caller *wire.Caller) ownDaemon {
	for _, j := range s.agent.running.all() {
		if j.family.Gave(caller.GetMark()) {
			return ownDaemon{s.agent, j}
		}
	}
	return ownDaemon{s.agent, nil}
}

func (s controlServer) Running(ctx context.Context, caller *wire.Caller) (*wire.DaemonState, error) {
	state := &wire.DaemonState{Pid: int64(os.Getpid()), Leaving: s.seenBy(caller).Leaving(ctx)}
	for _, j := range s.agent.running.all() {
		packed, err := data.Pack(j.describe())
		if err != nil {
			return nil, err
		}
		state.Jobs = append(state.Jobs, packed)
	}
	return state, nil
}

func (s controlServer) Signal(ctx context.Context, request *wire.SignalRequest) (*wire.DaemonState, error) {
	pid, err := s.seenBy(nil).Signal(ctx, request.GetJid(), int(request.GetSignal()))
	return &wire.DaemonState{Pid: int64(pid)}, err
}

func (s controlServer) Leave(ctx context.Context, request *wire.LeaveRequest) (*wire.DaemonState, error) {
	departure := fn.Departure{Command: request.GetCommand(), NoWait: request.GetNoWait(), Restart: request.GetRestart()}
	deferred, err := s.seenBy(request.GetCaller()).Leave(ctx, departure)
	if err != nil {
		s.agent.stay()
	}
	return &wire.DaemonState{Leaving: deferred}, err
}

func (s controlServer) Stay(context.Context, *wire.Caller) (*wire.DaemonState, error) {
	s.agent.stay()
	return &wire.DaemonState{}, nil
}

// socketDaemon is salt-call's fn.Daemon: the one that listens on this socket, if any does.
type socketDaemon string

func thisCaller() *wire.Caller { return &wire.Caller{Mark: wire.Text(os.Getenv(process.MarkVariable))} }

// ask gives an empty state if no daemon is running.
func (d socketDaemon) ask(call func(wire.JobControlClient) (*wire.DaemonState, error)) (*wire.DaemonState, error) {
	conn, err := link.DialLocal(string(d))
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return &wire.DaemonState{}, nil
	}
	var state *wire.DaemonState
	if err == nil {
		defer conn.Close()
		state, err = call(wire.NewJobControlClient(conn))
	}
	if err != nil {
		return nil, errors.New("cannot ask the running minion: " + describe(err))
	}
	return state, nil
}

func (d socketDaemon) state(ctx context.Context) (*wire.DaemonState, error) {
	return d.ask(func(c wire.JobControlClient) (*wire.DaemonState, error) { return c.Running(ctx, thisCaller()) })
}

func (d socketDaemon) Running(ctx context.Context) (all []*data.Map, err error) {
	state, err := d.state(ctx)
	for _, packed := range state.GetJobs() {
		job, err := data.UnpackMap(packed)
		if err != nil {
			return nil, err
		}
		all = append(all, job)
	}
	return all, err
}

func (d socketDaemon) Signal(ctx context.Context, jid string, signal int) (pid int, err error) {
	state, err := d.ask(func(c wire.JobControlClient) (*wire.DaemonState, error) {
		return c.Signal(ctx, &wire.SignalRequest{Jid: wire.Text(jid), Signal: int32(signal)})
	})
	return int(state.GetPid()), err
}

// PID is also 0 for a daemon that hangs, which is when it most needs a restart.
func (d socketDaemon) PID(ctx context.Context) int {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	state, _ := d.state(ctx)
	return int(state.GetPid())
}

func (d socketDaemon) Leaving(ctx context.Context) bool {
	state, _ := d.state(ctx)
	return state.GetLeaving()
}

func (d socketDaemon) Leave(ctx context.Context, departure fn.Departure) (deferred bool, err error) {
	state, _ := d.ask(func(c wire.JobControlClient) (*wire.DaemonState, error) { // One that cannot be warned is restarted all the same.
		return c.Leave(ctx, &wire.LeaveRequest{Caller: thisCaller(), Command: departure.Command, NoWait: departure.NoWait, Restart: departure.Restart})
	})
	if state.GetLeaving() {
		return true, nil
	}
	if err = runApart(ctx, departure.Command); err != nil && ctx.Err() == nil {
		_, _ = d.ask(func(c wire.JobControlClient) (*wire.DaemonState, error) { return c.Stay(ctx, thisCaller()) }) // Its timer does the same.
	}
	return false, err
}
