package metrics

import (
	"fmt"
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
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil {
		p.family("process_max_fds", "gauge", "The limit on open files.").sample("", limit.Cur, nil)
	}
	var size, resident int
	text, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(text), &size, &resident); err == nil {
		p.Gauge("process_resident_memory_bytes", "Memory in use.", resident*os.Getpagesize())
	}
}
