package main

import (
	"context"
	"fmt"
	"os"
	"time"
)

// The plot's series for real processes.
const processSeries, saltSeries, choriaSeries = "Brine, processes", "Salt", "Choria"

// hundredProcesses sets Brine beside Choria, if CHORIA_BIN names that program, and gives the plot its fleets of processes.
func (b *bench) hundredProcesses(ctx context.Context) error {
	const few, some, many = 10, 30, 100
	for _, size := range []int{few, some} {
		if _, _, err := b.pingProcesses(ctx, processSeries, b.bin, size, b.runs, false); err != nil {
			return err
		}
		if b.saltBin == "" {
			continue
		}
		if _, _, err := b.pingProcesses(ctx, saltSeries, b.saltBin, size, min(b.runs, 3), false); err != nil {
			return fmt.Errorf("in Salt: %w", err)
		}
	}
	took, idle, err := b.pingProcesses(ctx, processSeries, b.bin, many, b.runs, true)
	if err != nil {
		return err
	}
	var choria choriaFigures
	var choriaIdle string
	if program := os.Getenv("CHORIA_BIN"); program != "" {
		if choria, err = b.measureChoria(ctx, program, []int{few, some, many}); err != nil {
			return fmt.Errorf("in Choria: %w", err)
		}
		for size, call := range choria.call {
			b.point(choriaSeries, size, call)
		}
		choriaIdle = "Choria " + choria.idle.String()
	}
	b.add(fmt.Sprintf("`test.ping` on %d minion processes", many), showTime(took), beside("`choria req rpcutil ping`", choria.call[many], took))
	if choria.ping != nil {
		b.add("The same, beside a ping that runs no agent", showTime(took), beside("`choria ping`", choria.ping[many], took))
	}
	b.add(fmt.Sprintf("An idle minion among %d", many), idle.String(), choriaIdle)
	return nil
}

// pingProcesses adds a point to the plot.
func (b *bench) pingProcesses(ctx context.Context, series, bin string, count, runs int, thenRest bool) (took time.Duration, idle idleFigures, err error) {
	fleet, err := b.newFleet(fmt.Sprintf("%.4s-%d", series, count), bin, nil)
	if err != nil {
		return 0, idle, err
	}
	defer fleet.Close()
	if err := b.startProcesses(ctx, fleet, count); err != nil {
		return 0, idle, err
	}
	took, err = pings(count, "salt", "*").time(ctx, fleet, runs)
	if b.point(series, count, took); err == nil && thenRest {
		idle, err = measureIdle(minionPIDs(fleet, count))
	}
	return took, idle, err
}
