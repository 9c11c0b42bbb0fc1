package minion

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/beacon"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/schedule"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// envKey holds the env of a call in its context, which reaches functions that are given a wrapped one.
type envKey struct{}

// ManageRoutines lists and changes the schedule or the beacons of the minion that a function runs
// on. Under salt-call that is the running daemon or, without one, its files.
func ManageRoutines(ctx context.Context, request *wire.RoutineRequest) (*wire.RoutineList, error) {
	e, _ := ctx.Value(envKey{}).(*env)
	if e == nil {
		return nil, errors.New("this can be done only on a minion")
	}
	if e.routines.isRunning() {
		return e.routines.Manage(ctx, request)
	}
	if daemon, err := link.DialLocal(socketPath(e.cfg)); err == nil {
		defer daemon.Close()
		list, err := wire.NewRoutinesClient(daemon).Manage(ctx, request)
		if err != nil {
			return nil, errors.New(describe(err))
		}
		return list, nil
	}
	if ctx.Value(compilingKey{}) == nil {
		pillar, err := e.Pillar(ctx)
		if err != nil {
			return nil, err
		}
		e.routines.takePillar(nil, pillar)
	}
	return e.routines.Manage(ctx, request)
}

func (r *routines) isRunning() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.life != nil
}

// Manage implements wire.RoutinesServer.
func (r *routines) Manage(ctx context.Context, request *wire.RoutineRequest) (*wire.RoutineList, error) {
	r.noticeEdits()
	if request.GetReload() && r.host.alone != nil && r.isRunning() { // No master will send it a new pillar.
		if err := r.newEnv(nil).Fleet().RefreshPillar(ctx); err != nil {
			return nil, err
		}
	}
	if request.GetSave() { // Before the mutex, as for an edit of the grains, which takes both.
		release, err := lockEdits(r.host.cfg)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	b := &r.jobs
	if request.GetSection() == r.beacons.section {
		b = &r.beacons
	}
	before := b.unsaved.Copy()
	if err := r.change(b, request); err != nil {
		b.unsaved = before
		return nil, err
	}
	r.apply()
	if name := request.GetRun(); name != "" {
		if r.scheduler == nil {
			return nil, errors.New("the minion is not running")
		}
		if err := r.scheduler.RunNow(name); err != nil {
			return nil, err
		}
	}
	return r.list(b, cmp.Or(request.GetTimeFormat(), schedule.TimeFormat))
}

func (r *routines) change(b *book, request *wire.RoutineRequest) error {
	if request.GetReload() || request.GetSave() {
		if err := r.readConfig(); err != nil {
			return err
		}
	}
	if request.GetReload() || b.unsaved == nil {
		b.unsaved = &data.Map{}
	}
	for _, name := range request.GetRemove() {
		b.unsaved.Set(name, nil)
	}
	for _, routine := range request.GetSet() {
		definition, err := data.Unpack(routine.GetDefinition())
		if err != nil {
			return err
		}
		b.unsaved.Set(routine.GetName(), definition)
	}
	if !request.GetSave() {
		return nil
	}
	if err := cmp.Or(b.write(r.cfg), r.readConfig()); err != nil {
		return fmt.Errorf("cannot save the %s: %w", b.section, err)
	}
	if r.cfg.FileValues(b.path(r.cfg)) == nil {
		return notIncluded(b.path(r.cfg))
	}
	b.unsaved = nil
	return nil
}

func (r *routines) list(b *book, timeFormat string) (_ *wire.RoutineList, err error) {
	list, all := &wire.RoutineList{File: wire.Text(b.path(r.cfg)), Offline: r.life == nil}, r.definitions(b)
	for _, d := range all {
		routine := &wire.Routine{Name: wire.Text(d.Name), InPillar: isInPillar(d), Saved: !isInPillar(d) && !b.unsaved.Has(d.Name)}
		if routine.Definition, err = data.Pack(d.Value); err != nil {
			return nil, err
		}
		switch {
		case b == &r.jobs && r.scheduler != nil:
			status := r.scheduler.Status(d.Name)
			routine.Problem = status.Problem
			routine.Status, _ = data.Pack(status.Report(timeFormat)) // It holds only text and numbers.
		case b == &r.jobs:
			_, err := schedule.Read(d, all, r.whens())
			routine.Problem = problemIn(d, err)
		case r.posts != nil:
			routine.Problem = r.posts.Problem(d.Name)
		default:
			_, err := beacon.Read(d)
			routine.Problem = problemIn(d, err)
		}
		routine.Problem = wire.Text(routine.GetProblem())
		list.Routines = append(list.Routines, routine)
	}
	return list, nil
}

func problemIn(d config.Definition, err error) string {
	if err == nil {
		return ""
	}
	return d.Where + ": " + err.Error()
}
