package filestate

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// inParallel calls do for each number below count, until one fails. A lone worker is the caller's goroutine.
func inParallel(ctx context.Context, count, workers int, do func(ctx context.Context, i int) error) error {
	var next atomic.Int64
	work := func(ctx context.Context) error {
		for i := int(next.Add(1) - 1); i < count && ctx.Err() == nil; i = int(next.Add(1) - 1) {
			if err := do(ctx, i); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	if workers == 1 {
		return work(ctx)
	}
	all, ctx := errgroup.WithContext(ctx)
	for range workers {
		all.Go(func() error { return work(ctx) })
	}
	return all.Wait()
}
