package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/front/sandbox"
)

// idleSample spans two rounds of heartbeats.
const idleSample = 20 * time.Second

// cpuTime returns the processor time that a process has used.
func cpuTime(pid int) (time.Duration, error) {
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|2), &used) // The kernel's number for that process's clock.
	return time.Duration(used.Nano()), err
}

func diskUse(dir string) (bytes int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil { // One that has just gone takes nothing.
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes, err
}

// sizing measures what a master spends on each thousand of the swarm's minions.
func (b *bench) sizing(ctx context.Context, fleet *sandbox.Fleet) error {
	const jobs = 10
	pid, store, thousands := fleet.Master.PID(), filepath.Join(fleet.Master.Dir, "var/lib/brine"), float64(b.swarm)/1000
	time.Sleep(idleTime)
	start, startErr := cpuTime(pid)
	time.Sleep(idleSample)
	rested, restedErr := cpuTime(pid)
	before, beforeErr := diskUse(store)
	for range jobs {
		if err := pings(b.swarm, "salt", "*").run(ctx, fleet); err != nil {
			return err
		}
	}
	worked, workedErr := cpuTime(pid)
	after, afterErr := diskUse(store)
	b.add("A master's CPU for each 1,000 minions", fmt.Sprintf("%.1f%% of a core idle; %s for a `test.ping`",
		100*(rested-start).Seconds()/idleSample.Seconds()/thousands, showTime(time.Duration(float64(worked-rested)/jobs/thousands))), "")
	b.add("Its disk for each 1,000 minions", fmt.Sprintf("%.1f MiB of keys and facts; %.0f KiB for a `test.ping`",
		float64(before)/thousands/(1<<20), float64(after-before)/jobs/thousands/1024), "")
	return errors.Join(startErr, restedErr, beforeErr, workedErr, afterErr)
}
