package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"howett.net/plist"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// launchd is the service manager of macOS. It remembers the property lists that it has read.
type launchd struct {
	root string
	jobs []launchdJob // nil until all have been read
}

// A launchdJob is a daemon or an agent, as its property list has it.
type launchdJob struct {
	Label     string
	Disabled  any
	KeepAlive any // a truth value, or a map of conditions

	path string
}

// launchdFolders leave out users' own, so that no user's file decides what root does.
func launchdFolders() []string {
	return []string{"Library/LaunchDaemons", "System/Library/LaunchDaemons", "Library/LaunchAgents", "System/Library/LaunchAgents"}
}

func readJob(path string) (job launchdJob, ok bool) {
	content, err := os.ReadFile(path)
	if err == nil {
		_, err = plist.Unmarshal(content, &job)
	}
	job.path = path
	return job, err == nil && job.Label != ""
}

func (l *launchd) allJobs() []launchdJob {
	if l.jobs == nil {
		for _, dir := range launchdFolders() {
			names, _ := namesIn(filepath.Join(l.root, dir)) // One that cannot be read has no jobs to offer.
			for _, name := range names {
				if job, ok := readJob(filepath.Join(l.root, dir, name)); ok && strings.HasSuffix(name, ".plist") {
					l.jobs = append(l.jobs, job)
				}
			}
		}
	}
	return l.jobs
}

// find takes a label or the name of a file, in any case.
func (l *launchd) find(name string) (launchdJob, error) {
	name = cmp.Or(map[string]string{"salt-minion": "com.saltstack.salt.minion", "brine-minion": "io.github.brine-fleet.minion"}[name], name)
	for _, dir := range launchdFolders() { // Nearly every file is named for its label.
		if job, ok := readJob(filepath.Join(l.root, dir, name+".plist")); ok && strings.EqualFold(job.Label, name) {
			return job, nil
		}
	}
	if i := slices.IndexFunc(l.allJobs(), func(job launchdJob) bool {
		return strings.EqualFold(job.Label, name) || strings.EqualFold(filepath.Base(job.path), name+".plist")
	}); i >= 0 {
		return l.jobs[i], nil
	}
	return launchdJob{}, fn.SaltError("Service not found: %s", name)
}

// locate also returns the job's domain: the system's or, for an agent, that of whoever is at the screen.
func (l *launchd) locate(name string) (job launchdJob, domain string, err error) {
	if job, err = l.find(name); err != nil || filepath.Base(filepath.Dir(job.path)) != "LaunchAgents" {
		return job, "system", err
	}
	console, err := hostos.StatOf(filepath.Join(l.root, "dev/console"))
	if err != nil {
		return job, "", fmt.Errorf("finding the user of the console: %w", err)
	}
	return job, fmt.Sprint("gui/", console.UID), nil
}

// staysUp reports whether launchd keeps a process of the job, rather than starting one on demand.
func (job launchdJob) staysUp() bool {
	conditions, _ := job.KeepAlive.(map[string]any)
	paths, _ := conditions["PathState"].(map[string]any)
	for path, wanted := range paths {
		if _, err := os.Stat(path); wanted == (err == nil) {
			return true
		}
	}
	return job.KeepAlive == true
}

func (l *launchd) all(context.Context) (labels []string, _ error) {
	for _, job := range l.allJobs() {
		labels = append(labels, job.Label)
	}
	return sortedSet(labels), nil
}

func (l *launchd) available(_ context.Context, name string) (bool, error) {
	_, missing := l.find(name)
	return missing == nil, nil
}

// overrides returns the labels that have been enabled or disabled in a domain, and whether each is disabled.
func overrides(ctx context.Context, domain string) (map[string]bool, error) {
	out, err := hosttool.Do(ctx, "launchctl", "print-disabled", domain)
	disabled := map[string]bool{}
	for line := range strings.Lines(out.Stdout) {
		label, state, _ := strings.Cut(strings.TrimSpace(line), " => ")
		if isDisabled, known := map[string]bool{"disabled": true, "true": true, "enabled": false, "false": false}[state]; known {
			disabled[strings.Trim(label, `"`)] = isDisabled
		}
	}
	return disabled, err
}

func (job launchdJob) disabledBy(overrides map[string]bool) bool {
	if disabled, overridden := overrides[job.Label]; overridden {
		return disabled
	}
	return job.Disabled == true
}

