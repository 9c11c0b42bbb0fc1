package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/brine-fleet/brine/bench/swarm"
	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// The plot's series for the swarm.
const swarmSeries, floorSeries = "Brine, swarm", "bare TLS"

// perProcess keeps each swarm process well inside the usual limit on open files.
const perProcess = 5000

// spread starts children that hold the swarm's connections between them. stop ends them.
func (b *bench) spread(ctx context.Context, role, where string, offset int) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	var children []*exec.Cmd
	stop = func() {
		cancel()
		for _, command := range children {
			_ = command.Wait() // It reports the kill.
		}
	}
	for first := 0; first < b.swarm && err == nil; first += perProcess {
		command := child(ctx, role, where, offset+first, min(perProcess, b.swarm-first))
		err = command.Start()
		children = append(children, command)
	}
	return stop, err
}

type floorFigures struct {
	connect, job time.Duration
	rss          float64
}

func (b *bench) measureFloor(ctx context.Context) (figures floorFigures, err error) {
	port, err := sandbox.FreePort()
	if err != nil {
		return figures, err
	}
	address := fmt.Sprint("127.0.0.1:", port)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	server := child(ctx, "floor-server", address, 0, b.swarm)
	server.Stderr = os.Stderr
	requests, inErr := server.StdinPipe()
	out, outErr := server.StdoutPipe()
	if err := errors.Join(inErr, outErr, server.Start()); err != nil {
		return figures, err
	}
	defer server.Wait() //nolint:errcheck // It reports the kill.
	defer cancel()
	answers := bufio.NewReader(out)
	await := func() error { _, err := answers.ReadString('\n'); return err }
	if err := await(); err != nil {
		return figures, err
	}

	began := time.Now()
	stop, err := b.spread(ctx, "floor-clients", address, 0)
	defer stop()
	if err = errors.Join(err, await()); err != nil {
		return figures, err
	}
	figures.connect = time.Since(began)
	figures.job, err = median(b.runs, func() error { _, err := fmt.Fprintln(requests); return errors.Join(err, await()) })
	if err == nil {
		figures.rss, err = memory(server.Process.Pid, "VmHWM")
	}
	return figures, err
}

// startSwarm starts a master and the swarm, and returns when all have connected.
func (b *bench) startSwarm(ctx context.Context, name string, settings *data.Map, firstID int) (fleet *sandbox.Fleet, stop func(), err error) {
	return b.startSwarmUntil(ctx, name, settings, firstID, b.awaitSwarm)
}

func (b *bench) startSwarmUntil(ctx context.Context, name string, settings *data.Map, firstID int,
	await func(context.Context, *sandbox.Fleet) error,
) (fleet *sandbox.Fleet, stop func(), err error) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil || int(limit.Max) < b.swarm+100 {
		return nil, nil, fmt.Errorf("the master needs %d open files, and the hard limit is %d; raise it, or lower -swarm", b.swarm+100, limit.Max)
	}
	if fleet, err = b.newFleet(name, b.bin, settings); err != nil {
		return nil, nil, err
	}
	stopSwarm := func() {}
	stop = func() { stopSwarm(); fleet.Close() }
	shared, err := fleet.AddMinion("swarm", nil)
	if err == nil {
		err = fleet.StartMaster(ctx)
	}
	if err == nil {
		stopSwarm, err = b.spread(ctx, "swarm", shared.Dir, firstID)
	}
	if err == nil {
		err = await(ctx, fleet)
	}
	if err != nil {
		stop()
	}
	return fleet, stop, err
}

func (b *bench) awaitSwarm(ctx context.Context, fleet *sandbox.Fleet) error {
	return awaitCrowd(ctx, fleet, b.swarm)
}

// awaitCrowd is awaitAlive for a master that is busy.
func awaitCrowd(ctx context.Context, fleet *sandbox.Fleet, count int) error {
	return awaitListed(ctx, fleet, count, "salt-run", "manage.alived")
}

// awaitListed returns when a command lists so many of the swarm's ids.
func awaitListed(ctx context.Context, fleet *sandbox.Fleet, count int, name string, args ...string) error {
	return fleet.Await(ctx, func(out string) bool {
		if strings.Count(out, ".example.com\n") == count {
			return true
		}
		time.Sleep(min(time.Duration(count)*20*time.Microsecond, 200*time.Millisecond)) // Asking is work for the master too.
		return false
	}, name, args...)
}

