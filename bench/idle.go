package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// idleTime is the rest that a minion gets before it counts as idle, and for which it is then watched.
const idleTime = 3 * time.Second

// idleFigures are the mean cost of an idle daemon, with its children.
type idleFigures struct {
	pss, rss     float64 // MiB
	cpu, wakeUps float64 // in each second: seconds, and times that a thread was run
}

func (f idleFigures) String() string {
	return fmt.Sprintf("%.1f MiB PSS, %.0f RSS; %.2f%% of a core, %.0f wake-ups a second", f.pss, f.rss, 100*f.cpu, f.wakeUps)
}

func measureIdle(daemons []int) (f idleFigures, err error) {
	time.Sleep(idleTime)
	pids, count := withChildren(daemons), float64(len(daemons))
	began := time.Now()
	ranBefore, wokeBefore := scheduled(pids)
	time.Sleep(idleTime)
	ran, woke := scheduled(pids)
	seconds := time.Since(began).Seconds()
	f.cpu, f.wakeUps = (ran-ranBefore).Seconds()/seconds/count, float64(woke-wokeBefore)/seconds/count
	for _, pid := range pids {
		pss, err := sizeIn(fmt.Sprintf("/proc/%d/smaps_rollup", pid), "Pss")
		if err != nil {
			return f, err
		}
		rss, _ := memory(pid, "VmRSS") // It was there a moment ago.
		f.pss, f.rss = f.pss+pss/count, f.rss+rss/count
	}
	return f, nil
}

// withChildren adds the children of processes. Salt's minion may work in one.
func withChildren(parents []int) (pids []int) {
	for _, pid := range parents {
		pids = append(pids, pid)
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid)) // A kernel may not list them.
		for field := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(field)
			pids = append(pids, child)
		}
	}
	return pids
}

// scheduled returns for how long, and how often, the threads of processes have run.
func scheduled(pids []int) (ran time.Duration, times int) {
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, path := range threads {
			var running, waiting, slices int
			text, _ := os.ReadFile(path) // A thread that has ended counts as nothing.
			_, _ = fmt.Sscan(string(text), &running, &waiting, &slices)
			ran, times = ran+time.Duration(running), times+slices
		}
	}
	return ran, times
}
