package minion

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
)

const claimPoll = 20 * time.Millisecond

// farewellPath is a file that a minion leaves for the next. It holds the addresses of its sessions.
func farewellPath(cfg *config.Minion) string { return filepath.Join(stateDir(cfg), "stopping") }

// claimState waits for a minion that is stopping, since an init script may not.
// If that one has just gone, it also returns where it had its sessions.
func claimState(ctx context.Context, cfg *config.Minion) (release func(), addresses []string, err error) {
	path, patience := farewellPath(cfg), cfg.StopGrace+goodbyeTimeout+2*stopTimeout
	for end := time.Now().Add(patience); ; {
		release, err = statedir.Claim(stateDir(cfg))
		info, noFarewell := os.Stat(path)
		switch {
		case noFarewell != nil:
			return release, nil, err
		case err == nil:
			if text, _ := os.ReadFile(path); time.Since(info.ModTime()) < cfg.RestartGrace+cfg.RestartWait {
				addresses = strings.Fields(string(text))
			}
			_ = os.Remove(path) // If it stays, a second minion is only refused more slowly.
			return release, addresses, nil
		case time.Now().After(end) || !sleep(ctx, time.After(claimPoll)):
			return nil, nil, err
		}
	}
}

// resume gives the first turn to the addresses that hold jobs for a minion that has restarted.
func (b *switchboard) resume(previous []string) {
	b.previous = previous
	if i := slices.IndexFunc(b.line, func(r *route) bool { return slices.Contains(previous, r.dialer.Address) }); i > 0 {
		b.line = slices.Concat(b.line[i:i+1], b.line[:i], b.line[i+1:])
	}
}

// yieldToPrevious waits while an address that expects the minion is having its first try.
func (r *route) yieldToPrevious(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, failoverHeadStart)
	defer cancel()
	for ctx.Err() == nil {
		r.mu.Lock()
		changed := r.changed
		awaited := slices.ContainsFunc(r.line, func(other *route) bool {
			return other.stage <= trying && slices.Contains(r.previous, other.dialer.Address)
		})
		if r.mu.Unlock(); !awaited {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
