package metrics

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/brine-fleet/brine/internal/lang/version"
)

// addProcess uses the names of Prometheus's own client, which dashboards expect.
func (p *Page) addProcess(started time.Time) {
	p.Gauge("brine_build_info", "The version of Brine.", 1, "version", version.Brine)
	p.Gauge("go_goroutines", "Goroutines that exist.", runtime.NumGoroutine())
	p.Gauge("process_start_time_seconds", "When the process started, in seconds since 1970.", int(started.Unix()))
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil {
		spent := time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		p.family("process_cpu_seconds_total", "counter", "Processor time used.").sample("", spent.Seconds(), nil)
	}
	p.Gauge("process_max_fds", "The limit on open files.", OpenFileLimit())
	var size, resident int
	text, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(text), &size, &resident); err == nil {
		p.Gauge("process_resident_memory_bytes", "Memory in use.", resident*os.Getpagesize())
	}
}

// OpenFileLimit returns how many files the process may have open.
func OpenFileLimit() int {
	limit := syscall.Rlimit{Cur: math.MaxInt32}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // If it is not known, there is taken to be none.
	return int(min(limit.Cur, math.MaxInt32))
}
