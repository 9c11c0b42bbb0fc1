//go:build linux

package cli

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/master"
	masterkeys "github.com/brine-fleet/brine/internal/fleet/master/keys"
	"github.com/brine-fleet/brine/internal/fleet/master/saltimport"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

func (f *migrateFlags) master() error {
	cfg, err := config.LoadMaster(f.config.dir)
	if err != nil {
		return err
	}
	if pki := saltPKI(&cfg.Common); !isThere(pki, "minions") {
		return fmt.Errorf("there are no keys of Salt's in %s; check pki_dir", pki)
	}
	if err := f.actAsDaemon(&cfg.Common, "master"); err != nil {
		return err
	}
	plan, err := master.Migrate(cfg, f.dryRun, slog.New(logHandler(os.Stderr, "error")))
	if err != nil {
		return err
	}
	notify("", append(plan.Left, plan.Warnings...)...)
	if cfg.CacheDriver != "localfs" {
		notify("", "only a cache in files is imported; minions send their grains and mine data as they connect")
	}
	verb := "Imported"
	if f.dryRun {
		verb = "Would import"
	}
	counts := map[wire.KeyState]int{}
	for _, key := range plan.Keys {
		counts[key.GetState()]++
	}
	say("%s from %s and %s:", verb, saltPKI(&cfg.Common), cfg.CacheDir)
	for _, section := range masterkeys.Sections {
		say("  %s keys: %d", section.Word, counts[section.State])
	}
	say("  minions' grains: %s", describeCached(plan.Grains))
	say("  minions' mines: %s", describeCached(plan.Mines))
	say("Keys that Brine already has: %d. Keys on which it has decided otherwise: %d.", plan.Known, len(plan.Left))
	return nil
}

func describeCached(cached saltimport.Cached) string {
	if cached.Minions == 0 {
		return "0"
	}
	return fmt.Sprintf("%d, the oldest written %s ago", cached.Minions, master.Age(cached.Oldest))
}
