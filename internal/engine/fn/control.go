package fn

import (
	"context"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Daemon is the running minion, as its own jobs and salt-call see it.
type Daemon interface {
	// Running describes the jobs under way, oldest first, as saltutil.running does. It leaves out the caller's.
	Running(ctx context.Context) ([]*data.Map, error)
	// Signal sends a signal to a job, and returns the daemon's pid, or 0 if the job is not running.
	Signal(ctx context.Context, jid string, signal int) (pid int, err error)

	// PID returns the daemon's process id, or 0 if it is not running.
	PID(ctx context.Context) int
	// Leave has the daemon stopped or restarted without cutting the caller off. Within a job it
	// only notes the request, and the last one is carried out after the job.
	Leave(ctx context.Context, d Departure) (deferred bool, err error)
	// Leaving reports whether the caller's job has noted such a request.
	Leaving(ctx context.Context) bool
}

// A Departure is a command that ends the daemon.
type Departure struct {
	Command []string
	NoWait  []string // the same, but only queueing the request; nil if the manager cannot
	Restart bool     // it starts another
}

type daemonKey struct{}

// WithDaemon returns a context for the functions that run on a minion.
func WithDaemon(ctx context.Context, d Daemon) context.Context {
	return context.WithValue(ctx, daemonKey{}, d)
}

// DaemonOf returns what WithDaemon was given. On a master there is none.
func DaemonOf(ctx context.Context) (d Daemon, ok bool) {
	d, ok = ctx.Value(daemonKey{}).(Daemon)
	return d, ok
}
