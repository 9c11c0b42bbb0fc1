package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/brine-fleet/brine/bench/swarm"
	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// The reaction writes the event's own time into a file on the minion, and the bench sees when that appears.
const timedReaction = `mark:
  local.file.write:
    - tgt: {{ data['id'] }}
    - arg: ['%s/{{ data['data']['n'] }}', '{{ data['_stamp'] }}']
`

const startReaction = `greet:
  local.test.echo:
    - tgt: {{ data['id'] }}
    - arg: [started]
`

// reactorSettings writes a reactor file, and returns the settings that give it some tags.
func (b *bench) reactorSettings(name, tags, text string) (*data.Map, error) {
	file := filepath.Join(b.dir, name+".sls")
	return data.MapOf("reactor", data.ListOf(data.MapOf(tags, data.ListOf(file)))), os.WriteFile(file, []byte(text), 0o600)
}

func (b *bench) reactions(ctx context.Context) error {
	brine, err := b.timeReaction(ctx, "brine-reactor", b.bin, b.runs)
	var salt time.Duration
	if err == nil && b.saltBin != "" {
		salt, err = b.timeReaction(ctx, "salt-reactor", b.saltBin, min(b.runs, maxSaltRuns))
	}
	if err != nil {
		return err
	}
	b.add("From a minion's event to its reaction's effect on that minion", showTime(brine), beside("Salt", salt, brine))
	return b.startBurst(ctx)
}

// timeReaction returns the median time from the master's stamp on an event to the file that its reaction writes.
func (b *bench) timeReaction(ctx context.Context, name, bin string, runs int) (time.Duration, error) {
	marks := filepath.Join(b.dir, name+"-marks")
	settings, err := b.reactorSettings(name, "bench/mark", fmt.Sprintf(timedReaction, marks))
	if err = errors.Join(err, os.Mkdir(marks, 0o700)); err != nil {
		return 0, err
	}
	fleet, err := b.newFleet(name, bin, settings)
	if err != nil {
		return 0, err
	}
	defer fleet.Close()
	if err := b.startProcesses(ctx, fleet, 1); err != nil {
		return 0, err
	}
	n := 0
	return medianOf(runs, func() (time.Duration, error) { n++; return timeOneReaction(ctx, fleet, marks, n) })
}

func timeOneReaction(ctx context.Context, fleet *sandbox.Fleet, marks string, n int) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	sent := make(chan error, 1)
	go func() {
		sent <- check{command: []string{"salt", "minion0", "event.send", "bench/mark", "n=" + strconv.Itoa(n)}, counts: map[string]int{"True": 1}}.run(ctx, fleet)
	}()
	for ctx.Err() == nil {
		if text, _ := os.ReadFile(filepath.Join(marks, strconv.Itoa(n))); strings.HasSuffix(string(text), "\n") {
			stamp, err := time.Parse("2006-01-02T15:04:05.999999", strings.TrimSpace(string(text)))
			return time.Since(stamp), errors.Join(err, <-sent)
		}
		time.Sleep(200 * time.Microsecond)
	}
	return 0, errors.Join(errors.New("no reaction came"), <-sent)
}

// startBurst checks that a swarm which starts at once gets one job for each minion.
func (b *bench) startBurst(ctx context.Context) error {
	settings, err := b.reactorSettings("start", "salt/minion/*/start", startReaction)
	if err != nil {
		return err
	}
	began := time.Now()
	fleet, stop, err := b.startSwarm(ctx, "reactor-swarm", settings, 0)
	if err != nil {
		return err
	}
	defer stop()
	connected := time.Since(began)
	listing := []string{"salt-run", "jobs.list_jobs", "search_function=test.echo", "--out=json"}
	err = fleet.Await(ctx, func(out string) bool {
		if strings.Count(out, `"test.echo"`) >= b.swarm {
			return true
		}
		time.Sleep(500 * time.Millisecond) // Asking is work for the master too.
		return false
	}, listing[0], listing[1:]...)
	if err != nil {
		return err
	}
	b.add(fmt.Sprintf("%d minions start, and each is sent its reaction", b.swarm), showTime(time.Since(began)), "all were connected after "+showTime(connected))
	return check{command: listing, counts: map[string]int{`"test.echo"`: b.swarm, `"` + swarm.ID(0) + `"`: 1}}.run(ctx, fleet)
}
