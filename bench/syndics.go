package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func (b *bench) startTop(ctx context.Context, name string) (*sandbox.Fleet, error) {
	top, err := b.newFleet(name, b.bin, data.MapOf("order_masters", true))
	if err != nil {
		return nil, err
	}
	return top, top.StartMaster(ctx)
}

func below(top *sandbox.Fleet) *data.Map { return data.MapOf("syndic_master", top.Address()) }

func startSyndic(fleet *sandbox.Fleet, id string) error {
	syndic, err := fleet.Beside("syndic", id)
	if err != nil {
		return err
	}
	return syndic.Start()
}

func awaitAlive(ctx context.Context, top *sandbox.Fleet, count int) error {
	return top.Await(ctx, func(out string) bool { return strings.Count(out, "\n") == count }, "salt-run", "manage.alived")
}

// syndicFleet times the same minions from their own master and from the one above it.
func (b *bench) syndicFleet(ctx context.Context) error {
	top, err := b.startTop(ctx, "top")
	if top != nil {
		defer top.Close()
	}
	if err != nil {
		return err
	}
	lower, err := b.newFleet("lower", b.bin, below(top))
	if err != nil {
		return err
	}
	defer lower.Close()
	if err := errors.Join(b.startProcesses(ctx, lower, b.processes), startSyndic(lower, "syndic"), awaitAlive(ctx, top, b.processes+1)); err != nil {
		return err
	}
	everyone := pings(b.processes, "salt", "*")
	direct, directErr := everyone.time(ctx, lower, b.runs)
	through, err := everyone.time(ctx, top, b.runs)
	b.add(fmt.Sprintf("`test.ping` on %d minion processes, through a syndic", b.processes), showTime(through),
		fmt.Sprintf("direct %s (%.1f times that)", showTime(direct), through.Seconds()/direct.Seconds()))
	return errors.Join(directErr, err)
}

// treeFleet puts several swarms, each on a master of its own, under one top master.
func (b *bench) treeFleet(ctx context.Context) error {
	top, err := b.startTop(ctx, "tree-top")
	if top != nil {
		defer top.Close()
	}
	if err != nil {
		return err
	}
	for n := range b.syndics {
		lower, stop, err := b.startSwarm(ctx, fmt.Sprint("tree-", n), below(top), n*b.swarm)
		if err != nil {
			return err
		}
		defer stop()
		if err := startSyndic(lower, fmt.Sprint("syndic", n)); err != nil {
			return err
		}
	}
	total := b.syndics * b.swarm
	if err := awaitAlive(ctx, top, total+b.syndics); err != nil {
		return err
	}
	runs := min(b.runs, 5)
	took, err := pings(total, "salt", "-t", "30", "*").time(ctx, top, runs)
	if err != nil {
		return err
	}
	b.add(fmt.Sprintf("`test.ping` on %d connections below %d syndics", total, b.syndics), showTime(took), "")
	time.Sleep(idleTime)
	preview := check{command: []string{"salt", "-G", "role:db", "--preview-target"}, counts: map[string]int{"- db": total / 5}}
	if took, err = preview.time(ctx, top, runs); err != nil {
		return err
	}
	b.add("`--preview-target` by grain over them", showTime(took), "")
	peak, err := memory(top.Master.PID(), "VmHWM")
	b.add("The top master's peak RSS", showMemory(peak), "")
	return err
}
