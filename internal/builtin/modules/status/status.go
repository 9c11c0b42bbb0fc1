// Package status is Salt's status module: the kernel's counters, and what is running.
package status

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "status.cpuinfo", "Return the description of the last processor.", fromProc("cpuinfo", parseCPUInfo))
	fn.Add(r, "status.cpustats", "Return the counters of processor time and interrupts.", fromProc("stat", parseCPUStats))
	fn.Add(r, "status.diskstats", "Return the I/O counters of each block device.", fromProc("diskstats", parseDiskStats))
	fn.Add(r, "status.loadavg", "Return the load averages.", fromProc("loadavg", parseLoadAvg))
	fn.Add(r, "status.meminfo", "Return the use of memory.", fromProc("meminfo", parseMemInfo))
	fn.Add(r, "status.netdev", "Return the traffic counters of each interface.", fromProc("net/dev", parseNetDev))
	fn.Add(r, "status.netstats", "Return the counters of the network protocols.", fromProc("net/netstat", parseNetStats))
	fn.Add(r, "status.vmstats", "Return the counters of virtual memory.", fromProc("vmstat", parseVMStats))
	fn.Add(r, "status.version", "Return the kernel's version line.", fromProc("version", strings.TrimSpace))

	fn.Add(r, "status.diskusage", "Return the total and available bytes of file systems.", diskUsage)
	fn.Add(r, "status.nproc", "Return the number of processors that the minion may use.", nproc)
	fn.Add(r, "status.procs", "Return the user and command of each process.", procs)
	fn.Add(r, "status.pid", "Return the ids of the processes that match a pattern, one a line.", pid)
	fn.Add(r, "status.w", "Return who is logged in, and what they run.", w)
	fn.Add(r, "status.uptime", "Return how long the host has been up.", uptime)
	fn.Add(r, "status.time", "Return the local time.", localTime)
	fn.Add(r, "status.all_status", "Return the results of most status functions together.", allStatus)
	fn.Add(r, "status.custom", "Return the values that settings such as status.meminfo.custom list.", custom)
}

func nproc(context.Context, fn.Env, struct{}) (data.Value, error) { return runtime.NumCPU(), nil }

// allStatus gives None for a part that fails: a host without w still has the rest to show.
func allStatus(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	all := &data.Map{}
	for _, name := range []string{
		"cpuinfo", "cpustats", "diskstats", "diskusage", "loadavg", "meminfo", "netdev", "netstats", "uptime", "vmstats", "w",
	} {
		value, err := fn.Call(ctx, env, "status."+name)
		if err != nil {
			env.Notify(fmt.Sprintf("status.%s: %v", name, err))
		}
		all.Set(name, value)
	}
	return all, nil
}

func custom(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	pillar, err := env.Pillar(ctx)
	if err != nil {
		return nil, err
	}
	settings := &data.Map{}
	if master, ok := pillar.Value("master").(*data.Map); ok {
		settings.Update(master)
	}
	settings.Update(env.Opts())

	chosen := &data.Map{}
	for key, wanted := range settings.All() {
		parts := strings.Split(data.Str(key), ".")
		if len(parts) != 3 || parts[0] != "status" || parts[1] == "custom" {
			continue
		}
		names, ok := data.Items(wanted)
		if !ok {
			return nil, fmt.Errorf("setting %s: got %s, want a list of names", key, data.TypeName(wanted))
		}
		result, err := fn.Call(ctx, env, "status."+parts[1])
		if unknown, ok := errors.AsType[*fn.UnknownFunctionError](err); ok {
			env.Notify(fmt.Sprintf("setting %s: %v", key, unknown))
			continue
		} else if err != nil {
			return nil, fmt.Errorf("setting %s: %w", key, err)
		}
		for _, item := range names {
			name := data.Str(item)
			value, ok := data.Step(result, name)
			if !ok {
				value = "UNKNOWN"
			}
			chosen.Set(name, value)
		}
	}
	return chosen, nil
}
