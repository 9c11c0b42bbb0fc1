package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/front/sandbox"
)

// A gauge is something that must level off.
type gauge struct {
	name      string
	tolerance float64 // how much its mean may grow from the middle third of the run to the last
	read      func() (float64, error)
	samples   []float64
}

type gauges []*gauge

// soakGauges allows for what comes and goes: garbage, the store's blocks, and minions' second connections.
func soakGauges(ctx context.Context, master *sandbox.Daemon, metrics string, swarm int) gauges {
	return gauges{
		{name: "The master's RSS, in MiB", tolerance: 0.05, read: func() (float64, error) { return memory(master.PID(), "VmRSS") }},
		{name: "Its live heap, in MiB", tolerance: 0.05, read: func() (float64, error) { return liveHeap(master.Log()) }},
		{name: "Its goroutines", tolerance: 0.1, read: func() (float64, error) { return scrape(ctx, metrics, "go_goroutines") }},
		{name: "Its open files", tolerance: 0.05, read: func() (float64, error) { return openFiles(master.PID()) }},
		{name: "Its disk, in MiB", tolerance: 0.1, read: func() (float64, error) {
			bytes, err := diskUse(filepath.Join(master.Dir, "var"))
			return float64(bytes) / (1 << 20), err
		}},
		{name: "The minions' RSS, in MiB", tolerance: 0.05, read: func() (float64, error) { return memory(swarm, "VmRSS") }},
		{name: "Their open files", tolerance: 0.05, read: func() (float64, error) { return openFiles(swarm) }},
	}
}

// liveHeap reads the last collection in a log with GODEBUG=gctrace=1, which has "BEFORE->AFTER->LIVE MB,".
func liveHeap(log string) (mib float64, err error) {
	_, err = fmt.Sscanf(log[strings.LastIndex(log, "->")+1:], ">%f MB,", &mib)
	return mib, err
}

func openFiles(pid int) (float64, error) {
	files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return float64(len(files)), err
}

func scrape(ctx context.Context, address, name string) (value float64, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	page, readErr := io.ReadAll(response.Body)
	_, rest, _ := strings.Cut(string(page), "\n"+name+" ")
	_, err = fmt.Sscan(rest, &value)
	return value, errors.Join(readErr, err)
}

func (all gauges) sample() error {
	for _, g := range all {
		value, err := g.read()
		if err != nil {
			return fmt.Errorf("%s: %w", g.name, err)
		}
		g.samples = append(g.samples, value)
	}
	return nil
}

// String gives the latest samples.
func (all gauges) String() string {
	var parts []string
	for _, g := range all {
		parts = append(parts, fmt.Sprintf("%s: %.0f", g.name, g.samples[len(g.samples)-1]))
	}
	return strings.Join(parts, "; ")
}

// thirds returns the mean of each third of the samples.
func (g *gauge) thirds() (means [3]float64) {
	for i := range means {
		third := g.samples[i*len(g.samples)/3 : (i+1)*len(g.samples)/3]
		for _, value := range third {
			means[i] += value / float64(len(third))
		}
	}
	return means
}

func (all gauges) judge(b *bench) (err error) {
	for _, g := range all {
		means := g.thirds()
		growth := means[2]/means[1] - 1
		b.add(g.name+", in each third", fmt.Sprintf("%.0f, %.0f, %.0f", means[0], means[1], means[2]), fmt.Sprintf("%+.1f%% at the end", 100*growth))
		if !(growth <= g.tolerance) { // Too few samples give no number.
			err = errors.Join(err, fmt.Errorf("%s has not levelled off: it grew by more than %.0f%%", g.name, 100*g.tolerance))
		}
	}
	return err
}
