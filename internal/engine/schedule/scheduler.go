package schedule

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	// Timers do not follow the wall clock, so it is looked at this often while a calendar needs it.
	lookEvery = time.Minute

	notableJump = 5 * time.Second
	// A clock that is set back by more than this was wrong, so calendars start afresh from it.
	// After less they wait, and repeat nothing.
	correction = 3 * time.Hour
)

// A Run is one start of a job.
type Run struct {
	*Entry
	Key     string // its name in the schedule
	Due     time.Time
	OnStart bool // it is the run that run_on_start asks for
}

// A SkipError is what Options.Run returns if it did not run the job. Its text is the reason.
type SkipError string

func (e SkipError) Error() string { return string(e) }

// TooMany is the reason for a run that maxrunning does not allow.
const TooMany SkipError = "maxrunning"

// Options say how a Scheduler runs its jobs.
type Options struct {
	// Run makes one run. An error is logged, so it must hold no argument and no output.
	Run   func(context.Context, Run) error
	Go    func(func())       // starts a goroutine that the caller will wait for
	Check func(*Entry) error // further demands on an entry; may be nil
	Log   *slog.Logger

	Seed    string           // for splay
	Aligned bool             // intervals fall on their multiples, rather than count from the start
	Wall    func() time.Time // nil for the system's clock
}

type job struct {
	Status
	key   string
	entry *Entry // nil if it is broken, or a setting
	turn  Turn
}

// A Scheduler starts the jobs of one schedule. While none is due at any time, it has no timer.
type Scheduler struct {
	Options
	life context.Context

	mu      sync.Mutex
	jobs    map[string]*job
	running map[string]int // kept apart, since a job may be removed and added while it runs
	on      bool
	stopped bool
	timer   *time.Timer

	lastWall, lastTick time.Time // one reading of the wall clock, and of the monotonic one
}

// New returns an empty Scheduler, whose runs get ctx.
func New(ctx context.Context, o Options) *Scheduler {
	if o.Wall == nil {
		o.Wall = clock.Now
	}
	return &Scheduler{Options: o, life: ctx, running: map[string]int{}}
}

// Update makes all the schedule. A job whose times are unchanged keeps its next turn.
func (s *Scheduler) Update(all []config.Definition, whens *data.Map) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, earlier := s.now(), s.jobs
	s.jobs, s.on = make(map[string]*job, len(all)), config.SwitchedOn(all)
	for _, d := range all {
		j := earlier[d.Name]
		if j == nil {
			j = &job{key: d.Name}
		}
		s.jobs[d.Name] = j
		entry, err := Read(d, all, whens)
		if entry != nil && s.Check != nil {
			err = s.Check(entry)
		}
		if err != nil {
			if problem := d.Where + ": " + err.Error(); problem != j.Problem {
				j.Problem = problem
				s.Log.Error("a scheduled job is broken, and does not run", "job", d.Name, "error", problem)
			}
			j.entry = nil
			continue
		}
		j.Problem = ""
		s.adopt(j, entry, now)
	}
	s.arm(now)
}

func (s *Scheduler) adopt(j *job, entry *Entry, now time.Time) {
	was, wasActive := j.entry, !j.turn.At.IsZero()
	if j.entry = entry; entry == nil {
		return
	}
	if s.Aligned && entry.interval > 0 {
		entry.calendar = multiples(entry.interval)
	}
	switch {
	case !s.on || !entry.Enabled:
		j.turn, j.SkipReason = Turn{}, "disabled"
		return
	case was == nil || was.timing != entry.timing || !wasActive:
		j.turn = entry.Next(now, s.Seed)
	}
	if j.SkipReason == "disabled" {
		j.SkipReason = ""
	}
	if was == nil && entry.runOnStart {
		_ = s.start(j, Run{Due: now, OnStart: true}, now) // It is logged.
	}
}

// now reads the wall clock, and first makes up for any jump since the last reading.
func (s *Scheduler) now() time.Time {
	wall, tick := s.Wall().Round(0), time.Now()
	jump := wall.Sub(s.lastWall) - tick.Sub(s.lastTick)
	s.lastWall, s.lastTick = wall, tick
	if s.timer == nil {
		return wall
	}
	if jump.Abs() >= notableJump {
		s.Log.Warn("the clock has jumped; intervals keep their pace, and a job whose time was passed over runs once", "by", jump.Round(time.Second))
	}
	for _, j := range s.jobs {
		switch {
		case j.entry == nil || !s.on || !j.entry.Enabled:
		case j.entry.calendar == nil && !j.turn.At.IsZero():
			j.turn = Turn{Due: j.turn.Due.Add(jump), At: j.turn.At.Add(jump)}
		case jump < -correction:
			j.turn = j.entry.Next(wall, s.Seed)
		}
	}
	return wall
}

