package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/brine-fleet/brine/bench/swarm"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// acceptKeys times salt-key -A on a swarm that is waiting for it.
func (b *bench) acceptKeys(ctx context.Context) error {
	fleet, stop, err := b.startSwarmUntil(ctx, "keys", data.MapOf("auto_accept", false), 0, func(ctx context.Context, fleet *sandbox.Fleet) error {
		return awaitListed(ctx, fleet, b.swarm, "salt-key", "-l", "unaccepted")
	})
	if err != nil {
		return err
	}
	defer stop()
	began := time.Now()
	accept := check{command: []string{"salt-key", "-A", "-y"}, counts: map[string]int{" accepted.": b.swarm}}
	if err := accept.run(ctx, fleet); err != nil {
		return err
	}
	took := time.Since(began)
	if err := b.awaitSwarm(ctx, fleet); err != nil {
		return err
	}
	b.add(fmt.Sprintf("Accepting %d keys; until all are connected", b.swarm), showTime(took)+"; "+showTime(time.Since(began)), "")
	return nil
}

// largeReturns has a thousand minions return a megabyte each, all at once.
func (b *bench) largeReturns(ctx context.Context) error {
	const minions, size = 1000, 1_000_000
	path, content := filepath.Join(b.dir, "megabyte"), strings.Repeat("0123456789", size/10)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		return err
	}
	fleet, stop, err := b.withSwarm(minions).startSwarm(ctx, "returns", nil, 0)
	if err != nil {
		return err
	}
	defer stop()
	before, err := memory(fleet.Master.PID(), "VmRSS")
	if err != nil {
		return err
	}
	began := time.Now()
	if err := (check{command: []string{"salt", "--out=txt", "*", "file.read", path}, counts: map[string]int{content: minions}}).run(ctx, fleet); err != nil {
		return err
	}
	took := time.Since(began)
	peak, err := memory(fleet.Master.PID(), "VmHWM")
	b.add("1,000 returns of 1 MB at once, stored and printed", fmt.Sprintf("%s; none lost; the master's RSS from %s to at most %s",
		showTime(took), showMemory(before), showMemory(peak)), "")
	return err
}

// largeRoster starts a master that knows ten times the swarm, and resolves a target on it.
func (b *bench) largeRoster(ctx context.Context) error {
	large := b.withSwarm(10 * b.swarm)
	fleet, err := b.newFleet("roster", b.bin, nil)
	if err != nil {
		return err
	}
	defer fleet.Close()
	model, err := fleet.AddMinion("model", nil)
	if err != nil {
		return err
	}
	s, err := store.Open(filepath.Join(fleet.Master.Dir, "var/lib/brine/master/store"), store.Retention{}, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	err = swarm.Fill(ctx, model.Dir, s, large.swarm)
	s.Close()
	began := time.Now()
	if err = errors.Join(err, fleet.StartMaster(ctx)); err != nil {
		return err
	}
	took := time.Since(began)
	rss, err := memory(fleet.Master.PID(), "VmHWM")
	if err != nil {
		return err
	}
	b.add(fmt.Sprintf("A master's start with the keys and grains of %d", large.swarm), showTime(took)+"; "+showMemory(rss), "")

	// The last term leaves little to print, and is reached only after the others.
	narrow := large.count(func(n int) bool { return fitsCompound(n) && n%40 == 2 && n%7 == 1 })
	one, oneErr := lines(1, "salt", swarm.ID(0), "--preview-target").time(ctx, fleet, b.runs)
	few, fewErr := lines(narrow, "salt", "-C", compound+" and G@site:rack:2 and G@site:name:dc1", "--preview-target").time(ctx, fleet, b.runs)
	b.add("`--preview-target` of a compound of five grains on those; of one id", showTime(few)+"; "+showTime(one), "")
	return errors.Join(oneErr, fewErr)
}
