package stock

import (
	"context"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func (r *request) takeReturn(ctx context.Context) (data.Value, error) {
	ctx, jid := context.WithoutCancel(ctx), data.Str(r.Value("jid"))
	switch {
	case r.endErrand(jid), jid == "nocache":
		return true, nil
	case jid == "req" || r.Has("schedule"):
		return true, r.recordCall(ctx)
	}
	var calls []call
	for _, function := range r.items("fun") {
		calls = append(calls, callOf(data.Str(function)))
	}
	ret := &wire.Return{Jid: jid, Result: wire.NewResult(r.result(calls), nil)}
	if s := r.from.currentSession(); s != nil {
		// The minion's next return queues behind this request, so it must be answered first.
		if j := s.unwatch(jid); j != nil && j.mayChangeGrains() && r.server.workers.start(func() { s.storeWithGrains(j, ret) }) {
			return true, nil
		}
	}
	return true, r.server.Master.Return(ctx, ret)
}

// storeWithGrains ends a job only when the next can be targeted by the grains that it left.
func (s *session) storeWithGrains(j *job, ret *wire.Return) {
	var err error
	if slices.ContainsFunc(j.calls, func(c call) bool { return !strings.HasPrefix(c.function, "cmd.") }) {
		err = s.awaitDaemon()
	}
	if err == nil {
		err = s.fetchGrains(slices.ContainsFunc(j.calls, func(c call) bool { return strings.HasPrefix(c.function, "saltutil.") }))
	}
	if err != nil && s.ctx.Err() == nil {
		ret.Result.Notices = []string{wire.Text("the master may not have this minion's latest grains: " + err.Error())}
	}
	s.store(ret)
}

func (j *job) mayChangeGrains() bool {
	return j.calls == nil || slices.ContainsFunc(j.calls, func(c call) bool { return !leavesGrains(c.function) })
}

// leavesGrains names the common functions that cannot change grains. A command or a custom module can.
func leavesGrains(function string) bool {
	switch module, name, _ := strings.Cut(function, "."); module {
	case "test", "status", "disk", "config", "match", "mine", "network", "pillar", "cp", "event",
		"file", "pkg", "service", "user", "group", "cron", "ps", "schedule", "beacons", "publish":
		return true
	case "grains":
		return slices.Contains([]string{"get", "item", "items", "ls", "has_value", "equals", "fetch", "filter_by"}, name)
	case "saltutil":
		return slices.Contains([]string{"running", "find_job", "is_running", "signal_job", "term_job", "kill_job"}, name)
	case "sys":
		return name != "reload_modules"
	}
	return false
}

// recordCall stores what salt-call, or a schedule, ran.
func (r *request) recordCall(ctx context.Context) (err error) {
	finished := &wire.FinishedCall{Result: wire.NewResult(r.result(nil), nil), Schedule: r.text("schedule")}
	if finished.Call, err = wire.NewCall(r.text("fun"), fn.ParseItems(r.items("fun_args"))); err != nil {
		return err
	}
	if metadata := r.nested("metadata"); metadata.Len() > 0 {
		if finished.Metadata, err = data.Pack(metadata.Map); err != nil {
			return err
		}
	}
	_, err = r.server.Master.RecordCall(ctx, finished)
	return err
}

// result reads a return. Of several calls, any that failed fails the job.
func (r *request) result(calls []call) fn.Result {
	if len(calls) < 2 {
		return fn.Result{Value: r.Value("return"), Retcode: retcode(r.Value("retcode"), r.Value("success")), Outputter: r.text("out")}
	}
	result, codes, successes := fn.Result{Value: r.Value("return")}, byFunction(r.Value("retcode"), calls), byFunction(r.Value("success"), calls)
	for _, c := range calls {
		if code := retcode(codes.Value(c.function), successes.Value(c.function)); code != 0 {
			result.Retcode = code
		}
	}
	return result
}

func retcode(code, success data.Value) int {
	if number, _ := code.(int); number != 0 || success != false {
		return number
	}
	return 1
}

func (r *request) valuesOf(calls []call) load { return byFunction(r.Value("return"), calls) }

// byFunction reads a field of the return of several calls. With multifunc_ordered, a minion makes it a list.
func byFunction(field data.Value, calls []call) load {
	items, isList := data.Items(field)
	if !isList {
		return loadOf(field)
	}
	values := &data.Map{}
	for i, item := range items[:min(len(items), len(calls))] {
		values.Set(calls[i].function, item)
	}
	return load{values}
}
