package runners

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/master/saltimport"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

func registerCache(r *fn.Registry) {
	add(r, "cache.grains", "Show the grains that the master matches on.", shower(func(m *roster.Minion) *data.Map { return m.Grains }, grainsAge))
	add(r, "cache.pillar", "Show the pillar that the master matches on.", shower(func(m *roster.Minion) *data.Map { return m.Pillar }, nil))
	add(r, "cache.mine", "Show minions' whole mines.", shower(wholeMine, mineAge))
	add(r, "cache.clear_grains", "Fetch connected minions' grains again, and make absent minions' unknown.", clearing{grains: true}.run)
	add(r, "cache.clear_pillar", "Compile connected minions' pillar again, and make absent minions' unknown.", clearing{pillar: true}.run)
	add(r, "cache.clear_mine", "Empty minions' mines. Those that are connected run their mine functions again.", clearing{mine: true}.run)
	add(r, "cache.clear_all", "Clear grains, pillar and the mine.", clearing{grains: true, pillar: true, mine: true}.run)
}

func wholeMine(m *roster.Minion) *data.Map {
	entries := &data.Map{}
	for _, entry := range m.Mine {
		entries.Set(entry.GetName(), (&wire.Result{Value: entry.GetValue()}).Decode().Value)
	}
	return entries
}

func grainsAge(minions []*roster.Minion) string {
	var cached saltimport.Cached
	for _, m := range minions {
		if !m.Imported.IsZero() {
			cached.Add(m.Imported)
		}
	}
	return master.ImportedNotice("grains", cached)
}

func mineAge(minions []*roster.Minion) string {
	var cached saltimport.Cached
	for _, m := range minions {
		if i := slices.IndexFunc(m.Mine, func(entry *wire.MineEntry) bool { return entry.GetImportedMs() != 0 }); i >= 0 {
			cached.Add(time.UnixMilli(m.Mine[i].GetImportedMs()))
		}
	}
	return master.ImportedNotice("mine data", cached)
}

// shower shows some facts. age, which may be nil, tells of those that came from Salt's cache.
func shower(facts func(*roster.Minion) *data.Map, age func([]*roster.Minion) string) func(context.Context, *Env, givenTarget) (data.Value, error) {
	return func(ctx context.Context, e *Env, a givenTarget) (data.Value, error) {
		r, err := e.resolveSettled(ctx, anyTarget(a))
		if err != nil {
			return nil, err
		}
		found := &data.Map{}
		var without []string
		for _, m := range r.Minions {
			if m.Via != "" {
				e.Notify("the facts of the minions below the syndic " + m.Via + " are on their own masters")
			} else if values := facts(m); values == nil {
				without = append(without, m.ID)
			} else {
				found.Set(m.ID, values)
			}
		}
		if len(without) > 0 {
			e.Notify(target.NoFactsNotice(without))
		}
		if age != nil {
			if notice := age(r.Minions); notice != "" && !slices.Contains(r.Notices, notice) {
				e.Notify(notice)
			}
		}
		return found, nil
	}
}

// A clearing replaces a connected minion's facts rather than dropping them first, so that a job
// sent meanwhile still finds it.
type clearing struct{ grains, pillar, mine bool }

var errNoMatch = errors.New("no minions matched the target")

func (c clearing) run(ctx context.Context, e *Env, a givenTarget) (data.Value, error) {
	r, err := e.resolveSettled(ctx, anyTarget(a))
	if err != nil {
		return nil, err
	}
	if len(r.Minions) == 0 {
		return nil, errNoMatch
	}
	failures := make([]error, len(r.Minions))
	var all sync.WaitGroup
	for i, m := range r.Minions {
		all.Go(func() { failures[i] = c.clear(ctx, e, m) })
	}
	all.Wait()
	for _, err := range failures {
		if err != nil && !errors.Is(err, roster.ErrNotAccepted) {
			return nil, err
		}
	}
	return true, nil
}

func (c clearing) clear(ctx context.Context, e *Env, m *roster.Minion) error {
	if m.Via != "" {
		e.Notify(m.ID + " is below the syndic " + m.Via + "; clear its facts on its own master")
		return nil
	}
	fetch := func(from func(context.Context, *roster.Minion) error) bool {
		ctx, cancel := context.WithTimeout(ctx, e.timeout(ctx, 0))
		defer cancel()
		return from(ctx, m) == nil
	}
	answering := m.Connected()
	if c.grains {
		answering = answering && fetch(e.Master.FetchGrains)
	}
	forget := roster.FactSet{Grains: c.grains && !answering}
	if answering {
		err := e.Master.RefreshPillar(ctx, m.ID)
		if err != nil {
			e.Notify(m.ID + " keeps its last good pillar: " + err.Error())
		}
	} else {
		forget.Pillar = c.pillar
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err := e.Master.Roster.Forget(m, forget)
	if c.mine && err == nil {
		if err = e.Master.Roster.ChangeMine(m.ID, m.Key, &wire.MineChange{Clear: true}); answering && !fetch(e.Master.FetchMine) {
			e.Notify(m.ID + " has yet to run its mine functions again")
		}
	}
	return err
}
