package runners

import (
	"context"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerSchedule(r *fn.Registry) {
	add(r, "schedule.list", "Return the master's own scheduled jobs, with their last and next runs; a broken one has an error.", listSchedule)
}

func listSchedule(_ context.Context, e *Env, _ struct{}) (data.Value, error) {
	return e.Master.Schedule(), nil
}
