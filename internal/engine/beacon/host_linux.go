package beacon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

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
