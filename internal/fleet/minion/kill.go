package minion

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// termGrace is how long the processes of a job that was asked to end have before they are killed.
const termGrace = 10 * time.Second

// A killedError is why a job's context has ended.
type killedError struct {
	signal syscall.Signal
	by     string
}

func (e *killedError) Error() string {
	return fmt.Sprintf("the job was killed by %s, with %s", e.by, process.SignalName(e.signal))
}

// run returns the result of work. That of a job that was killed says so, and comes when its processes have gone.
func (j *runningJob) run(work func(context.Context) *wire.Result) *wire.Result {
	result := work(j.ctx)
	j.dying.Do(func() { close(j.cleared) }) // From now on it is too late to kill it.
	<-j.cleared
	killed, wasKilled := context.Cause(j.ctx).(*killedError) //nolint:errorlint // It is never wrapped.
	if !wasKilled {
		return result
	}
	report, notices := result.Decode(), result.GetNotices()
	if done, _ := report.Value.(*data.Map); done.Len() > 0 { // Such as the states that had run.
		notices = append(notices, killed.Error())
	} else {
		if text, _ := report.Value.(string); isMoreThan(text, killed) {
			notices = append(notices, text)
		}
		report = failure(killed)
	}
	report.Retcode = 128 + int(killed.signal)
	return wire.NewResult(report, notices)
}

// isMoreThan reports whether a function's error adds to its cause, as when it left a package manager running.
func isMoreThan(text string, cause error) bool {
	return len(text) <= wire.MaxNotice && text != failure(cause).Value && strings.HasSuffix(text, cause.Error())
}

// signal ends the job if the signal would end a process, and otherwise only passes it on.
func (j *runningJob) signal(ctx context.Context, signal syscall.Signal, by string) {
	if !slices.Contains([]syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT}, signal) {
		j.family.Signal(signal)
		return
	}
	first := false
	j.dying.Do(func() { first = true })
	if !first && j.ctx.Err() == nil {
		return // It has just ended by itself.
	}
	j.agent.log.Warn("killing a job", "jid", j.about.GetJid(), "signal", process.SignalName(signal), "user", by)
	j.family.End(signal, func() { j.cancel(&killedError{signal, by}) })
	if first {
		j.agent.jobs.Go(func() {
			defer close(j.cleared)
			grace, cancel := context.WithTimeout(j.life, termGrace)
			defer cancel()
			j.family.Kill(grace)
		})
	}
	if signal == syscall.SIGKILL {
		ctx, cancel := context.WithTimeout(ctx, stopTimeout)
		defer cancel()
		select {
		case <-j.ended:
		case <-ctx.Done():
		}
	}
}
