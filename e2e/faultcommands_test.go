package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/e2e/history"
)

// An exchange is a command that has been run. One that had to be killed never ends.
type exchange struct {
	transcript
	history.Span
}

func (r *round) run(at *site, words ...string) exchange {
	ctx, cancel := context.WithTimeout(r.t.Context(), healPatience)
	defer cancel()
	var stdout, stderr strings.Builder
	command := at.fleet.Command(ctx, words[0], words[1:]...)
	command.Stdout, command.Stderr = &stdout, &stderr
	span := history.Span{Start: r.now()}
	_ = command.Run() // Its exit code tells.
	if span.End = r.now(); ctx.Err() != nil {
		span.End = history.Never
	}
	got := exchange{transcript{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}, span}
	r.record(func() {
		r.Notes = append(r.Notes, history.Note{At: span.Start, Text: fmt.Sprintf("%s$ %s => %d %.400q", at.name, strings.Join(words, " "), got.exit, got.stderr)})
	})
	return got
}

// A jobOrder is how a job is sent.
type jobOrder struct {
	at      *site
	target  history.Target
	flags   []string
	seconds float64
	padding int
}

func (r *round) newJob(target history.Target) *history.Job {
	job := &history.Job{Name: fmt.Sprintf("s%d.%d", r.seed, len(r.rounds)), Target: target}
	r.Jobs, r.rounds[job.Name] = append(r.Jobs, job), r
	return job
}

func targetWords(t history.Target) []string {
	switch {
	case t.List != nil:
		return []string{"-L", strings.Join(t.List, ",")}
	case t.NotRole:
		return []string{"-C", t.Prefix + "* and not G@role:" + t.Role}
	case t.Role != "":
		return []string{"-G", "role:" + t.Role}
	}
	return []string{t.Prefix + "*"}
}

var (
	printedJID    = regexp.MustCompile(`(?m)^(?:jid|Executed command with job ID): (\d{20})$`)
	refusal       = regexp.MustCompile(`No command was sent|was not sent|ERROR: no quorum|is not running`)
	leftNotice    = regexp.MustCompile(`notice: (\w+) no longer matches`)
	unknownNotice = regexp.MustCompile(`no facts for ([^:]+):`)
	printedKinds  = map[string]history.Kind{
		"Not connected": history.NotConnected, "No response": history.Lost, "No such minion: unknown id": history.NoSuchMinion,
		"Not started": history.NotStarted, "Still running": history.Running, "Waiting": history.Waiting,
	}
)

func (r *round) sendJob(job *history.Job, o jobOrder) {
	script := fmt.Sprintf("sh %s/job %s %v %d", r.dir, job.Name, o.seconds, o.padding)
	r.record(func() { r.padding[job.Name] = o.padding })
	got := r.run(o.at, slices.Concat([]string{"salt", "--show-jid", "--out=jsonl"}, o.flags, targetWords(o.target), []string{"cmd.run", script})...)
	job.Span = got.Span
	if found := printedJID.FindStringSubmatch(got.stdout); found != nil {
		job.JID = found[1]
	}
	job.Refused = job.JID == "" && refusal.MatchString(got.stdout+got.stderr)
	job.Waited = job.JID != "" && !slices.Contains(o.flags, "--async") || job.JID == "" && got.exit == 2
	for line := range strings.Lines(got.stdout) {
		var values map[string]string
		_ = json.Unmarshal([]byte(line), &values) // Other lines hold no outcome, and the checker misses any that should.
		for host, value := range values {
			outcome := r.returned(job, host, value)
			if rest, absent := strings.CutPrefix(value, "Minion did not return. ["); absent {
				label, reason, _ := strings.Cut(rest, "]")
				outcome = history.Outcome{Host: host, Kind: printedKinds[label], Value: reason}
			}
			outcome.Unstored = strings.Contains(got.stderr, host+": this return is not stored yet")
			job.Printed = append(job.Printed, outcome)
		}
	}
	for _, found := range leftNotice.FindAllStringSubmatch(got.stderr, -1) {
		job.Printed = append(job.Printed, history.Outcome{Host: found[1], Kind: history.Left})
	}
	if found := unknownNotice.FindStringSubmatch(got.stderr); found != nil {
		job.Unknown = strings.Split(found[1], ", ")
	}
	// The spare minion goes missing without any fault.
	suffered := func(o history.Outcome) bool {
		return o.Host != spareHost && (o.Kind == history.Lost || o.Kind == history.NotConnected || o.Unstored || o.Declined)
	}
	if job.JID == "" && got.exit == 1 || slices.ContainsFunc(job.Printed, suffered) {
		r.bit.Store(true)
	}
}