func (l *launchd) enabled(ctx context.Context, name string) (bool, error) {
	job, domain, err := l.locate(name)
	if err != nil {
		return false, err
	}
	all, err := overrides(ctx, domain)
	return !job.disabledBy(all), err
}

// look reports whether a job is loaded, and its process if it has one.
func look(ctx context.Context, target string) (loaded bool, pid int, err error) {
	const noDomain, noDomainYet, noService = 112, 125, 113
	out, err := hosttool.Do(ctx, "launchctl", "print", target)
	if out.Code == noService || out.Code == noDomain || out.Code == noDomainYet {
		return false, 0, nil
	} else if err != nil {
		return false, 0, err
	}
	_, rest, _ := strings.Cut(out.Stdout, "\n\tpid = ")
	_, _ = fmt.Sscan(rest, &pid) // It may have none.
	return true, pid, nil
}

// running is true, as in Salt, also of a loaded job that only runs on demand.
func (l *launchd) running(ctx context.Context, name string) (bool, error) {
	if available, err := l.available(ctx, name); !available {
		return false, err
	}
	job, domain, err := l.locate(name)
	if err != nil {
		return false, err
	}
	loaded, pid, err := look(ctx, domain+"/"+job.Label)
	return loaded && (pid != 0 || !job.staysUp()), err
}

func (l *launchd) pid(ctx context.Context, name string) (pid int) {
	if job, domain, err := l.locate(name); err == nil {
		_, pid, _ = look(ctx, domain+"/"+job.Label) // If it cannot be asked, the action says so.
	}
	return pid
}

// act restarts a job by unloading it, so that a changed property list counts.
func (l *launchd) act(ctx context.Context, name string, action Action, o Options) error {
	job, domain, err := l.locate(name)
	if err != nil {
		return err
	} else if action == Reload || action == ForceReload {
		return errors.New("launchd cannot reload a service; restart it")
	}
	target := domain + "/" + job.Label
	loaded, _, err := look(ctx, target)
	if err == nil && loaded && action != Start {
		loaded, err = false, unload(ctx, target, o)
	}
	if err != nil || action == Stop {
		return err
	}
	if !loaded {
		err = change(ctx, "launchctl", "bootstrap", domain, job.path)
	}
	if err == nil && (loaded || job.staysUp()) { // It returns once there is a process.
		err = change(ctx, "launchctl", "kickstart", target)
	}
	return err
}

func unload(ctx context.Context, target string, o Options) error {
	const inProgress = 36
	if out, err := hosttool.Do(ctx, "launchctl", "bootout", target); err != nil && out.Code != inProgress {
		return err
	}
	return o.await(ctx, func() (bool, error) {
		loaded, _, err := look(ctx, target)
		return !loaded, err
	})
}

func (l *launchd) commandFor(name string, action Action) ([]string, error) {
	job, domain, err := l.locate(name)
	if action == Stop {
		return []string{"launchctl", "bootout", domain + "/" + job.Label}, err
	}
	return []string{"launchctl", "kickstart", "-k", domain + "/" + job.Label}, err
}

func (l *launchd) setEnabled(ctx context.Context, name string, enabled bool, _ Options) error {
	job, domain, err := l.locate(name)
	if err != nil {
		return err
	}
	return change(ctx, "launchctl", map[bool]string{true: "enable", false: "disable"}[enabled], domain+"/"+job.Label)
}

// list returns the system's jobs that are "disabled", "running" or "enabled". As in Salt, the last means loaded.
func (l *launchd) list(ctx context.Context, which string) (data.Value, error) {
	var labels []string
	if which == "disabled" {
		all, err := overrides(ctx, "system")
		for _, job := range l.allJobs() {
			if job.disabledBy(all) {
				labels = append(labels, job.Label)
			}
		}
		return data.ListOf(sortedSet(labels)...), err
	}
	out, err := hosttool.Do(ctx, "launchctl", "list")
	for line := range strings.Lines(out.Stdout) {
		if row := strings.Split(strings.TrimSpace(line), "\t"); len(row) == 3 && row[0] != "PID" && (row[0] != "-" || which != "running") {
			labels = append(labels, row[2])
		}
	}
	return data.ListOf(sortedSet(labels)...), err
}
