package minion

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/extension"
	"github.com/brine-fleet/brine/internal/engine/fn"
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

// A grainSet merges, in rising precedence: the core grains, those of extensions, the grains file
// and the configuration's own.
type grainSet struct {
	cfg        *config.Minion
	core       CoreGrains
	extensions *extension.Host
	view       atomic.Pointer[grainsView]

	collecting sync.Mutex // keeps an older collection from replacing a newer one

	mu         sync.Mutex
	collected  *data.Map
	configured *data.Map
	fileStamp  config.Stamp
	confEdited func() // called after an edit of the configuration has been read
	confStamp  config.Stamp
}

func (g *grainSet) current() *grainsView { return g.view.Load() }

// collect looks at the machine and the files again. It returns why any extension gave no grains.
func (g *grainSet) collect(ctx context.Context) (problems []string, err error) {
	g.collecting.Lock()
	defer g.collecting.Unlock()
	collected := g.core.Collect(ctx) // Outside mu, which jobs take.
	custom, failures := g.extensions.Grains(ctx, collected)
	if ctx.Err() != nil {
		return nil, ctx.Err() // What was cut short must not pass for the whole.
	}
	for _, failure := range failures {
		problems = append(problems, failure.Error())
	}
	collected.Update(custom)
	for _, key := range collected.Keys() {
		if g.blacklisted(data.Str(key)) {
			collected.Delete(key)
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.collected = collected
	return problems, g.read()
}

// reload reads the files again. After an error the last good grains stay in force.
func (g *grainSet) reload() error {
	g.mu.Lock()
	defer g.mu.Unlock()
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
	file, superseded, err := g.readFiles()
	if err != nil {
		return errors.Join(confErr, err)
	}
	view, err := g.merge(file, superseded)
	if err == nil {
		g.view.Store(view)
	}
	return errors.Join(confErr, err)
}

func (g *grainSet) readConfig() error {
	cfg, err := config.LoadMinion(g.cfg.ConfigDir, data.MapOf("id", g.cfg.ID))
	if err == nil {
		g.configured, g.confStamp = cfg.Grains, cfg.Stamp
		if g.view.Load() != nil {
			g.confEdited()
		}
	} else if failure, ok := errors.AsType[*config.Error](err); ok {
		g.confStamp = failure.Stamp
	}
	return err
}

// supersededPath holds the configured grains that a call such as grains.setval has since changed,
// each as the configuration had it then. It counts again once it is edited, so the later change wins.
func (g *grainSet) supersededPath() string {
	return filepath.Join(stateDir(g.cfg), "superseded-grains")
}

func (g *grainSet) readFiles() (file, superseded *data.Map, err error) {
	if file, err = config.ReadGrains(g.cfg.GrainsFile); err != nil || g.configured.Len() == 0 {
		return file, &data.Map{}, err
	}
	packed, err := os.ReadFile(g.supersededPath())
	if errors.Is(err, fs.ErrNotExist) {
		return file, &data.Map{}, nil
	} else if err == nil {
		superseded, err = data.UnpackMap(packed)
	}
	return file, superseded, err
}

func (g *grainSet) merge(file, superseded *data.Map) (*grainsView, error) {
	values := g.collected.Copy()
	values.Update(file)
	for key, value := range g.configured.All() {
		if then, found := superseded.Get(key); !found || !data.Equal(then, value) {
			values.Set(key, value)
		}
	}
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
func (g *grainSet) edit(decide func() (fn.GrainsEdit, error)) (notices []string, err error) {
	release, err := lockEdits(g.cfg)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := g.reload(); err != nil {
		return nil, err
	}
	change, err := decide()
	if err != nil {
		return nil, err
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	file, superseded, err := g.readFiles()
	if err != nil {
		return nil, err
	}
	file.Update(change.Set)
	for _, key := range change.Remove {
		if !file.Delete(key) && !g.configured.Has(key) && g.collected.Has(key) {
			return nil, fmt.Errorf("the grain %s comes from the machine or an extension, so it cannot be removed; hide it with grains_blacklist", data.Repr(key))
		}
	}
	for _, key := range slices.Concat(change.Set.Keys(), change.Remove) {
		if value, found := g.configured.Get(key); found {
			superseded.Set(key, value)
			notices = append(notices, fmt.Sprintf("the grain %s is also in the minion's configuration; this change holds until it is edited there", data.Repr(key)))
		}
	}
	if _, err := g.merge(file, superseded); err != nil {
		return nil, err
	}
	if len(notices) > 0 {
		packed, _ := data.Pack(superseded) // They were packed as grains.
		if err := savePrivate(g.supersededPath(), packed); err != nil {
			return nil, err
		}
	}
	if err := config.WriteGrains(g.cfg.GrainsFile, file); err != nil {
		return nil, err
	}
	return notices, g.read()
}
