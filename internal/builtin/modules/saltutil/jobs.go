package saltutil

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

func registerJobs(r *fn.Registry) {
	fn.Add(r, "saltutil.running", "List the jobs that the minion is running.", onDaemon(running))
	fn.Add(r, "saltutil.is_running", "List the running jobs of a function.", onDaemon(isRunning))
	fn.Add(r, "saltutil.find_job", "Describe a job, if it is running.", onDaemon(findJob))
	fn.Add(r, "saltutil.signal_job", "Send a signal to all the processes of a job.", onDaemon(signalJob))
	fn.Add(r, "saltutil.term_job", "End a job, and give its processes ten seconds after SIGTERM.", onDaemon(signalOne(syscall.SIGTERM)))
	fn.Add(r, "saltutil.kill_job", "End a job and all its processes at once.", onDaemon(signalOne(syscall.SIGKILL)))
	fn.Add(r, "saltutil.term_all_jobs", "End every other job, as term_job does.", onDaemon(signalAll(syscall.SIGTERM)))
	fn.Add(r, "saltutil.kill_all_jobs", "End every other job, as kill_job does.", onDaemon(signalAll(syscall.SIGKILL)))
}

type jobFunction[A any] func(context.Context, fn.Daemon, A) (data.Value, error)

func onDaemon[A any](run jobFunction[A]) func(context.Context, fn.Env, A) (data.Value, error) {
	return func(ctx context.Context, _ fn.Env, a A) (data.Value, error) {
		daemon, ok := fn.DaemonOf(ctx)
		if !ok {
			return nil, errors.New("a minion's jobs can be reached only from its jobs, and from salt-call")
		}
		return run(ctx, daemon, a)
	}
}

func running(ctx context.Context, d fn.Daemon, _ struct{}) (data.Value, error) {
	jobs, err := d.Running(ctx)
	return data.ListOf(jobs...), err
}

type functionArg struct {
	Fun string `arg:"fun,required" doc:"a function's name, or a glob such as state.*"`
}

func isRunning(ctx context.Context, d fn.Daemon, a functionArg) (data.Value, error) {
	jobs, err := d.Running(ctx)
	found := &data.List{}
	for _, job := range jobs {
		functions, several := data.Items(job.Value("fun"))
		if !several {
			functions = []data.Value{job.Value("fun")}
		}
		if slices.ContainsFunc(functions, func(name data.Value) bool { return glob.Match(a.Fun, data.Str(name)) }) {
			found.Items = append(found.Items, job)
		}
	}
	return found, err
}

type jidArg struct {
	JID string `arg:"jid,required" doc:"the job's id"`
}

func findJob(ctx context.Context, d fn.Daemon, a jidArg) (data.Value, error) {
	jobs, err := d.Running(ctx)
	for _, job := range jobs {
		if job.Value("jid") == a.JID {
			return job, nil
		}
	}
	return &data.Map{}, err
}

type signalArgs struct {
	jidArg
	Sig string `arg:"sig,required" doc:"a number, or a name such as TERM"`
}

func signalJob(ctx context.Context, d fn.Daemon, a signalArgs) (data.Value, error) {
	signal, err := process.ParseSignal(a.Sig)
	if err != nil {
		return nil, fmt.Errorf("sig: %w", err)
	}
	return signalOne(signal)(ctx, d, a.jidArg)
}

// signalOne returns an empty text for a job that is not running, as Salt does.
func signalOne(signal syscall.Signal) jobFunction[jidArg] {
	return func(ctx context.Context, d fn.Daemon, a jidArg) (data.Value, error) {
		pid, err := d.Signal(ctx, a.JID, int(signal))
		if pid == 0 {
			return "", err
		}
		return fmt.Sprintf("Signal %d sent to job %s at pid %d", int(signal), a.JID, pid), err
	}
}

func signalAll(signal syscall.Signal) jobFunction[struct{}] {
	return func(ctx context.Context, d fn.Daemon, _ struct{}) (data.Value, error) {
		jobs, err := d.Running(ctx)
		sent := &data.List{}
		for _, job := range slices.Backward(jobs) { // A queued state run must not get its turn.
			said, failure := signalOne(signal)(ctx, d, jidArg{data.Str(job.Value("jid"))})
			sent.Items, err = slices.Insert(sent.Items, 0, said), errors.Join(err, failure)
		}
		return sent, err
	}
}
