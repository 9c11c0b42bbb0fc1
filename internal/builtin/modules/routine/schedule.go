package routine

import (
	"context"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/schedule"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// RegisterSchedule adds the schedule module's functions to r.
func RegisterSchedule(r *fn.Registry) {
	fn.Add(r, "schedule.list", "Return the scheduled jobs; a broken one has an error.", on(Schedule, listJobs))
	fn.Add(r, "schedule.is_enabled", "Return a job's settings, or whether the whole schedule is on.", on(Schedule, isEnabled))
	fn.Add(r, "schedule.job_status", "Return a job's settings, its last and next runs, and why it was skipped.", jobStatus)
	fn.Add(r, "schedule.show_next_fire_time", "Return when a job will next run, in its own time zone.", nextFireTime)
	fn.Add(r, "schedule.run_job", "Start a scheduled job now.", on(Schedule, runJob))
	fn.Add(r, "schedule.build_schedule_item", "Check a job's settings, and return them as the schedule would hold them.", buildItem)
	fn.Add(r, "schedule.add", "Add a job to the schedule.", on(Schedule, addJob))
	fn.Add(r, "schedule.modify", "Replace a job's settings; its function stays unless one is given.", on(Schedule, modifyJob))
	fn.Add(r, "schedule.delete", "Remove a job from the schedule.", on(Schedule, deleteJob))
	fn.Add(r, "schedule.purge", "Remove every job that is not in pillar.", on(Schedule, purge))
	fn.Add(r, "schedule.enable_job", "Let a job run.", on(Schedule, enabling.job))
	fn.Add(r, "schedule.disable_job", "Keep a job from running.", on(Schedule, disabling.job))
	fn.Add(r, "schedule.enable", "Turn the whole schedule on.", on(Schedule, enabling.schedule))
	fn.Add(r, "schedule.disable", "Turn the whole schedule off.", on(Schedule, disabling.schedule))
	fn.Add(r, "schedule.save", "Save the changes that were made with persist=False.", on(Schedule, saveSchedule))
	fn.Add(r, "schedule.reload", "Read the schedule from the configuration and pillar again, and forget unsaved changes.", reload)
}

type changeArgs struct {
	Test    bool `arg:"test,keyword" doc:"only say what would be done"`
	Persist bool `arg:"persist,keyword" default:"true" doc:"save the schedule, so that the change survives a restart"`
	Offline bool `arg:"offline,keyword" doc:"ignored: without a running minion, its files are changed"`
}

type jobArgs struct {
	Name string `arg:"name,required" doc:"the job"`
	changeArgs
}

type defineArgs struct {
	jobArgs
	Settings *data.Map `arg:"**kwargs" doc:"the job's settings, such as function, job_args and seconds"`
}

// commit makes changes, unless it is a test, and returns Salt's answer.
func (a changeArgs) commit(ctx context.Context, s *Section, would, done data.Value, report *data.Map, changes ...Change) (data.Value, error) {
	if a.Test {
		return verdict(nil, would, &data.Map{})
	}
	return verdict(s.Apply(ctx, a.Persist, changes...), done, report)
}

func refuse(err error) (data.Value, error) { return verdict(err, nil, &data.Map{}) }

func buildItem(ctx context.Context, env fn.Env, a defineArgs) (data.Value, error) {
	job := BuildJob(a.Name, a.Settings)
	if err := (&Section{env: env}).checkJob(ctx, Change{a.Name, job}); err != nil {
		return verdict(err, nil, nil)
	}
	return job, nil
}

func addJob(ctx context.Context, s *Section, a defineArgs) (data.Value, error) {
	c := Change{a.Name, BuildJob(a.Name, a.Settings)}
	if s.FindJob(a.Name) != nil {
		return refuse(refusal("Job " + a.Name + " already exists in schedule."))
	}
	if err := s.Check(ctx, c); err != nil {
		return refuse(err)
	}
	return a.commit(ctx, s, "Job: "+a.Name+" would be added to schedule.", "Added job: "+a.Name+" to schedule.", data.MapOf(a.Name, "added"), c)
}

func modifyJob(ctx context.Context, s *Section, a defineArgs) (data.Value, error) {
	r := s.FindJob(a.Name)
	if r == nil {
		return refuse(refusal("Job " + a.Name + " does not exist in schedule."))
	}
	old, job := s.describeJob(ctx, r), BuildJob(a.Name, a.Settings)
	if !job.Has("function") {
		job.Set("function", old.Value("function"))
	}
	if SameJob(a.Name, Definition(r), job) {
		return verdict(nil, "Job "+a.Name+" in correct state", &data.Map{})
	}
	if err := s.Check(ctx, Change{a.Name, job}); err != nil {
		return refuse(err)
	}
	report := data.MapOf(a.Name, data.MapOf("old", old, "new", job))
	if a.Test {
		return verdict(nil, "Job: "+a.Name+" would be modified in schedule.", report)
	}
	return verdict(s.Apply(ctx, a.Persist, Change{a.Name, job}), "Modified job: "+a.Name+" in schedule.", report)
}

func deleteJob(ctx context.Context, s *Section, a jobArgs) (data.Value, error) {
	c := Change{Name: a.Name}
	if s.FindJob(a.Name) == nil {
		return refuse(noSuchJob(a.Name))
	}
	if err := s.Check(ctx, c); err != nil {
		return refuse(err)
	}
	return a.commit(ctx, s, "Job: "+a.Name+" would be deleted from schedule.", "Deleted Job "+a.Name+" from schedule.", data.MapOf(a.Name, "removed"), c)
}

func purge(ctx context.Context, s *Section, a changeArgs) (data.Value, error) {
	removals := s.own(func(name string) bool { return schedule.IsSetting(name) || isHidden(name) })
	would, done, report := &data.List{}, &data.List{}, &data.Map{}
	for _, c := range removals {
		would.Items = append(would.Items, "Job: "+c.Name+" would be deleted from schedule.")
		done.Items = append(done.Items, "Deleted job: "+c.Name+" from schedule.")
		report.Set(c.Name, "removed")
	}
	return a.commit(ctx, s, would, done, report, removals...)
}

// A Switching is the turning of something on, or off.
type Switching bool

const (
	enabling  Switching = true
	disabling Switching = false
)

// Words returns what has been done, for inside a sentence and for its start.
func (on Switching) Words() (done, capital string) {
	if on {
		return "enabled", "Enabled"
	}
	return "disabled", "Disabled"
}

func (on Switching) job(ctx context.Context, s *Section, a jobArgs) (data.Value, error) {
	if s.FindJob(a.Name) == nil {
		return refuse(noSuchJob(a.Name))
	}
	c, needed, err := s.Switch(a.Name, bool(on))
	done, capital := on.Words()
	if err != nil || !needed {
		return verdict(err, "Job "+a.Name+" is already "+done+".", &data.Map{})
	}
	return a.commit(ctx, s, "Job: "+a.Name+" would be "+done+" in schedule.", capital+" Job "+a.Name+" in schedule.", data.MapOf(a.Name, done), c)
}

func (on Switching) schedule(ctx context.Context, s *Section, a changeArgs) (data.Value, error) {
	done, capital := on.Words()
	return a.commit(ctx, s, "Schedule would be "+done+".", capital+" schedule on minion.", data.MapOf("schedule", done), Change{switchName, bool(on)})
}

func saveSchedule(ctx context.Context, s *Section, a testArgs) (data.Value, error) {
	if a.Test {
		return verdict(nil, "Schedule would be saved.", nil)
	}
	return verdict(s.Apply(ctx, true), "Schedule (non-pillar items) saved.", nil)
}

func reload(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	_, err := ask(ctx, env, &wire.RoutineRequest{Section: Schedule, Reload: true})
	if err == nil {
		err = env.Fleet().RefreshPillar(ctx)
	}
	return verdict(err, data.ListOf("Reloaded schedule from the configuration and pillar on minion."), nil)
}
