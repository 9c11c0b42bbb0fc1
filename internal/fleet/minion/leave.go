package minion

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	// goodbyeTimeout is how long a master has to read the last that a stopping minion sent.
	goodbyeTimeout = 2 * time.Second
	// signalTimeout is how long after a service manager has taken the request the minion expects its signal.
	signalTimeout = 10 * time.Second
)

// An exit is how far the minion has got with stopping.
type exit struct {
	turn sync.Mutex // held while a job's departure is carried out

	mu         sync.Mutex
	restarting bool // as announced
	drained    bool // running jobs have had their time
	signalled  bool
	giveUp     *time.Timer
}

func (a *Agent) sessions() (all []*session) {
	a.routes.mu.Lock()
	defer a.routes.mu.Unlock()
	for _, m := range a.routes.masters {
		if s := m.session.Load(); s != nil {
			all = append(all, s)
		}
	}
	return all
}

// closeDoor takes no more jobs, and with restart tells the masters that the minion will be back.
func (a *Agent) closeDoor(restart bool) {
	l := &a.leaving
	l.mu.Lock()
	if l.giveUp != nil {
		l.giveUp.Stop()
	}
	l.restarting = l.restarting || restart
	a.running.setClosed(true)
	var addresses []string
	for _, s := range a.sessions() {
		if l.restarting {
			addresses = append(addresses, s.via.dialer.Address)
		}
	}
	_ = os.WriteFile(farewellPath(a.cfg), []byte(strings.Join(addresses, "\n")), 0o600) // It is only a help to the next minion.
	l.mu.Unlock()
	if restart {
		a.announce()
	}
}

// announce does not wait for a master that hangs.
func (a *Agent) announce() {
	var told sync.WaitGroup
	for _, s := range a.sessions() {
		told.Go(s.announce)
	}
	done := make(chan struct{})
	a.jobs.Go(func() {
		told.Wait()
		close(done)
	})
	select {
	case <-done:
	case <-time.After(goodbyeTimeout):
	}
}

// announce tells the master whether a restart is under way.
func (s *session) announce() {
	s.sending.Lock()
	defer s.sending.Unlock()
	notice := &wire.Restarting{}
	if s.agent.isRestarting() {
		notice.WithinMs = max(1, s.agent.cfg.RestartWait.Milliseconds())
	}
	s.sendLocked(&wire.FromMinion{Message: &wire.FromMinion_Restarting{Restarting: notice}})
}

func (a *Agent) isRestarting() bool {
	a.leaving.mu.Lock()
	defer a.leaving.mu.Unlock()
	return a.leaving.restarting
}

func (a *Agent) isSignalled() bool {
	a.leaving.mu.Lock()
	defer a.leaving.mu.Unlock()
	return a.leaving.signalled
}

// drain waits for the jobs that are running.
func (a *Agent) drain(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, j := range a.running.all() {
		select {
		case <-j.ended:
		case <-ctx.Done():
			a.log.Warn("a job has not ended, and will be cut short", "jid", j.about.GetJid())
		}
	}
}

// prepareToLeave waits before the service manager is asked, so its stop timeout and its way of killing do not matter.
func (a *Agent) prepareToLeave(ctx context.Context, restart bool) {
	a.closeDoor(restart)
	a.drain(ctx, a.cfg.RestartGrace)
	a.leaving.mu.Lock()
	defer a.leaving.mu.Unlock()
	a.leaving.drained = true
}

// expectSignal goes back to work if none has come in time.
func (a *Agent) expectSignal(within time.Duration) {
	a.leaving.mu.Lock()
	defer a.leaving.mu.Unlock()
	a.leaving.giveUp = time.AfterFunc(within, func() { a.stay() })
}

// stay goes back to taking jobs, and reports false if it is too late for that.
func (a *Agent) stay() bool {
	l := &a.leaving
	l.mu.Lock()
	if l.signalled {
		l.mu.Unlock()
		return false
	}
	l.restarting, l.drained = false, false
	reopened := a.running.setClosed(false)
	_ = os.Remove(farewellPath(a.cfg)) // It may never have been written.
	if l.mu.Unlock(); reopened {
		a.announce()
	}
	return true
}

var errNotStopped = errors.New("its service did not stop this process")

// depart has the service manager end this process. It returns why that failed, or nil when ctx ends.
func (a *Agent) depart(ctx context.Context, d fn.Departure) error {
	a.leaving.turn.Lock()
	defer a.leaving.turn.Unlock()
	a.prepareToLeave(ctx, d.Restart)
	a.log.Info("asking the service manager to end this process", "restart", d.Restart)
	if d.NoWait != nil { // The manager may kill all of the service's processes, its own client among them.
		d.Command = d.NoWait
	}
	limited, cancel := context.WithTimeout(ctx, a.cfg.RestartWait+signalTimeout)
	defer cancel()
	err := runApart(limited, d.Command)
	if err == nil {
		sleep(limited, time.After(signalTimeout))
		err = errNotStopped
	}
	if !a.stay() {
		<-ctx.Done()
		return nil
	}
	a.log.Error("the minion was not stopped or restarted", "error", err)
	return err
}

// runApart runs a command that must outlive its caller.
func runApart(ctx context.Context, command []string) error {
	ran, err := process.RunDetached(ctx, process.Command{Args: command, Dir: "/", ExactEnv: true})
	if err == nil && ran.ExitCode != 0 {
		said := bytes.TrimSpace(slices.Concat(ran.Stderr, ran.Stdout))
		err = fmt.Errorf("%s exited with status %d: %s", filepath.Base(command[0]), ran.ExitCode, wire.Clip(string(said), wire.MaxNotice/2))
	}
	return err
}

// windDown lets running jobs finish, until hurry ends or stop_grace passes, and sees that the masters have read all.
func (a *Agent) windDown(hurry context.Context) {
	l := &a.leaving
	l.mu.Lock()
	l.signalled = true
	drained, restarting := l.drained, l.restarting
	l.mu.Unlock()
	a.closeDoor(false)
	if running := len(a.running.all()); running > 0 && !drained {
		a.log.Warn("stopping when the running jobs have ended; a second signal stops them now", "jobs", running, "stop_grace", a.cfg.StopGrace)
		a.drain(hurry, a.cfg.StopGrace)
	}
	a.stopping.Store(true)
	if !restarting && len(a.journal.Owed()) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(hurry, goodbyeTimeout)
	defer cancel()
	sessions := a.sessions()
	for _, s := range sessions {
		a.jobs.Go(s.leave)
	}
	for _, s := range sessions {
		select {
		case <-s.ended:
		case <-ctx.Done():
		}
	}
}
