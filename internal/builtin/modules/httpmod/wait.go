package httpmod

import (
	"context"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Poll calls try, with a pause between calls, until it is done or fails, or limit has passed.
func Poll(ctx context.Context, limit, pause time.Duration, try func() (done bool, err error)) error {
	deadline := time.Now().Add(limit)
	for {
		if done, err := try(); done || err != nil || !time.Now().Before(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(pause, time.Until(deadline))):
		}
	}
}

type waitArgs struct {
	queryArgs
	WaitFor  time.Duration `arg:"wait_for" default:"300" doc:"seconds to keep trying"`
	Interval time.Duration `arg:"request_interval,keyword" default:"0.25" doc:"seconds between requests"`
}

func waitForQuery(ctx context.Context, env fn.Env, a waitArgs) (result data.Value, err error) {
	err = Poll(ctx, a.WaitFor, a.Interval, func() (bool, error) {
		result, err = query(ctx, env, a.queryArgs)
		reply, _ := result.(*data.Map)
		return !reply.Has("error"), err
	})
	return result, err
}