// count returns how many of the swarm's minions fit.
func (b *bench) count(fits func(n int) bool) (count int) {
	for n := range b.swarm {
		if fits(n) {
			count++
		}
	}
	return count
}

func (b *bench) swarmFleet(ctx context.Context) error {
	floor, err := b.measureFloor(ctx)
	if err != nil {
		return fmt.Errorf("the floor: %w", err)
	}
	fleet, stop, err := b.startSwarm(ctx, "swarm-fleet", nil, 0)
	if err != nil {
		return err
	}
	defer stop()

	if err := b.sizing(ctx, fleet); err != nil {
		return err
	}
	everyone := pings(b.swarm, "salt", "*")
	took, err := everyone.time(ctx, fleet, b.runs)
	if err != nil {
		return err
	}
	b.add(fmt.Sprintf("`test.ping` on %d connections, every return stored", b.swarm), showTime(took), aboveFloor(floor.job, took))
	b.point(swarmSeries, b.swarm, took)
	b.point(floorSeries, b.swarm, floor.job)
	peak, err := memory(fleet.Master.PID(), "VmHWM")
	if err != nil {
		return err
	}
	b.add("The master's peak RSS by then", showMemory(peak), "floor "+showMemory(floor.rss))
	batched, err := pings(b.swarm, "salt", "-b", "10%", "*").time(ctx, fleet, b.runs)
	if err != nil {
		return err
	}
	b.add("The same ping with `-b 10%`", showTime(batched), fmt.Sprintf("%.1f times the unbatched", batched.Seconds()/took.Seconds()))
	if err := b.swarmCommands(ctx, fleet); err != nil {
		return err
	}

	fleet.Master.Kill()
	began := time.Now()
	if err := errors.Join(fleet.StartMaster(ctx), b.awaitSwarm(ctx, fleet)); err != nil {
		return err
	}
	took = time.Since(began)
	b.add("All back, after the master is killed and started", showTime(took), aboveFloor(floor.connect, took))
	return everyone.run(ctx, fleet)
}

const compound = "G@os_family:Debian and G@role:db and not G@site:rack:7"

func fitsCompound(n int) bool {
	return swarm.Family(n) == "Debian" && swarm.Role(n) == "db" && n%40 != 7
}

// lines checks that a command lists so many of the swarm's ids.
func lines(count int, command ...string) check {
	return check{command: command, counts: map[string]int{".example.com\n": count}}
}

// withSwarm returns a bench whose swarm has another size. It adds no rows to this one.
func (b *bench) withSwarm(size int) *bench {
	other := *b
	other.swarm = size
	return &other
}

// smallerSwarms gives the plot its other points.
func (b *bench) smallerSwarms(ctx context.Context) error {
	for _, size := range []int{10, 30, 100, 300, 1000, 3000} {
		small := b.withSwarm(size)
		floor, err := small.measureFloor(ctx)
		if err != nil {
			return err
		}
		fleet, stop, err := small.startSwarm(ctx, fmt.Sprint("swarm-", size), nil, 0)
		if err != nil {
			return err
		}
		took, err := pings(size, "salt", "*").time(ctx, fleet, b.runs)
		if stop(); err != nil {
			return err
		}
		b.point(swarmSeries, size, took)
		b.point(floorSeries, size, floor.job)
	}
	return nil
}

func (b *bench) swarmCommands(ctx context.Context, fleet *sandbox.Fleet) error {
	matching := b.count(fitsCompound)
	for _, work := range []struct {
		name string
		check
	}{
		{"`test.ping` on one of them", pings(1, "salt", swarm.ID(0))},
		{"`--preview-target` of a compound grain target", lines(matching, "salt", "-C", compound, "--preview-target")},
		{fmt.Sprintf("`test.ping` on its %d minions", matching), pings(matching, "salt", "-C", compound)},
		{"`manage.alived`", lines(b.swarm, "salt-run", "manage.alived")},
		{"`salt-key -L`", lines(b.swarm, "salt-key", "-L")},
		{"`grains.items` on all", check{command: []string{"salt", "*", "grains.items"}, counts: map[string]int{" kernelrelease:": b.swarm}}},
	} {
		took, err := work.time(ctx, fleet, min(b.runs, 7))
		if err != nil {
			return err
		}
		b.add(work.name, showTime(took), "")
	}
	return nil
}
