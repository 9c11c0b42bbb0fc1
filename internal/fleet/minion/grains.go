package minion

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

// An edited file is read once it has been still for this long, since many tools empty a file
// before they fill it.
const settleTime = 20 * time.Millisecond

// CoreGrains finds the grains that describe the machine.
type CoreGrains interface {
	// Collect never waits for the network.
	Collect(ctx context.Context) *data.Map
	// Resolve asks DNS, and reports whether the next Collect will differ.
	Resolve(ctx context.Context) bool
}

// A grainsView is the minion's grains at one moment.
type grainsView struct {
	values       *data.Map
	packed, hash []byte
}

// A grainSet merges the core grains, the grains file and the configuration's own, in rising precedence.
type grainSet struct {
	cfg  *config.Minion
	core CoreGrains
	view atomic.Pointer[grainsView]

	mu         sync.Mutex
	collected  *data.Map
	configured *data.Map
	fileStamp  config.Stamp
	confStamp  config.Stamp
}

func newGrainSet(ctx context.Context, cfg *config.Minion, core CoreGrains) (*grainSet, error) {
	g := &grainSet{cfg: cfg, core: core, configured: cfg.Grains, confStamp: cfg.Stamp}
	return g, g.reload(ctx, true)
}

func (g *grainSet) current() *grainsView { return g.view.Load() }

// reload reads the files again, and with collect the machine too. After an error the last good
// grains stay in force.
func (g *grainSet) reload(ctx context.Context, collect bool) error {
	var collected *data.Map
	if collect {
		collected = g.core.Collect(ctx) // Outside the lock, which jobs take.
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if collect {
		g.collected = collected
	}
	return g.read()
}

// reloadIfEdited is reload for when nothing has probably changed.
func (g *grainSet) reloadIfEdited() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.fileStamp.Changed() && !g.confStamp.Changed() {
		return nil
	}
	for range 10 {
		stamp := config.StampOf(g.cfg.GrainsFile)
		if time.Sleep(settleTime); !stamp.Changed() {
			break
		}
	}
	return g.read()
}

func (g *grainSet) read() error {
	var confErr error
	if g.confStamp.Changed() {
		confErr = g.readConfig()
	}
	g.fileStamp = config.StampOf(g.cfg.GrainsFile)
	file, err := config.ReadGrains(g.cfg.GrainsFile)
	if err != nil {
		return errors.Join(confErr, err)
	}
	view, err := g.merge(file)
	if err == nil {
		g.view.Store(view)
	}
	return errors.Join(confErr, err)
}

func (g *grainSet) readConfig() error {
	cfg, err := config.LoadMinion(g.cfg.ConfigDir, data.MapOf("id", g.cfg.ID))
	if err == nil {
		g.configured, g.confStamp = cfg.Grains, cfg.Stamp
	} else if failure, ok := errors.AsType[*config.Error](err); ok {
		g.confStamp = failure.Stamp
	}
	return err
}

func (g *grainSet) merge(file *data.Map) (*grainsView, error) {
	values := g.collected.Copy()
	for _, key := range values.Keys() {
		if g.blacklisted(data.Str(key)) {
			values.Delete(key)
		}
	}
	values.Update(file)
	values.Update(g.configured)
	values.Set("id", g.cfg.ID)
	packed, err := data.Pack(values)
	if err == nil && len(packed) > wire.MaxGrains {
		err = fmt.Errorf("the grains would take %d KiB, and the limit is %d KiB", len(packed)>>10, wire.MaxGrains>>10)
	}
	return &grainsView{values: values, packed: packed, hash: wire.GrainsHash(packed)}, err
}

func (g *grainSet) blacklisted(name string) bool {
	return slices.ContainsFunc(g.cfg.GrainsBlacklist, func(pattern string) bool { return regex.MatchLoosely(pattern, name) })
}

// edit changes the grains file, taking turns with other jobs and with salt-call.
func (g *grainSet) edit(ctx context.Context, change func(file *data.Map) error) error {
	release, err := statedir.Lock(filepath.Join(stateDir(g.cfg), "grains.lock"))
	if err != nil {
		return err
	}
	defer release()
	if err := g.reload(ctx, false); err != nil {
		return err
	}
	file, err := config.ReadGrains(g.cfg.GrainsFile)
	if err != nil {
		return err
	}
	if err := change(file); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, err := g.merge(file); err != nil {
		return err
	}
	if err := config.WriteGrains(g.cfg.GrainsFile, file); err != nil {
		return err
	}
	return g.read()
}
