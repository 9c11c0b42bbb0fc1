package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// saltRelease names the Salt in a folder, such as "Salt 3006.0".
func saltRelease(ctx context.Context, bin string) string {
	out, _ := exec.CommandContext(ctx, filepath.Join(bin, "salt-call"), "--version").Output() // A broken one fails the timed call.
	if words := strings.Fields(string(out)); len(words) > 1 {
		return "Salt " + words[1]
	}
	return "Salt"
}

// besideEachSalt measures some releases. For each of Brine's times, it shows the fastest and then the others.
func besideEachSalt(ctx context.Context, bins []string, brine []time.Duration, measure func(n int, bin string) ([]time.Duration, error)) ([]string, error) {
	var names []string
	var times [][]time.Duration
	for n, bin := range bins {
		took, err := measure(n, bin)
		if names, times = append(names, saltRelease(ctx, bin)), append(times, took); err != nil {
			return nil, fmt.Errorf("in %s: %w", names[n], err)
		}
	}
	peers := make([]string, len(brine))
	for i := 0; i < len(brine) && len(names) > 0; i++ {
		fastest := 0
		for n := range names {
			if times[n][i] < times[fastest][i] {
				fastest = n
			}
		}
		peers[i] = beside(names[fastest], times[fastest][i], brine[i])
		for n, name := range names {
			if n != fastest {
				peers[i] += fmt.Sprintf("; %s %s", name, showTime(times[n][i]))
			}
		}
	}
	return peers, nil
}
