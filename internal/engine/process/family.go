package process

import (
	"context"
	"crypto/rand"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// MarkVariable is in the environment of each command of a Family, and so of those that it starts.
const MarkVariable = "BRINE_COMMAND"

const (
	// maxFreezes bounds the chase after processes that fork as fast as they are found.
	maxFreezes = 100
	// maxEnded bounds the ended commands whose leftovers are looked for.
	maxEnded  = 10_000
	gonePoll  = 20 * time.Millisecond
	killLimit = 2 * time.Second // a process in the kernel's hands may take longer to go
)

// A Family is the processes of one job: each command under way with all that it has started, and
// what ended commands left in their own sessions. A daemon that an ended command started is not
// among them, nor is a program of Start or RunDetached. The zero Family is ready to use.
type Family struct {
	Job string // its jid, which its commands can tell; set it before the first starts

	mu      sync.Mutex
	name    string
	count   int
	running map[*member]bool
	dying   []*member // those that have ended since End
	ended   []*member
	known   map[identity]bool // all that were ever found, which may since have lost their parents
	sparing bool              // they have been asked to end, and are given time to
	doomed  bool
}

// A member is one command.
type member struct {
	pid   int
	mark  string
	pipes []os.FileInfo // that carry its output
}

// An identity tells a process from a later one with the same id.
type identity struct {
	pid     int
	started uint64
}

type familyKey struct{}

// WithFamily returns a context whose commands belong to f, or with nil to no family.
func WithFamily(ctx context.Context, f *Family) context.Context {
	return context.WithValue(ctx, familyKey{}, f)
}

func familyOf(ctx context.Context) *Family {
	f, _ := ctx.Value(familyKey{}).(*Family)
	return f
}

// start calls begin, which starts cmd, so that no signal to the family can miss it.
func (f *Family) start(cmd *exec.Cmd, marked bool, pipes []*os.File, begin func() error) (ended func(), err error) {
	if f == nil {
		return func() {}, begin()
	}
	m := &member{}
	for _, pipe := range pipes {
		if info, err := pipe.Stat(); err == nil {
			m.pipes = append(m.pipes, info)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.doomed {
		return nil, context.Canceled
	}
	if marked {
		m.mark = f.mark(cmd)
	}
	if err := begin(); err != nil {
		return nil, err
	}
	m.pid = cmd.Process.Pid
	return f.add(m), nil
}

// mark gives cmd a value of MarkVariable that no other command has. f.mu is held.
func (f *Family) mark(cmd *exec.Cmd) string {
	if f.count++; f.name == "" {
		f.name = f.Job + "-" + rand.Text()
	}
	mark := f.name + "." + strconv.Itoa(f.count)
	cmd.Env = append(cmd.Environ(), MarkVariable+"="+mark)
	return mark
}

// vouchFor lets a command that is no member, and so is never signalled, show which job waits for it.
func (f *Family) vouchFor(cmd *exec.Cmd) {
	if f != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.mark(cmd)
	}
}

func (f *Family) add(m *member) (ended func()) {
	if f.running == nil {
		f.running = map[*member]bool{}
	}
	f.running[m] = true
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if delete(f.running, m); f.doomed { // What it started as it died is still to be found, but its id may be used again.
			f.dying = append(f.dying, &member{pid: -1, mark: m.mark, pipes: m.pipes})
		}
		if m.mark != "" && len(f.ended) < maxEnded {
			f.ended = append(f.ended, &member{pid: m.pid, mark: m.mark})
		}
	}
}

// Lend counts a worker as one of the family of ctx, until the result is called.
func (w *Worker) Lend(ctx context.Context) (back func()) {
	f := familyOf(ctx)
	if f == nil {
		return func() {}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.add(&member{pid: w.pid})
}

func (f *Family) state() (doomed, sparing bool) {
	if f == nil {
		return false, false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.doomed, f.sparing
}

// JobAbove returns the jid of the job among whose commands this process is, or "".
func JobAbove() string {
	jid, _, _ := strings.Cut(os.Getenv(MarkVariable), "-")
	return jid
}

// Gave reports whether a value of MarkVariable is that of one of the family's commands.
func (f *Family) Gave(mark string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.name != "" && strings.HasPrefix(mark, f.name+".")
}

// Leaders returns the process ids of the commands under way.
func (f *Family) Leaders() (pids []int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for m := range f.running {
		pids = append(pids, m.pid)
	}
	slices.Sort(pids)
	return pids
}

// find returns the processes that are alive.
func (f *Family) find() map[identity]bool {
	if len(f.running)+len(f.dying)+len(f.ended)+len(f.known) == 0 {
		return nil
	}
	if f.known == nil {
		f.known = map[identity]bool{}
	}
	found := findProcesses(slices.AppendSeq(slices.Clone(f.dying), maps.Keys(f.running)), f.ended, f.known)
	maps.Copy(f.known, found)
	return found
}

// Signal sends a signal to every process.
func (f *Family) Signal(signal syscall.Signal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	signalAll(f.find(), signal)
}

// End sends every process a signal that is to end it, after which the family starts no more.
// It calls cancel first, when the processes are known: for SIGKILL, a child would otherwise lose
// its parent before it was found, and for another signal the commands are spared until Kill.
// Windows cannot ask a process to end, so there any signal is SIGKILL.
func (f *Family) End(signal syscall.Signal, cancel func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.doomed, f.sparing = true, signal != syscall.SIGKILL && !hostos.Windows
	all := f.find()
	for tries := 0; !f.sparing && len(all) > 0 && tries < maxFreezes; tries++ {
		signalAll(all, freeze) // So that none forks between the look and the kill.
		before := all
		if all = f.find(); maps.Equal(all, before) {
			break
		}
	}
	cancel()
	signalAll(all, signal)
	signalAll(all, thaw)
}

// Kill gives the processes until ctx ends to go by themselves, and then kills them and waits for that.
func (f *Family) Kill(ctx context.Context) {
	f.awaitGone(ctx)
	f.End(syscall.SIGKILL, func() {})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), killLimit)
	defer cancel()
	f.awaitGone(ctx)
}

func (f *Family) awaitGone(ctx context.Context) {
	for pause := gonePoll; ctx.Err() == nil; pause = min(2*pause, 10*gonePoll) {
		f.mu.Lock()
		left := len(f.find())
		f.mu.Unlock()
		if left == 0 {
			return
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}
