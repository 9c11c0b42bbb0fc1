package swarm

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A minion of a churning swarm lives for up to maxLife. It then stays away for up to maxAbsence, or is replaced.
const maxLife, maxAbsence, replacedOneIn = 20 * time.Minute, 10 * time.Second, 4

// Churn is Run for minions that come and go, and whose grains differ each time that they are collected.
// It writes to retired the id of each that has left for good, and starts one with a new id in its place.
func Churn(ctx context.Context, dir string, first, count int, retired io.Writer) error {
	h, err := newHost(ctx, dir)
	if err != nil {
		return err
	}
	var last atomic.Int64
	last.Store(int64(first + count - 1))
	all, ctx := errgroup.WithContext(ctx)
	for n := first; n < first+count; n++ {
		all.Go(func() error {
			// A first life is what is left of one under way, so that the churn is even from the start.
			for life := min(rand.N(maxLife), rand.N(maxLife)); ctx.Err() == nil; life = rand.N(maxLife) {
				agent, err := h.newAgent(ctx, n, restless{madeUp{h.grains, n}})
				if err != nil {
					return err
				}
				living, end := context.WithTimeout(ctx, life)
				err = agent.Run(living)
				if end(); err != nil {
					return err
				}
				if rand.N(replacedOneIn) == 0 {
					fmt.Fprintln(retired, ID(n))
					n = int(last.Add(1))
				}
				time.Sleep(rand.N(maxAbsence))
			}
			return nil
		})
	}
	return all.Wait()
}

type restless struct{ madeUp }

func (r restless) Collect(ctx context.Context) *data.Map {
	grains := r.madeUp.Collect(ctx)
	grains.Set("release", fmt.Sprintf("%016x", rand.Uint64()))
	return grains
}
