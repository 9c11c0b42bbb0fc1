// Package ps is the ps module: it finds, describes and signals the host's processes, through /proc.
package ps

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "ps.get_pid_list", "Return the id of every process.", pidList)
	fn.Add(r, "ps.proc_info", "Describe one process.", procInfo)
	fn.Add(r, "ps.kill_pid", "Send a signal to one process, and report whether it exists.", killPID)
	fn.Add(r, "ps.pgrep", "Return the ids of the processes that match, or None.", pgrep)
	fn.Add(r, "ps.pkill", "Send a signal to the processes that match, and return their ids, or None.", pkill)
}

func allPIDs() (pids []int, err error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids, err
}

func pidList(context.Context, fn.Env, struct{}) (data.Value, error) {
	pids, err := allPIDs()
	return data.ListOf(pids...), err
}

type killArgs struct {
	PID    int    `arg:"pid,required" doc:"the id of the process"`
	Signal string `arg:"signal" default:"15" doc:"a number, or a name such as TERM"`
}

func killPID(_ context.Context, _ fn.Env, a killArgs) (data.Value, error) {
	signal, err := process.ParseSignal(a.Signal)
	switch {
	case err != nil:
		return nil, fmt.Errorf("signal: %w", err)
	case a.PID < 1 || a.PID > math.MaxInt32: // To the kernel, these stand for groups, or for every process.
		return nil, fmt.Errorf("pid: got %d, want the id of one process", a.PID)
	case a.PID == os.Getpid() && signal != 0: // It is the pid that saltutil.running gives for every job.
		return nil, fmt.Errorf("process %d is the minion itself, which runs every job; end a job with saltutil.kill_job or saltutil.term_job", a.PID)
	}
	return send(a.PID, signal)
}

func send(pid int, signal syscall.Signal) (exists bool, err error) {
	if err = syscall.Kill(pid, signal); errors.Is(err, syscall.ESRCH) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("process %d: %w", pid, err)
	}
	return true, nil
}

type selection struct {
	Pattern string `arg:"pattern,required" doc:"text that the name of the process holds"`
	User    string `arg:"user" doc:"only this user's processes"`
}

// find returns the processes whose name, or with full whose command line, fits.
func (s selection) find(full bool, fits func(string) (bool, error)) (found []int, err error) {
	pids, err := allPIDs()
	if err != nil {
		return nil, err
	}
	for _, pid := range pids {
		p, exists := read(pid)
		if !exists || (s.User != "" && p.user() != s.User) {
			continue
		}
		text := p.name()
		if full {
			text = strings.Join(p.words, " ")
		}
		if pid == os.Getpid() && full && slices.Contains(p.words, "ps.pgrep") {
			continue // salt-call has the pattern on its own command line.
		}
		if match, err := fits(text); err != nil {
			return nil, fmt.Errorf("pattern: %w", err)
		} else if match {
			found = append(found, pid)
		}
	}
	return found, nil
}

func (s selection) contains(text string) (bool, error) { return strings.Contains(text, s.Pattern), nil }

type pgrepArgs struct {
	selection
	Full    bool `arg:"full" default:"false" doc:"look in the whole command line"`
	IsRegex bool `arg:"pattern_is_regex" default:"false" doc:"pattern is a regular expression"`
}

func pgrep(_ context.Context, _ fn.Env, a pgrepArgs) (data.Value, error) {
	fits := a.contains
	if a.IsRegex {
		pattern, err := regex.Compile(a.Pattern, 0)
		if err != nil {
			return nil, fmt.Errorf("pattern: %w", err)
		}
		fits = func(text string) (bool, error) {
			match, err := pattern.Search(text)
			return match != nil, err
		}
	}
	pids, err := a.find(a.Full, fits)
	if len(pids) == 0 {
		return nil, err
	}
	return data.ListOf(pids...), nil
}

type pkillArgs struct {
	selection
	Signal string `arg:"signal" default:"15" doc:"a number, or a name such as TERM"`
	Full   bool   `arg:"full" default:"false" doc:"look in the whole command line"`
}

func pkill(_ context.Context, env fn.Env, a pkillArgs) (data.Value, error) {
	signal, err := process.ParseSignal(a.Signal)
	if err != nil {
		return nil, fmt.Errorf("signal: %w", err)
	} else if a.Pattern == "" && a.User == "" {
		return nil, errors.New("pattern: it is empty, and would match every process")
	}
	pids, err := a.find(a.Full, a.contains)
	if err != nil {
		return nil, err
	}
	var killed []int
	for _, pid := range pids {
		if pid == os.Getpid() {
			env.Notify("the minion's own process matches, and is spared")
		} else if sent, failure := send(pid, signal); sent {
			killed = append(killed, pid)
		} else {
			err = errors.Join(err, failure)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("signalled %v, but not %w", killed, err)
	} else if len(killed) == 0 {
		return nil, nil
	}
	return data.MapOf("killed", data.ListOf(killed...)), nil
}
