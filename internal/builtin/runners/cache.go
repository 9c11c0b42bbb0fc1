package runners

import (
	"context"
	"errors"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerCache(r *fn.Registry) {
	add(r, "cache.grains", "Show the grains that the master matches on.", cachedGrains)
	add(r, "cache.clear_grains", "Fetch connected minions' grains again, and make absent minions unknown.", clearFacts)
	add(r, "cache.clear_all", "Fetch all of connected minions' facts again, and make absent minions unknown.", clearFacts)
}

func cachedGrains(ctx context.Context, e *Env, a givenTarget) (data.Value, error) {
	r, err := e.resolvePresence(ctx, anyTarget(a), 0)
	if err != nil {
		return nil, err
	}
	found := &data.Map{}
	var without []string
	for _, m := range r.Minions {
		if m.Grains == nil {
			without = append(without, m.ID)
		} else {
			found.Set(m.ID, m.Grains)
		}
	}
	if len(without) > 0 {
		e.Notify(master.NoFactsNotice(without))
	}
	return found, nil
}

// clearFacts replaces a connected minion's facts rather than dropping them first, so that a job
// sent meanwhile still finds it.
func clearFacts(ctx context.Context, e *Env, a givenTarget) (data.Value, error) {
	r, err := e.resolvePresence(ctx, anyTarget(a), 0)
	if err != nil {
		return nil, err
	}
	fetching, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	failures := make([]error, len(r.Minions))
	var all sync.WaitGroup
	for i, m := range r.Minions {
		all.Go(func() {
			if m.Session != nil && m.Session.FetchGrains(fetching) == nil {
				return
			}
			if failures[i] = ctx.Err(); failures[i] == nil {
				failures[i] = e.Master.Roster.ForgetFacts(m)
			}
		})
	}
	all.Wait()
	for _, err := range failures {
		if err != nil && !errors.Is(err, roster.ErrNotAccepted) {
			return nil, err
		}
	}
	return true, nil
}
