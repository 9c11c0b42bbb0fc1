package routine

import (
	"context"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/schedule"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// BuildJob returns the definition that the keywords of schedule.add describe, with Salt's defaults.
func BuildJob(name string, keywords *data.Map) *data.Map {
	job := data.MapOf("name", name, "maxrunning", 1, "enabled", true, "jid_include", true)
	for key, value := range keywords.All() {
		if key == "job_args" || key == "job_kwargs" {
			key = strings.TrimPrefix(data.Str(key), "job_")
		}
		if value != nil {
			job.Set(key, value)
		}
	}
	return job
}

// SameJob reports whether a definition says what a built one does, once it has the same defaults.
func SameJob(name string, definition data.Value, built *data.Map) bool {
	settings, isMap := definition.(*data.Map)
	return isMap && data.Equal(BuildJob(name, settings), built)
}

func (s *Section) checkJob(ctx context.Context, c Change) error {
	if schedule.IsSetting(c.Name) {
		return fmt.Errorf("%s is a setting of the whole schedule, and cannot name a job", c.Name)
	}
	var pillar *data.Map
	if job, _ := c.Definition.(*data.Map); job.Has("when") {
		pillar, _ = s.env.Pillar(ctx) // Without it, a named time is an error.
	}
	_, err := schedule.Read(config.Definition{Name: c.Name, Value: c.Definition}, nil, schedule.Whens(s.env.Grains(), pillar))
	return err
}

// FindJob is Find for what is not a setting.
func (s *Section) FindJob(name string) *wire.Routine {
	if schedule.IsSetting(name) {
		return nil
	}
	return s.Find(name)
}

// describeJob returns a job as schedule.list shows it.
func (s *Section) describeJob(ctx context.Context, r *wire.Routine) *data.Map {
	job := data.MapOf("name", r.GetName(), "enabled", true)
	settings, _ := Definition(r).(*data.Map)
	for key, value := range settings.All() {
		if value != nil && key != "run" && !strings.HasPrefix(data.Str(key), "_") {
			job.Set(key, value)
		}
	}
	if problem := r.GetProblem(); problem != "" {
		job.Set("error", problem)
	} else if function, ok := job.Value("function").(string); ok && !isHidden(r.GetName()) {
		if _, err := s.env.Functions().Lookup(ctx, s.env, function); err != nil {
			job.Set("error", err.Error())
		}
	}
	return job
}

func isHidden(name string) bool { return strings.HasPrefix(name, "__") }

type listJobsArgs struct {
	ShowAll      bool   `arg:"show_all" doc:"include jobs whose names start with two underscores"`
	ShowDisabled bool   `arg:"show_disabled" default:"true" doc:"include disabled jobs"`
	Where        string `arg:"where" doc:"only those in opts, or only those in pillar"`
	ReturnYAML   bool   `arg:"return_yaml" default:"true" doc:"return YAML text, not a map"`
	Offline      bool   `arg:"offline" doc:"ignored: without a running minion, its files are read"`
}

func listJobs(ctx context.Context, s *Section, a listJobsArgs) (data.Value, error) {
	if a.Where != "" && a.Where != "opts" && a.Where != "pillar" {
		return nil, fmt.Errorf("where: got %q, want opts or pillar", a.Where)
	}
	listing := &data.Map{}
	for _, r := range s.Routines {
		name := r.GetName()
		if (a.Where != "" && r.GetInPillar() != (a.Where == "pillar")) || (isHidden(name) && !a.ShowAll) {
			continue
		}
		job := s.describeJob(ctx, r)
		if problem, broken := job.GetText("error"); broken {
			s.env.Notify(fmt.Sprintf("the scheduled job %s is broken: %s", name, problem))
		}
		if a.ReturnYAML {
			job.Set("saved", r.GetSaved())
		}
		if schedule.IsSetting(name) {
			listing.Set(name, Definition(r))
		} else if a.ShowDisabled || data.Truthy(job.Value("enabled")) {
			listing.Set(name, job)
		}
	}
	return shown(Schedule, listing, a.ReturnYAML)
}

type isEnabledArgs struct {
	Name string `arg:"name" doc:"a job; without it, the whole schedule"`
}

func isEnabled(ctx context.Context, s *Section, a isEnabledArgs) (data.Value, error) {
	if a.Name == "" {
		return s.Find(switchName) == nil || data.Truthy(Definition(s.Find(switchName))), nil
	}
	if r := s.FindJob(a.Name); r != nil {
		return s.describeJob(ctx, r), nil
	}
	return &data.Map{}, nil
}

type statusArgs struct {
	Name       string `arg:"name,required" doc:"the job"`
	TimeFormat string `arg:"time_fmt" default:"'%Y-%m-%dT%H:%M:%S'" doc:"the format of times, for strftime"`
}

// statusOf returns a job's settings and what has become of it, or an empty map if there is no such job.
func statusOf(ctx context.Context, env fn.Env, a statusArgs) (*data.Map, error) {
	s, err := ask(ctx, env, &wire.RoutineRequest{Section: Schedule, TimeFormat: a.TimeFormat})
	if err != nil {
		return nil, err
	}
	r := s.FindJob(a.Name)
	if r == nil {
		return &data.Map{}, nil
	}
	job := s.describeJob(ctx, r)
	if s.GetOffline() {
		env.Notify("no minion is running, so no job is due")
		return job, nil
	}
	status, err := data.UnpackMap(r.GetStatus())
	job.Update(status)
	return job, err
}

func jobStatus(ctx context.Context, env fn.Env, a statusArgs) (data.Value, error) {
	return statusOf(ctx, env, a)
}

func nextFireTime(ctx context.Context, env fn.Env, a statusArgs) (data.Value, error) {
	job, err := statusOf(ctx, env, a)
	if err != nil {
		return nil, err
	} else if job.Len() == 0 {
		return verdict(noSuchJob(a.Name), nil, nil)
	}
	return data.MapOf("result", true, "next_fire_time", job.Value("_next_fire_time")), nil
}

func noSuchJob(name string) error { return refusal("Job " + name + " does not exist.") }

type runJobArgs struct {
	Name  string `arg:"name,required" doc:"the job"`
	Force bool   `arg:"force" doc:"run it even if it is disabled"`
}

func runJob(ctx context.Context, s *Section, a runJobArgs) (data.Value, error) {
	var err error
	switch r := s.FindJob(a.Name); {
	case r == nil:
		err = noSuchJob(a.Name)
	case !a.Force && !data.Truthy(s.describeJob(ctx, r).Value("enabled")):
		return verdict(nil, "Job "+a.Name+" is disabled.", nil)
	default:
		_, err = ask(ctx, s.env, &wire.RoutineRequest{Section: Schedule, Run: a.Name})
	}
	return verdict(err, "Scheduling Job "+a.Name+" on minion.", nil)
}
