package statemod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A queue is the folder in which the runs of the daemon and of salt-call take turns. Each holds
// a lock on a numbered file that describes it, so a run that is killed leaves nothing that counts.
type queue string

// queueOf keeps out of cachedir, which people delete at any time, unless a user has no state_dir to write to.
func queueOf(env fn.Env) queue {
	opts := env.Opts()
	dir := filepath.Join(data.Str(opts.Value("state_dir")), data.Str(opts.Value("__role")))
	if !hostos.IsRoot() && statedir.Private(dir) != nil {
		dir = data.Str(opts.Value("cachedir"))
	}
	return queue(filepath.Join(dir, "state_runs"))
}

type ticket struct {
	number int
	about  string
}

// look returns the live runs in their order, and clears away the others. The caller must release the queue.
func (q queue) look() (live []ticket, release func(), err error) {
	if release, err = statedir.Lock(string(q)); err != nil {
		return nil, nil, err
	}
	entries, err := os.ReadDir(string(q))
	if err != nil {
		release()
		return nil, nil, err
	}
	for _, entry := range entries {
		f, err := os.Open(filepath.Join(string(q), entry.Name()))
		if err != nil {
			continue // It has just ended.
		}
		if hostos.TryLock(f) == nil {
			_, _ = f.Close(), os.Remove(f.Name()) // Windows removes no file that is open.
			continue
		}
		number, _ := strconv.Atoi(entry.Name())
		about, _ := io.ReadAll(f)
		live = append(live, ticket{number, string(about)})
		_ = f.Close()
	}
	slices.SortFunc(live, func(a, b ticket) int { return cmp.Compare(a.number, b.number) })
	return live, release, nil
}

func abouts(live []ticket) (all []string) {
	for _, t := range live {
		all = append(all, t.about)
	}
	return all
}

// join takes the next number, unless more than most are ahead.
func (q queue) join(about string, most int) (number, ahead int, leave func(), err error) {
	live, release, err := q.look()
	if err != nil {
		return 0, 0, nil, err
	}
	defer release()
	if len(live) > most {
		return 0, 0, nil, sls.Faults(abouts(live))
	} else if len(live) > 0 {
		number = live[len(live)-1].number + 1
	}
	f, err := os.OpenFile(filepath.Join(string(q), strconv.Itoa(number)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, 0, nil, err
	}
	leave = func() { _, _ = os.Remove(f.Name()), f.Close() }
	_, _ = f.WriteString(about) // On a full disk, the run that frees it must still start.
	if err := hostos.Lock(f); err != nil {
		leave()
		return 0, 0, nil, err
	}
	return number, len(live), leave, nil
}

func (q queue) await(ctx context.Context, number int) error {
	for {
		live, release, err := q.look()
		if err != nil {
			return err
		}
		if release(); len(live) == 0 || live[0].number >= number {
			return nil
		}
		select {
		case <-time.After(25 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("stopped while waiting for another state run: %w", context.Cause(ctx))
		}
	}
}

// turnKey marks the context of a run, in which states may start runs of their own.
type turnKey struct{}

func takeTurn(ctx context.Context, env fn.Env, a scopeArgs) (_ context.Context, leave func(), err error) {
	if ctx.Value(turnKey{}) != nil {
		return ctx, func() {}, nil
	}
	const unlimited = 1 << 30
	most := 0
	if a.Queue == nil {
		a.Queue = env.Opts().Value("state_queue")
	}
	switch limit, isNumber := a.Queue.(int); {
	case a.Queue == true || (isNumber && limit <= 0):
		most = unlimited
	case isNumber:
		most = limit - 1
	case a.Queue != nil && a.Queue != false:
		return nil, nil, errors.New("queue: want True, False or a number")
	}
	waits := most > 0
	if a.Concurrent {
		most = unlimited
	}

	job := fn.JobOf(ctx)
	about := fmt.Sprintf(`The function "%s" is running as PID %d and was started at %s with jid %s`,
		job.Function, os.Getpid(), time.Now().Format("2006, Jan 02 15:04:05.000000"), cmp.Or(job.JID, "req"))
	q := queueOf(env)
	number, ahead, leave, err := q.join(about, most)
	if err == nil && waits && ahead > 0 {
		if err = q.await(ctx, number); err != nil {
			leave()
		}
	}
	return context.WithValue(ctx, turnKey{}, true), leave, err
}

type runningArgs struct {
	Concurrent bool `arg:"concurrent" doc:"return nothing, as if there were no runs"`
}

func running(_ context.Context, env fn.Env, a runningArgs) (data.Value, error) {
	if a.Concurrent {
		return &data.List{}, nil
	}
	live, release, err := queueOf(env).look()
	if err != nil {
		return nil, err
	}
	release()
	return data.ListOf(abouts(live)...), nil
}
