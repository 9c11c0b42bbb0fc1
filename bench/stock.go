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

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// stockRounds is how often the stock minions are put through ten pings, a pillar refresh and a state run.
const stockRounds = 3

// masterCost is what one master used while it served the stock minions.
type masterCost struct {
	cpu, took time.Duration
	pss       float64 // MiB
}

// stockMinions has Salt's master serve stock minions, and then Brine's serve the very same processes.
// The commands' own processes are not counted.
func (b *bench) stockMinions(ctx context.Context) error {
	if b.saltBin == "" {
		fmt.Fprintln(os.Stderr, "stock: left out; it needs SALT_BIN")
		return nil
	}
	fleet, err := b.newStockFleet()
	if err != nil {
		return err
	}
	defer fleet.Close()
	if err := b.startStock(ctx, fleet); err != nil {
		return err
	}
	salt, err := b.serveStock(ctx, fleet, "salt")
	if err != nil {
		return fmt.Errorf("in Salt: %w", err)
	}
	_ = fleet.Master.Stop() // Salt's exit code says only that it was stopped.
	fleet.UseBrine(fleet.Master, b.bin)
	if err := fleet.StartMaster(ctx); err != nil {
		return err
	}
	brine, err := b.serveStock(ctx, fleet, "brine")
	if err != nil {
		return err
	}
	work := fmt.Sprintf("%d pings, %d pillar refreshes and %[2]d state runs on %d stock minions", 10*stockRounds, stockRounds, b.processes)
	b.add("The master's CPU time for "+work, showTime(brine.cpu), beside("Salt", salt.cpu, brine.cpu))
	b.add("Its PSS afterwards", showMemory(brine.pss), fmt.Sprintf("Salt %s (%.0f times Brine)", showMemory(salt.pss), salt.pss/brine.pss))
	b.add("The time that those commands took", showTime(brine.took), "Salt "+showTime(salt.took))
	return nil
}

func (b *bench) newStockFleet() (*sandbox.Fleet, error) {
	root := filepath.Join(b.dir, "stock-roots")
	if err := writeTree(root, map[string]string{
		"pillar/top.sls": "base: {'*': [app]}",
		"pillar/app.sls": "app:\n{% for i in range(50) %}  key{{ i }}: {{ grains.id }}-{{ i }}\n{% endfor %}",
		"salt/app.sls": "{% for i in range(10) %}\n{{ opts.root_dir }}/{{ pillar.folder }}/{{ i }}:\n" +
			"  file.managed: [source: salt://app.j2, template: jinja, makedirs: True]\n{% endfor %}",
		"salt/app.j2": "{{ pillar.app | json }}",
	}); err != nil {
		return nil, err
	}
	roots := func(folder string) *data.Map { return data.MapOf("base", data.ListOf(filepath.Join(root, folder))) }
	// Brine's master finds Salt's key, and so serves stock minions.
	return b.newFleet("stock", b.bin, data.MapOf("file_roots", roots("salt"), "pillar_roots", roots("pillar"), "minimum_auth_version", 2))
}

func (b *bench) startStock(ctx context.Context, fleet *sandbox.Fleet) error {
	if err := fleet.UseSalt(fleet.Master, b.saltBin); err != nil {
		return err
	}
	err := fleet.StartMaster(ctx)
	for n := 0; n < b.processes && err == nil; n++ {
		var minion *sandbox.Daemon
		if minion, err = fleet.AddMinion(fmt.Sprint("minion", n), nil); err == nil {
			err = errors.Join(fleet.UseSalt(minion, b.saltBin), minion.Start())
		}
	}
	return err
}

// serveStock measures the running master, once every minion answers it. The states write to folders that start with name.
func (b *bench) serveStock(ctx context.Context, fleet *sandbox.Fleet, name string) (cost masterCost, err error) {
	n := b.processes
	if err := fleet.Await(ctx, func(out string) bool { return strings.Count(out, "True") == n }, "salt", "*", "test.ping"); err != nil {
		return cost, err
	}
	before, err := groupCost(fleet.Master.PID())
	began := time.Now()
	for round := range stockRounds {
		var checks []check
		for range 10 {
			checks = append(checks, pings(n, "salt", "-t", "300", "*")) // A long timeout spares Salt its polling.
		}
		checks = append(checks,
			check{command: []string{"salt", "-t", "300", "*", "saltutil.refresh_pillar", "wait=True"}, counts: map[string]int{"minion": n}},
			check{
				command: []string{"salt", "-t", "300", "*", "state.apply", "app", fmt.Sprintf("pillar={folder: %s%d}", name, round)},
				counts:  map[string]int{"Succeeded: 10 (changed=10)": n},
			})
		for _, c := range checks {
			if err == nil {
				err = c.run(ctx, fleet)
			}
		}
	}
	if err != nil {
		return cost, err
	}
	cost, err = groupCost(fleet.Master.PID())
	cost.cpu, cost.took = cost.cpu-before.cpu, time.Since(began)
	return cost, err
}

// groupCost sums the CPU time and PSS of a process group, with the time of the children that it has collected.
func groupCost(group int) (cost masterCost, err error) {
	const (
		tick             = 10 * time.Millisecond // USER_HZ is 100 on every Linux
		groupAt, timesAt = 2, 11                 // in stat, after the name
	)
	stats, err := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // A process may have ended.
		fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
		if len(fields) < timesAt+4 || fields[groupAt] != strconv.Itoa(group) {
			continue
		}
		for _, field := range fields[timesAt : timesAt+4] {
			ticks, _ := strconv.Atoi(field)
			cost.cpu += time.Duration(ticks) * tick
		}
		if pss, err := sizeIn(filepath.Join(filepath.Dir(path), "smaps_rollup"), "Pss"); err == nil { // A zombie has none.
			cost.pss += pss
		}
	}
	if cost.pss == 0 {
		err = errors.Join(err, fmt.Errorf("the process group %d reports no PSS", group))
	}
	return cost, err
}