// returned takes off a value's padding. If any of that is missing, the value is no run's.
func (r *round) returned(job *history.Job, host, value string) history.Outcome {
	r.record(func() { value = strings.TrimSuffix(value, " "+strings.Repeat("0", r.padding[job.Name])) })
	return history.Outcome{Host: host, Kind: history.Returned, Value: value, Declined: strings.HasPrefix(value, "ERROR: The job did not run")}
}

// lookUp records a job's stored outcomes, if a master answers.
func (r *round) lookUp(job *history.Job) {
	at := r.fronts[(r.seed+len(r.Notes))%len(r.fronts)]
	if job.JID == "" { // Its master failed before it had told the jid.
		var listed map[string]struct{ Arguments []string }
		_ = json.Unmarshal([]byte(r.run(at, "salt-run", "--out=json", "jobs.list_jobs", "search_function=cmd.run", "count=20").stdout), &listed)
		for jid, found := range listed {
			if strings.Contains(found.Arguments[0], " "+job.Name+" ") {
				job.JID = jid
			}
		}
	}
	var stored struct {
		Error    string
		Outcomes map[string]history.Kind
		Result   map[string]struct{ Return string }
	}
	if job.JID == "" {
		return
	}
	got := r.run(at, "salt-run", "--out=json", "jobs.list_job", job.JID)
	if json.Unmarshal([]byte(got.stdout), &stored) != nil || got.exit != 0 && stored.Error == "" {
		return
	}
	lookup := history.Lookup{At: got.End}
	for _, host := range slices.Sorted(maps.Keys(stored.Outcomes)) {
		outcome := history.Outcome{Host: host, Kind: stored.Outcomes[host]}
		if outcome.Kind == history.Returned {
			outcome = r.returned(job, host, stored.Result[host].Return)
		}
		lookup.Outcomes = append(lookup.Outcomes, outcome)
	}
	job.Lookups = append(job.Lookups, lookup)
}

func (r *round) setRole(at *site, host, role string) {
	got := r.run(at, "salt", "--out=jsonl", host, "grains.setval", "role", role)
	if got.exit == 2 || strings.Contains(got.stdout, "[Not connected]") {
		return
	} else if got.exit != 0 {
		got.End = history.Never
	}
	r.record(func() {
		r.Roles = append(r.Roles, history.Write{Span: got.Span, Host: host, Value: role, Known: got.stderr == ""})
	})
}

func (r *round) editRole(minion *site, role string) {
	r.record(func() {
		began, path := r.now(), filepath.Join(minion.Dir, "grains")
		if err := cmp.Or(os.WriteFile(path+".new", []byte("role: "+role), 0o644), os.Rename(path+".new", path)); err != nil {
			r.t.Error(err)
		}
		r.Roles = append(r.Roles, history.Write{Span: history.Span{Start: began, End: r.now()}, Host: minion.name, Value: role})
	})
}

func (r *round) changeKey(at *site, flag, to string) {
	got := r.run(at, "salt-key", "-y", flag, spareHost)
	if !strings.Contains(got.stdout, "are going to be") {
		return // It asked for no change.
	} else if got.exit != 0 {
		got.End = history.Never
	}
	r.record(func() {
		r.Keys = append(r.Keys, history.Write{Span: got.Span, Host: spareHost, Value: to, Known: true})
	})
}

// readKeys records which of its keys a master has accepted, and returns the command.
func (r *round) readKeys(at *site) exchange {
	got := r.run(at, "salt-key", "-L", "--out=json")
	var listed struct{ Minions []string }
	if got.exit == 0 {
		must(r.t, json.Unmarshal([]byte(got.stdout), &listed))
		for _, id := range at.holds {
			read := history.Read{Span: got.Span, Master: at.name, Host: id, Value: history.NotAccepted}
			if slices.Contains(listed.Minions, id) {
				read.Value = history.Accepted
			}
			r.KeyReads = append(r.KeyReads, read)
		}
	}
	return got
}

// readLedger gives each round the runs of its jobs that are new, however late they are.
func (f *faultFleet) readLedger() {
	ledger, _ := os.ReadFile(filepath.Join(f.dir, "ledger")) // There is none until a job has run.
	for line := range strings.Lines(string(ledger[f.ledgerRead:])) {
		if !strings.HasSuffix(line, "\n") {
			break
		}
		f.ledgerRead += len(line)
		run, nanoseconds := history.Run{Value: strings.TrimSpace(line)}, int64(0)
		_, err := fmt.Sscan(line, &run.Job, &run.Host, &nanoseconds)
		must(f.t, err)
		r := f.rounds[run.Job]
		run.At = time.Unix(0, nanoseconds).Sub(r.began)
		r.Runs = append(r.Runs, run)
	}
}
