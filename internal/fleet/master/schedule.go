package master

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/schedule"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A timetable is the master's own schedule, of runners. It follows edits of the configuration.
type timetable struct {
	master *Master
	runs   sync.WaitGroup

	mu          sync.Mutex
	scheduler   *schedule.Scheduler // nil until the master serves
	stamp       config.Stamp
	definitions []config.Definition
}

func (t *timetable) run(ctx context.Context) {
	m := t.master
	o := schedule.Options{Run: t.runJob, Go: t.runs.Go, Check: checkForMaster, Log: m.log, Seed: string(m.Identity.Claim().Origin()), Aligned: m.member != nil}
	scheduler := schedule.New(ctx, o)
	t.mu.Lock()
	t.scheduler, t.stamp = scheduler, m.Config.Stamp
	t.take(m.Config)
	t.mu.Unlock()
	for poll := time.Tick(configPoll); ctx.Err() == nil; {
		select {
		case <-poll:
			t.noticeEdits()
		case <-ctx.Done():
		}
	}
	scheduler.Stop()
	t.runs.Wait()
}

func (t *timetable) take(cfg *config.Master) {
	t.definitions = cfg.Definitions("schedule", func(string) bool { return true })
	t.scheduler.Update(t.definitions, schedule.Whens(cfg.Opts))
}

// noticeEdits keeps the last good schedule after a broken edit, which the log has from the nodegroups.
func (t *timetable) noticeEdits() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.stamp.Changed() {
		return
	}
	if cfg, err := config.ReloadMaster(t.master.Config.ConfigDir, &t.stamp); err == nil {
		t.take(cfg)
	}
}

func checkForMaster(e *schedule.Entry) error {
	if e.Metadata.Len() > 0 || !e.Listed || !e.Returns {
		return errors.New("a master accounts for every runner in one way, so it cannot honour metadata, or False for return_job or jid_include")
	}
	return nil
}

func (t *timetable) runJob(ctx context.Context, run schedule.Run) error {
	m := t.master
	call, err := wire.NewCall(run.Function, run.Args)
	if err != nil {
		return err
	}
	if m.member != nil {
		release, err := m.claimRun(ctx, run)
		if err != nil {
			return err
		}
		defer release()
	}
	job, err := m.BeginRunner(WithAsker(ctx, Asker{User: "schedule:" + run.Name}), call)
	if err != nil {
		return err
	}
	result, err := job.Run(ctx)
	if fn.IsMisuse(err) {
		return err
	} else if err != nil || result.Retcode != 0 {
		return fmt.Errorf("%s did not succeed; its jid is %s", run.Function, job.JID)
	}
	return nil
}

// Schedule returns the master's scheduled jobs by name, each with its settings and its status here.
func (m *Master) Schedule() *data.Map {
	t, listing := &m.timetable, &data.Map{}
	t.noticeEdits()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, d := range t.definitions {
		status := t.scheduler.Status(d.Name)
		settings, _ := d.Value.(*data.Map)
		job := settings.Copy()
		switch {
		case status.Problem != "":
			job.Set("error", status.Problem)
		case schedule.IsSetting(d.Name):
			listing.Set(d.Name, d.Value)
			continue
		default:
			job.Update(status.Report(schedule.TimeFormat))
		}
		listing.Set(d.Name, job)
	}
	return listing
}
