// Package routinestate holds the states for scheduled jobs and beacons.
package routinestate

import (
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/builtin/modules/routine"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "schedule.present", "Keep a job in the minion's schedule, with exactly these settings.", jobPresent)
	state.Add(r, "schedule.absent", "Keep a job out of the minion's schedule.", forJob(absent))
	state.Add(r, "schedule.enabled", "Let a scheduled job run.", forJob(switched(true)))
	state.Add(r, "schedule.disabled", "Keep a scheduled job from running.", forJob(switched(false)))
	state.Add(r, "beacon.present", "Keep a beacon on the minion, with exactly these settings.", beaconPresent)
	state.Add(r, "beacon.absent", "Keep a beacon off the minion.", forBeacon(absent))
	state.Add(r, "beacon.enabled", "Let a beacon run.", forBeacon(switched(true)))
	state.Add(r, "beacon.disabled", "Keep a beacon from running.", forBeacon(switched(false)))
}

// An item is the job or beacon that a state is about.
type item struct {
	*routine.Section
	noun, section, name string
	save                bool
}

type look func(context.Context, item) (state.Plan, error)

func (it item) plan(ctx context.Context, env fn.Env, decide look) (_ state.Plan, err error) {
	if it.Section, err = routine.Load(ctx, env, it.section); err != nil {
		return state.Plan{}, err
	}
	return decide(ctx, it)
}

type jobArgs struct {
	Name    string `arg:"name,required" doc:"the job"`
	Persist bool   `arg:"persist" default:"true" doc:"save the schedule, so that the change survives a restart"`
	Offline bool   `arg:"offline" doc:"ignored: without a running minion, its files are changed"`
}

type beaconArgs struct {
	Name string `arg:"name,required" doc:"the beacon"`
	Save bool   `arg:"save" doc:"save the beacons, so that the change survives a restart"`
}

func forJob(decide look) func(context.Context, fn.Env, jobArgs) (state.Plan, error) {
	return func(ctx context.Context, env fn.Env, a jobArgs) (state.Plan, error) {
		return item{noun: "Job", section: routine.Schedule, name: a.Name, save: a.Persist}.plan(ctx, env, decide)
	}
}

func forBeacon(decide look) func(context.Context, fn.Env, beaconArgs) (state.Plan, error) {
	return func(ctx context.Context, env fn.Env, a beaconArgs) (state.Plan, error) {
		return item{noun: "Beacon", section: routine.Beacons, name: a.Name, save: a.Save}.plan(ctx, env, decide)
	}
}

func (it item) says(what string) string { return it.noun + " " + it.name + " " + what }

// changing returns the plan that makes c. done is a word such as added.
func (it item) changing(c routine.Change, done string, report data.Value) state.Plan {
	return state.Plan{
		Changes: data.MapOf(it.name, report), Comment: it.says("would be " + done), Done: it.says("was " + done),
		Apply: func(ctx context.Context, _ *state.Result) error { return it.Apply(ctx, it.save, c) },
	}
}

// settled returns the plan for an item that is as it should be, though perhaps not yet saved.
func (it item) settled(comment string) state.Plan {
	if r := it.Find(it.name); it.save && !r.GetSaved() && !r.GetInPillar() {
		return it.changing(routine.Change{Name: it.name, Definition: routine.Definition(r)}, "saved", "saved")
	}
	return state.Plan{Comment: it.says(comment)}
}

func (it item) present(ctx context.Context, definition data.Value, same bool) (state.Plan, error) {
	c, old := routine.Change{Name: it.name, Definition: definition}, it.Find(it.name)
	switch err := it.Check(ctx, c); {
	case same && (err == nil || old.GetInPillar()):
		return it.settled("in correct state"), nil
	case err != nil:
		return state.Plan{}, err
	case old == nil:
		return it.changing(c, "added", "added"), nil
	}
	return it.changing(c, "modified", data.MapOf("old", routine.Definition(old), "new", definition)), nil
}

type jobPresentArgs struct {
	jobArgs
	Settings *data.Map `arg:"**kwargs" doc:"the job's settings, such as function, job_args and seconds"`
}

func jobPresent(ctx context.Context, env fn.Env, a jobPresentArgs) (state.Plan, error) {
	return forJob(func(ctx context.Context, it item) (state.Plan, error) {
		job := routine.BuildJob(a.Name, a.Settings)
		return it.present(ctx, job, routine.SameJob(a.Name, routine.Definition(it.Find(a.Name)), job))
	})(ctx, env, a.jobArgs)
}

type beaconPresentArgs struct {
	beaconArgs
	Settings *data.Map `arg:"**kwargs" doc:"the beacon's settings"`
}

func beaconPresent(ctx context.Context, env fn.Env, a beaconPresentArgs) (state.Plan, error) {
	return forBeacon(func(ctx context.Context, it item) (state.Plan, error) {
		settings := &data.List{}
		for key, value := range a.Settings.All() {
			if key == "enable" { // Salt's manual has this spelling.
				key = "enabled"
			}
			settings.Items = append(settings.Items, data.MapOf(key, value))
		}
		return it.present(ctx, settings, routine.SameBeacon(routine.Definition(it.Find(a.Name)), settings))
	})(ctx, env, a.beaconArgs)
}

func absent(ctx context.Context, it item) (state.Plan, error) {
	if it.Find(it.name) == nil {
		return state.Plan{Comment: it.says("not present in " + it.section)}, nil
	}
	c := routine.Change{Name: it.name}
	return it.changing(c, "removed", "removed"), it.Check(ctx, c)
}

func switched(on routine.Switching) look {
	return func(_ context.Context, it item) (state.Plan, error) {
		done, _ := on.Words()
		if it.Find(it.name) == nil && on {
			return state.Blocked(data.MapOf(it.name, done), it.says("would be "+done), errors.New(it.says("not present in "+it.section))), nil
		} else if it.Find(it.name) == nil {
			return state.Plan{Comment: it.says("not present in " + it.section)}, nil
		}
		c, needed, err := it.Switch(it.name, bool(on))
		if err != nil || !needed {
			return it.settled("is already " + done), err
		}
		return it.changing(c, done, done), nil
	}
}
