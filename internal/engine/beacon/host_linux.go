package beacon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func kinds() map[string]reader {
	return map[string]reader{
		"diskusage": newDiskUsage, "inotify": newInotify, "load": newLoad, "memusage": newMemUsage, "ps": newPS, "service": newService,
	}
}

func newPS(settings *data.Map) (watcher, error) {
	var processes *data.Map
	if err := (fn.Fields{"processes": &processes}).Fill(settings); err != nil {
		return nil, err
	}
	if processes.Len() == 0 {
		return nil, errors.New("processes is missing")
	}
	for name, when := range processes.All() {
		if when != "running" && when != "stopped" {
			return nil, fmt.Errorf("processes: %s: want running or stopped", data.Str(name))
		}
	}
	return polled(func(context.Context, fn.Env) (seen []sighting, err error) {
		running, err := processNames()
		if err != nil {
			return nil, err
		}
		for name, when := range processes.All() {
			if isRunning := running[data.Str(name)]; isRunning && when == "running" {
				seen = append(seen, sighting{data: data.MapOf(name, "Running")})
			} else if !isRunning && when == "stopped" {
				seen = append(seen, sighting{data: data.MapOf(name, "Stopped")})
			}
		}
		return seen, nil
	}), nil
}

func mountPoints() (mounts []string, err error) {
	table, err := os.ReadFile("/proc/mounts")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			mounts = append(mounts, unescape.Replace(fields[1]))
		}
	}
	slices.Sort(mounts)
	return slices.Compact(mounts), err
}

// fullness is df's percentage, which leaves out the blocks that only root may use.
func fullness(mount string) (float64, error) {
	var stats unix.Statfs_t
	err := unix.Statfs(mount, &stats)
	used := float64(stats.Blocks - stats.Bfree)
	return percentOf(used, used+float64(stats.Bavail)), err
}

// processNames returns the names of all processes. One that the kernel has cut short is there in full too.
func processNames() (map[string]bool, error) {
	const longestName = 15
	entries, err := os.ReadDir("/proc")
	names := map[string]bool{}
	for _, entry := range entries {
		if strings.Trim(entry.Name(), "0123456789") != "" {
			continue
		}
		comm, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "comm")) // It may have just ended.
		name := strings.TrimSuffix(string(comm), "\n")
		if names[name] = true; len(name) >= longestName {
			line, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline"))
			if program, _, _ := strings.Cut(string(line), "\x00"); strings.HasPrefix(filepath.Base(program), name) {
				names[filepath.Base(program)] = true
			}
		}
	}
	return names, err
}
