package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/front/sandbox"
)

// A row is one line of the table: Brine's figure, and the peer's if it was measured.
type row struct{ work, brine, peer string }

func (b *bench) add(work, brine, peer string) {
	b.rows = append(b.rows, row{work, brine, peer})
	fmt.Fprintln(os.Stderr, work+":", brine, peer)
}

func (b *bench) printTable() {
	fmt.Println("| Work | Brine | Beside it |\n| --- | --- | --- |")
	for _, r := range b.rows {
		fmt.Printf("| %s | %s | %s |\n", r.work, r.brine, r.peer)
	}
}

func showTime(d time.Duration) string {
	switch {
	case d >= time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d >= 100*time.Millisecond:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
}

// beside shows a slower peer's time, if it was measured.
func beside(name string, peer, brine time.Duration) string {
	if peer == 0 {
		return ""
	}
	return fmt.Sprintf("%s %s (%.0f times Brine)", name, showTime(peer), peer.Seconds()/brine.Seconds())
}

// aboveFloor shows the floor's time.
func aboveFloor(floor, brine time.Duration) string {
	return fmt.Sprintf("floor %s (Brine takes %.1f times that)", showTime(floor), brine.Seconds()/floor.Seconds())
}

// median times once, after one run to warm up.
func median(runs int, once func() error) (time.Duration, error) {
	return medianOf(runs, func() (time.Duration, error) {
		began := time.Now()
		err := once()
		return time.Since(began), err
	})
}

// medianOf is median for work that times itself.
func medianOf(runs int, once func() (time.Duration, error)) (_ time.Duration, err error) {
	times := make([]time.Duration, runs+1)
	for i := range times {
		if times[i], err = once(); err != nil {
			return 0, err
		}
	}
	slices.Sort(times[1:])
	return times[1+runs/2], nil
}

// A check is a command, and how to tell that it gave the right result.
type check struct {
	command []string
	exit    int
	counts  map[string]int // how often each text must appear in the output
}

func (c check) run(ctx context.Context, fleet *sandbox.Fleet) error {
	command := fleet.Command(ctx, c.command[0], c.command[1:]...)
	out, err := command.Output()
	if exit := command.ProcessState.ExitCode(); exit != c.exit {
		return fmt.Errorf("%v exited with %d, not %d: %w: %.300s", c.command, exit, c.exit, err, out)
	}
	for text, want := range c.counts {
		if got := strings.Count(string(out), text); got != want {
			return fmt.Errorf("%v printed %q %d times, not %d", c.command, text, got, want)
		}
	}
	return nil
}

func (c check) time(ctx context.Context, fleet *sandbox.Fleet, runs int) (time.Duration, error) {
	return median(runs, func() error { return c.run(ctx, fleet) })
}

// pings checks that a job returned True from so many minions.
func pings(count int, command ...string) check {
	return check{command: append(command, "test.ping"), counts: map[string]int{"True": count}}
}

// memory returns a field of a process's status, such as VmRSS, in MiB.
func memory(pid int, field string) (float64, error) {
	return sizeIn(fmt.Sprintf("/proc/%d/status", pid), field)
}

// sizeIn returns a field of a file in /proc, in MiB.
func sizeIn(path, field string) (float64, error) {
	status, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	found := regexp.MustCompile(field + `:\s*(\d+) kB`).FindSubmatch(status)
	if found == nil {
		return 0, fmt.Errorf("%s reports no %s", path, field)
	}
	kib, err := strconv.ParseFloat(string(found[1]), 64)
	return kib / 1024, err
}

func showMemory(mib float64) string { return fmt.Sprintf("%.0f MiB", mib) }
