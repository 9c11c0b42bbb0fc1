package schedule

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A rig is a Scheduler on synctest's clock, which starts at midnight, with a wall clock that can jump.
type rig struct {
	*Scheduler
	t      *testing.T
	began  time.Time
	offset atomic.Int64
	log    bytes.Buffer

	lock sync.Mutex
	runs map[string][]time.Duration // since it began, whatever the wall clock did
}

func withRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, began: time.Now(), runs: map[string][]time.Duration{}}
		r.Scheduler = New(t.Context(), Options{
			Run: r.note, Go: func(f func()) { go f() }, Log: slog.New(slog.NewTextHandler(&r.log, nil)),
			Wall: func() time.Time { return time.Now().Add(time.Duration(r.offset.Load())) },
		})
		defer r.Stop()
		test(r)
	})
}

func (r *rig) note(ctx context.Context, run Run) error {
	r.lock.Lock()
	r.runs[run.Key] = append(r.runs[run.Key], time.Since(r.began))
	r.lock.Unlock()
	if run.Function == "hang" {
		<-ctx.Done()
	}
	return nil
}

func (r *rig) set(text string) {
	r.Update(config.DefinitionsIn(data.MapOf("schedule", load(r.t, text)), "schedule", func(...string) string { return "file" }), nil)
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) want(key string, minutes ...int) {
	r.t.Helper()
	synctest.Wait()
	if !slices.EqualFunc(r.runs[key], minutes, func(d time.Duration, n int) bool { return d.Minutes() == float64(n) }) {
		r.t.Errorf("%s ran after %v, want %v minutes", key, r.runs[key], minutes)
	}
}

// F33: a schedule that is given again every ten seconds runs as one that is left alone.
func TestRefreshesLeaveTimingAlone(t *testing.T) {
	const jobs = "{plain: {function: f, seconds: 60, run_on_start: True}, splayed: {function: f, seconds: 60, splay: 30}}"
	var undisturbed []time.Duration
	withRig(t, func(r *rig) {
		r.set(jobs)
		r.pass(5 * time.Minute)
		undisturbed = r.runs["splayed"]
	})
	withRig(t, func(r *rig) {
		for range 30 {
			r.set(jobs)
			r.pass(10 * time.Second)
		}
		r.want("plain", 0, 1, 2, 3, 4, 5)
		if len(undisturbed) < 3 || !slices.Equal(r.runs["splayed"], undisturbed) {
			t.Errorf("got %v, want %v", r.runs["splayed"], undisturbed)
		}
	})
}

func TestOnlyAChangeOfTimesStartsAJobAfresh(t *testing.T) {
	withRig(t, func(r *rig) {
		r.set("{a: {function: f, minutes: 10}, b: {function: f, minutes: 10}, gone: {function: f, minutes: 10}}")
		r.pass(5 * time.Minute)
		r.set("{a: {function: g, seconds: 600}, b: {function: f, minutes: 8}}")
		r.pass(10 * time.Minute)
		r.want("a", 10)
		r.want("b", 13)
		r.want("gone")
	})
}

func TestAClockThatJumpsNeitherFloodsNorSkipsSilently(t *testing.T) {
	const jobs = "{interval: {function: f, minutes: 25}, hourly: {function: f, cron: '@hourly', timezone: UTC}}"
	for _, c := range []struct {
		jump   time.Duration
		hourly []int
		logged string
	}{
		{10 * time.Hour, []int{60, 71, 120, 180}, "missed=9"},
		{-time.Hour, []int{60, 180}, "by=-1h"},
		{-48 * time.Hour, []int{60, 120, 180}, "by=-48h"},
	} {
		withRig(t, func(r *rig) {
			r.set(jobs)
			r.pass(70 * time.Minute)
			r.offset.Store(int64(c.jump))
			r.pass(110 * time.Minute)
			r.want("interval", 25, 50, 75, 100, 125, 150, 175)
			r.want("hourly", c.hourly...)
			if !strings.Contains(r.log.String(), c.logged) {
				t.Errorf("after a jump of %s the log lacks %q:\n%s", c.jump, c.logged, &r.log)
			}
		})
	}
}

func TestMaxRunningHoldsAcrossARemoval(t *testing.T) {
	withRig(t, func(r *rig) {
		const job = "{slow: {function: hang, minutes: 1, maxrunning: 2}}"
		r.set(job)
		r.pass(3 * time.Minute)
		r.set("{}")
		r.set(job)
		r.pass(3 * time.Minute)
		r.want("slow", 1, 2)
		if status := r.Status("slow"); status.SkipReason != "maxrunning" || status.Running != 2 {
			t.Errorf("got %+v", status)
		}
	})
}

func TestSettingsOfTheWholeScheduleApplyAndBrokenJobsStandAlone(t *testing.T) {
	withRig(t, func(r *rig) {
		const jobs = "a: {function: f, minutes: 10, timezone: UTC}, bad: 5, __mine_interval: {function: f, minutes: 1}"
		r.set("{skip_during_range: {start: '0:15', end: '0:35'}, " + jobs + "}")
		r.pass(45 * time.Minute)
		r.set("{enabled: False, " + jobs + "}")
		if r.timer != nil {
			t.Error("a schedule that is off has a timer")
		}
		r.pass(time.Hour)
		r.set("{" + jobs + "}")
		r.pass(10 * time.Minute)
		r.want("a", 10, 40, 115)
		r.want("__mine_interval")
		if problem := r.Status("bad").Problem; problem != "file: got int, want a map" || strings.Count(r.log.String(), problem) != 1 {
			t.Errorf("got %q, and the log:\n%s", problem, &r.log)
		}
	})
}
