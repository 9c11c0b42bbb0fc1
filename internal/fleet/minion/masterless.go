package minion

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/pillar"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

var errMasterless = errors.New("this needs a master, and the minion is set to use none (--local, or file_client: local)")

// masterless is a minion's own file server, pillar and mine.
type masterless struct {
	server   *files.Server
	compiler *pillar.Compiler
	compiled pillarCache
}

func newMasterless(h *host) (*masterless, error) {
	server, err := files.NewServer(&h.cfg.Common, h.log)
	if err != nil {
		return nil, err
	}
	compiler, err := pillar.NewCompiler(&h.cfg.Common, h.extensions.Pillar, h.log)
	return &masterless{server: server, compiler: compiler}, err
}

// A pillarCache holds a pillar that is compiled on first use, and again after the grains change.
type pillarCache struct {
	mu     sync.Mutex
	values *data.Map
	grains []byte // the hash of those that it follows from
}

func (c *pillarCache) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.values = nil
}

func (c *pillarCache) get(ctx context.Context, grains *grainsView, from fn.Fleet) (*data.Map, error) {
	c.mu.Lock()
	values, current := c.values, c.values != nil && bytes.Equal(c.grains, grains.hash)
	c.mu.Unlock()
	if current {
		return values, nil
	}
	values, err := from.RenderPillar(ctx, fn.PillarRequest{}) // Outside the lock: it runs templates, which can call anything.
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.values, c.grains = values, grains.hash
	}
	return values, err
}

// masterlessCall is the upstream of one call on a minion that is a fleet of one.
type masterlessCall struct {
	*masterless
	env *env
}

func (m masterlessCall) files() files.Source { return m.server }

func (m masterlessCall) usualPillar(ctx context.Context) (*data.Map, error) {
	values, err := m.compiled.get(ctx, m.env.grains.current(), m)
	if err == nil {
		m.env.routines.takePillar(nil, values)
	}
	return values, err
}

func (m masterlessCall) pillar(ctx context.Context) (*data.Map, string, error) {
	values, err := m.usualPillar(ctx)
	return values, "", err
}

func (m masterlessCall) RefreshPillar(ctx context.Context) error {
	m.compiled.forget()
	_, err := m.usualPillar(ctx)
	return err
}

func (m masterlessCall) RenderPillar(ctx context.Context, request fn.PillarRequest) (*data.Map, error) {
	return m.compiler.Compile(context.WithValue(ctx, compilingKey{}, true), m.env, m.env.pillarRequest(request))
}

// compilingKey marks the context of a render, in which the minion's pillar is not yet known.
type compilingKey struct{}

func (m masterlessCall) Nodegroups(context.Context) (*data.Map, error) {
	return m.env.cfg.Nodegroups, nil
}

func (masterlessCall) StateOptions(context.Context) (*data.Map, error) { return nil, nil }

func (m masterlessCall) minePath() string { return filepath.Join(stateDir(m.env.cfg), "mine") }

func (m masterlessCall) readMine() ([]*wire.MineEntry, error) {
	content, err := os.ReadFile(m.minePath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	record := &wire.MineRecord{}
	err = proto.Unmarshal(content, record)
	return record.GetEntries(), err
}

func (m masterlessCall) MineGet(ctx context.Context, query fn.MineQuery) (fn.MineAnswer, error) {
	parsed, err := target.Parse(query.Target, m.env.cfg.Nodegroups)
	if err != nil {
		return fn.MineAnswer{}, err
	}
	self := target.Facts{ID: m.env.cfg.ID, Grains: m.env.Grains()}
	if parsed.ReadsPillar() && ctx.Value(compilingKey{}) == nil {
		if self.Pillar, err = m.usualPillar(ctx); err != nil {
			return fn.MineAnswer{}, err
		}
	}
	mine, err := m.readMine()
	if err != nil {
		return fn.MineAnswer{}, err
	}
	selected := parsed.Select([]target.Facts{self})
	answer := &wire.MineAnswer{Unknown: selected.Unknown}
	for _, name := range query.Names {
		column := &wire.MineColumn{}
		if entry := wire.FindEntry(mine, name); entry != nil && len(selected.Match) > 0 {
			column.Add(self.ID, entry.GetValue())
		}
		answer.Columns = append(answer.Columns, column)
	}
	return answer.Decode()
}

func (m masterlessCall) MineChange(_ context.Context, change fn.MineChange) error {
	encoded, err := wire.NewMineChange(change)
	if err != nil {
		return err
	}
	release, err := lockEdits(m.env.cfg)
	if err != nil {
		return err
	}
	defer release()
	mine, err := m.readMine()
	if err == nil {
		mine, err = encoded.Apply(mine)
	}
	var content []byte
	if err == nil {
		content, err = proto.Marshal(&wire.MineRecord{Entries: mine})
	}
	if err != nil {
		return err
	}
	return savePrivate(m.minePath(), content)
}

func (masterlessCall) Publish(context.Context, fn.PeerCall) (fn.PeerAnswer, error) {
	return fn.PeerAnswer{}, errMasterless
}

func (masterlessCall) Runner(context.Context, string, fn.Args, time.Duration) (fn.Result, []string, error) {
	return fn.Result{}, nil, errMasterless
}
