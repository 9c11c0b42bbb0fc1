package main

import (
	"context"
	"fmt"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const maxSaltRuns = 5

// processFigures are what one product gave on a fleet of real minion processes.
type processFigures struct {
	times   []time.Duration // one for each of processWork
	oneDead time.Duration
	rested  time.Duration
	idle    idleFigures
}

func (b *bench) processWork() (names []string, checks []check) {
	n := b.processes
	add := func(name string, c check) { names, checks = append(names, name), append(checks, c) }
	add(fmt.Sprintf("`test.ping` on %d minion processes", n), pings(n, "salt", "*"))
	add("The same by grain, on half of them", pings((n+1)/2, "salt", "-G", "half:0"))
	add("`cmd.run` on all", check{command: []string{"salt", "*", "cmd.run", "echo ran"}, counts: map[string]int{"ran\n": n}})
	add("`grains.items` on all", check{command: []string{"salt", "*", "grains.items"}, counts: map[string]int{" kernelrelease:": n}})
	add("`manage.up`", check{command: []string{"salt-run", "manage.up"}, counts: map[string]int{"- minion": n}})
	return names, checks
}

// processFleet runs the same commands on Brine and then on Salt, never both at once.
func (b *bench) processFleet(ctx context.Context) error {
	names, checks := b.processWork()
	brine, err := b.measureProcesses(ctx, "brine-fleet", b.bin, checks, b.runs)
	if err != nil {
		return err
	}
	salt := processFigures{times: make([]time.Duration, len(checks))}
	saltMemory := ""
	if b.saltBin != "" {
		if salt, err = b.measureProcesses(ctx, "salt-fleet", b.saltBin, checks, min(b.runs, maxSaltRuns)); err != nil {
			return fmt.Errorf("in Salt: %w", err)
		}
		saltMemory = "Salt " + salt.idle.String()
	}
	for i, name := range names {
		b.add(name, showTime(brine.times[i]), beside("Salt", salt.times[i], brine.times[i]))
	}
	b.add("`test.ping` with one minion killed", showTime(brine.oneDead), beside("Salt", salt.oneDead, brine.oneDead))
	b.add("`test.ping` on minions that have rested", showTime(brine.rested), beside("Salt", salt.rested, brine.rested))
	b.add("An idle minion, after those jobs", brine.idle.String(), saltMemory)
	return nil
}

// newFleet configures a master that either product can run.
func (b *bench) newFleet(name, bin string, settings *data.Map) (*sandbox.Fleet, error) {
	publishPort, err := sandbox.FreePort()
	if err != nil {
		return nil, err
	}
	self, err := user.Current()
	if err != nil {
		return nil, err
	}
	all := data.MapOf("auto_accept", true, "publish_port", publishPort, "user", self.Username)
	all.Update(settings)
	return sandbox.New(filepath.Join(b.dir, name), bin, all)
}

func (b *bench) startProcesses(ctx context.Context, fleet *sandbox.Fleet, count int) error {
	if err := fleet.StartMaster(ctx); err != nil {
		return err
	}
	self, err := user.Current()
	for n := 0; n < count && err == nil; n++ {
		var minion *sandbox.Daemon
		// Salt cannot use a long path for its sockets.
		settings := data.MapOf("user", self.Username, "sock_dir", "/s", "grains", data.MapOf("half", n%2))
		if minion, err = fleet.AddMinion(fmt.Sprint("minion", n), settings); err == nil {
			err = minion.Start()
		}
	}
	if err != nil {
		return err
	}
	return fleet.Await(ctx, func(out string) bool { return strings.Count(out, "True") == count }, "salt", "*", "test.ping")
}

func (b *bench) measureProcesses(ctx context.Context, name, bin string, checks []check, runs int) (figures processFigures, err error) {
	fleet, err := b.newFleet(name, bin, nil)
	if err != nil {
		return figures, err
	}
	defer fleet.Close()
	if err := b.startProcesses(ctx, fleet, b.processes); err != nil {
		return figures, err
	}
	for _, c := range checks {
		took, err := c.time(ctx, fleet, runs)
		if err != nil {
			return figures, err
		}
		figures.times = append(figures.times, took)
	}
	if figures.idle, err = measureIdle(minionPIDs(fleet, b.processes)); err != nil {
		return figures, err
	}
	figures.rested, err = medianOf(min(runs, 3), func() (time.Duration, error) {
		time.Sleep(idleTime)
		began := time.Now()
		err := checks[0].run(ctx, fleet)
		return time.Since(began), err
	})
	if err != nil {
		return figures, err
	}

	victim := fleet.Minion("minion0")
	if err := syscall.Kill(-victim.PID(), syscall.SIGKILL); err != nil { // The group: Salt's minion is several processes.
		return figures, err
	}
	oneDead := pings(b.processes-1, "salt", "*")
	oneDead.exit, oneDead.counts["did not return"] = 1, 1
	figures.oneDead, err = oneDead.time(ctx, fleet, runs)
	return figures, err
}

func minionPIDs(fleet *sandbox.Fleet, count int) (pids []int) {
	for n := range count {
		pids = append(pids, fleet.Minion(fmt.Sprint("minion", n)).PID())
	}
	return pids
}
