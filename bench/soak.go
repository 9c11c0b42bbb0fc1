package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// The work comes in cycles, each ending with a sample.
const soakCycle = 10 * time.Second

// A soaker keeps a master and a churning swarm at work.
type soaker struct {
	*bench
	fleet   *sandbox.Fleet
	retired chan string

	jobs, short, returns, absences, deletions int // A short job missed more minions than churn explains.
}

// soak fails unless what the master and the minions hold has levelled off by the last third of the run.
func (b *bench) soak(ctx context.Context, length time.Duration) error {
	port, err := sandbox.FreePort()
	if err != nil {
		return err
	}
	metrics, keep := fmt.Sprint("127.0.0.1:", port), max(60, int(length.Seconds()/15))
	s := &soaker{bench: b.withSwarm(min(b.swarm, perProcess)), retired: make(chan string, perProcess)}
	s.fleet, err = b.newFleet("soak", b.bin, data.MapOf("metrics_address", metrics, "keep_jobs_seconds", keep, "keep_audit_seconds", keep, "keep_events_seconds", keep))
	if err != nil {
		return err
	}
	defer s.fleet.Close()
	s.fleet.Master.Prefix = []string{"env", "GODEBUG=gctrace=1"}
	minions, stop, err := s.start(ctx)
	if err != nil {
		return err
	}
	defer stop()

	gauges := soakGauges(ctx, s.fleet.Master, metrics, minions)
	began, tick := time.Now(), time.Tick(soakCycle)
	for n := 0; time.Since(began) < length; n++ {
		if err := errors.Join(s.cycle(ctx, n), gauges.sample()); err != nil {
			return fmt.Errorf("after %v: %w", time.Since(began), err)
		}
		if n%6 == 0 {
			fmt.Fprintln(os.Stderr, time.Since(began).Round(time.Second), gauges)
		}
		<-tick
	}
	b.add(fmt.Sprintf("A soak of %d minions for %v", s.swarm, length),
		fmt.Sprintf("%d jobs (%d short), %d returns, %d absences, %d keys deleted", s.jobs, s.short, s.returns, s.absences, s.deletions), "")
	if s.absences == 0 || s.deletions == 0 || s.short > 0 {
		err = errors.New("there was no churn, or some jobs fell short")
	}
	return errors.Join(err, gauges.judge(b))
}

// start returns the swarm's pid once most of it has connected. It is never all there.
func (s *soaker) start(ctx context.Context) (pid int, stop func(), err error) {
	shared, err := s.fleet.AddMinion("swarm", nil)
	if err != nil {
		return 0, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	minions := child(ctx, "churning-swarm", shared.Dir, 0, s.swarm)
	minions.Stderr = os.Stderr
	retired, err := minions.StdoutPipe()
	stop = func() { cancel(); _ = minions.Wait() } // It reports the kill.
	if err = errors.Join(err, s.fleet.StartMaster(ctx), minions.Start()); err == nil {
		go func() {
			for lines := bufio.NewScanner(retired); lines.Scan(); {
				s.retired <- lines.Text()
			}
		}()
		err = s.fleet.Await(ctx, func(out string) bool { time.Sleep(time.Second); return s.isMost(strings.Count(out, "\n"), 1) }, "salt-run", "manage.alived")
	}
	if err != nil {
		stop()
		return 0, nil, err
	}
	return minions.Process.Pid, stop, nil
}

// isMost reports whether a count is near one in so many of the swarm.
func (s *soaker) isMost(count, oneIn int) bool { return count >= s.swarm/oneIn*8/10 }

// cycle is a round of an operator's work. Each pass has another rack's grains change.
func (s *soaker) cycle(ctx context.Context, n int) error {
	const racks = 40
	rack := func(offset int) string { return fmt.Sprint("site:rack:", (n+offset)%racks) }
	return errors.Join(
		s.deleteRetired(ctx),
		s.job(ctx, 1, "*", "test.ping"),
		s.job(ctx, racks, "-G", rack(0), "saltutil.refresh_grains"),
		s.job(ctx, racks, "-G", rack(1), "grains.items"),
		s.job(ctx, racks, "-G", rack(2), "--batch=25%", "test.echo", "wave"),
		s.job(ctx, racks, "-G", rack(3), "test.sleep", "0.5"),
		s.job(ctx, racks, "-G", rack(4), "event.send", "soak/cycle"),
		check{command: []string{"salt-run", "jobs.list_jobs", "count=10"}}.run(ctx, s.fleet))
}

// job runs a function on one in so many of the swarm.
func (s *soaker) job(ctx context.Context, oneIn int, args ...string) error {
	out, _ := s.fleet.Command(ctx, "salt", append([]string{"--summary"}, args...)...).CombinedOutput() // Some are always away.
	var targeted, returned, absent, failed int
	_, summary, _ := strings.Cut(string(out), "# of minions targeted")
	_, err := fmt.Sscanf(summary, ": %d\n# of minions returned: %d\n# of minions that did not return: %d\n# of minions with errors: %d", &targeted, &returned, &absent, &failed)
	if err != nil {
		return fmt.Errorf("%v printed no summary: %.500s", args, out)
	} else if !s.isMost(returned-failed, oneIn) {
		s.short++
	}
	s.jobs, s.returns, s.absences = s.jobs+1, s.returns+returned, s.absences+absent
	return nil
}

func (s *soaker) deleteRetired(ctx context.Context) error {
	var ids []string
	for len(s.retired) > 0 {
		ids = append(ids, <-s.retired)
	}
	if len(ids) == 0 {
		return nil
	}
	// One that left before it had connected has no key.
	out, err := s.fleet.Command(ctx, "salt-key", "-y", "-d", strings.Join(ids, ",")).Output()
	if s.deletions += strings.Count(string(out), " deleted.\n"); strings.Contains(string(out), "does not match") {
		return nil
	}
	return err
}
