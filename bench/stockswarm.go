package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// stockSwarm has stand-ins for stock minions sign in all at once: with new keys, and then to a master that was killed.
// They are half as many as the swarm, because each holds two connections, and a third to sign in.
func (b *bench) stockSwarm(ctx context.Context) error {
	size := b.swarm / 2
	fleet, err := b.newFleet("stock-swarm", b.bin, data.MapOf("stock_minions", true))
	if err != nil {
		return err
	}
	defer fleet.Close()
	shared, err := fleet.AddMinion("swarm", nil)
	if err = errors.Join(err, fleet.StartMaster(ctx)); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	process := child(ctx, "stock-swarm", shared.Dir, 0, size)
	process.Stderr = os.Stderr
	questions, inErr := process.StdinPipe()
	out, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		return err
	}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		_ = process.Wait() // It reports the kill, or has said what is wrong.
		cancel()
	})
	defer watcher.Wait()
	defer cancel()
	storm := signInStorm{b, fleet, size, questions, bufio.NewReader(out)}
	if _, err := storm.answers.ReadString('\n'); err != nil {
		return err
	}
	if err := storm.measure(ctx, fmt.Sprintf("%d stand-ins for stock minions start together, until all are bound", size), time.Now()); err != nil {
		return err
	}

	everyone := pings(size, "salt", "-t", "300", "*")
	if err := everyone.run(ctx, fleet); err != nil { // Some may still be sending their start events.
		return err
	}
	took, err := everyone.time(ctx, fleet, min(b.runs, 7))
	if err != nil {
		return err
	}
	peak, err := memory(fleet.Master.PID(), "VmHWM")
	if err != nil {
		return err
	}
	b.add("`test.ping` on them", showTime(took), "")
	b.add("The master's peak RSS by then", showMemory(peak), "")

	fleet.Master.Kill()
	began := time.Now()
	if err := fleet.StartMaster(ctx); err != nil {
		return err
	}
	if err := storm.measure(ctx, "All bound again, after the master is killed and started", began); err != nil {
		return err
	}
	return everyone.run(ctx, fleet)
}

// A signInStorm is a master, and the process of its stand-ins.
type signInStorm struct {
	b         *bench
	fleet     *sandbox.Fleet
	size      int
	questions io.Writer
	answers   *bufio.Reader
}

// measure waits until all are bound, and reports what that took of a master that has done nothing else.
func (s signInStorm) measure(ctx context.Context, work string, began time.Time) error {
	if err := awaitCrowd(ctx, s.fleet, s.size); err != nil {
		return err
	}
	took := time.Since(began)
	cpu, cpuErr := cpuTime(s.fleet.Master.PID())
	var total, most int
	_, askErr := fmt.Fprintln(s.questions)
	_, answerErr := fmt.Fscanln(s.answers, &total, &most)
	if err := errors.Join(cpuErr, askErr, answerErr); err != nil {
		return err
	}
	s.b.add(work, fmt.Sprintf("%s, and %s of the master's CPU", showTime(took), showTime(cpu)), "")
	s.b.add("Sign-ins sent by each", fmt.Sprintf("%.2f on average, and at most %d", float64(total)/float64(s.size), most), "")
	return nil
}