// arm sets the timer for the earliest turn.
func (s *Scheduler) arm(now time.Time) {
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
	wait, needed := longest, false
	for _, j := range s.jobs {
		if j.entry == nil || j.turn.At.IsZero() {
			continue
		}
		if wait, needed = min(wait, j.turn.At.Sub(now)), true; j.entry.calendar != nil {
			wait = min(wait, lookEvery)
		}
	}
	if needed && !s.stopped {
		s.timer = time.AfterFunc(wait, s.tick)
	}
}

func (s *Scheduler) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	for _, j := range s.jobs {
		if j.entry != nil && !j.turn.At.IsZero() && !j.turn.At.After(now) {
			s.takeTurn(j, now)
		}
	}
	s.arm(now)
}

func (s *Scheduler) takeTurn(j *job, now time.Time) {
	taken := j.turn
	next, missed := j.entry.following(taken, now, s.Seed)
	if j.turn = next; missed > 0 {
		s.Log.Warn("a scheduled job is late, and has one turn for all that it missed", "job", j.key, "due", taken.At, "missed", missed)
	}
	reason, retry := j.entry.Skip(now)
	if reason == "" {
		_ = s.start(j, Run{Due: taken.Due}, now) // It is logged.
		return
	}
	s.skip(j, reason, now, slog.LevelInfo)
	if !retry.IsZero() {
		j.turn = j.entry.turnAt(retry, s.Seed)
	}
}

func (s *Scheduler) skip(j *job, reason string, now time.Time, level slog.Level) {
	if reason == j.SkipReason {
		level = min(level, slog.LevelInfo) // One warning does for a row of them.
	}
	j.SkipReason, j.Skipped = reason, now
	s.Log.Log(s.life, level, "skipped a scheduled job", "job", j.key, "reason", reason)
}

func (s *Scheduler) start(j *job, run Run, now time.Time) error {
	switch running := s.running[j.key]; {
	case s.stopped:
		return errors.New("the schedule has stopped")
	case running >= j.entry.MaxRunning:
		s.skip(j, string(TooMany), now, slog.LevelWarn)
		return fmt.Errorf("it is running already, and maxrunning is %d", j.entry.MaxRunning)
	}
	run.Entry, run.Key = j.entry, j.key
	previous := j.Last
	j.Last, j.SkipReason = now, ""
	s.running[j.key]++
	s.Go(func() {
		err := s.Run(s.life, run)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.running[j.key]--; s.running[j.key] == 0 {
			delete(s.running, j.key)
		}
		if reason, skipped := errors.AsType[SkipError](err); skipped {
			j.Last = previous
			s.skip(j, string(reason), now, slog.LevelInfo)
		} else if err == nil {
			j.Failure = ""
		} else if j.Failure != err.Error() && s.life.Err() == nil {
			j.Failure = err.Error()
			s.Log.Error("a scheduled job has failed", "job", j.key, "error", err)
		}
	})
	return nil
}

// RunNow starts a job out of turn, even one that is disabled. Its timing is left alone.
func (s *Scheduler) RunNow(key string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.jobs[key]
	switch {
	case j != nil && j.Problem != "":
		return errors.New(j.Problem)
	case j == nil || j.entry == nil:
		return errors.New("there is no such job")
	}
	now := s.now()
	defer s.arm(now)
	return s.start(j, Run{Due: now}, now)
}

// Status returns that of a job, with its times in the job's zone.
func (s *Scheduler) Status(key string) Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.jobs[key]
	if j == nil {
		return Status{}
	}
	status := j.Status
	if status.Running = s.running[key]; j.entry != nil {
		status.Next, status.Last, status.Skipped = j.turn.At.In(j.entry.zone), j.Last.In(j.entry.zone), j.Skipped.In(j.entry.zone)
	}
	return status
}

// Stop starts no more runs. Those under way end with the context.
func (s *Scheduler) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	s.arm(time.Time{})
}
