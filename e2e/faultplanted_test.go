package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/brine-fleet/brine/e2e/history"
)

func requireCaught(t *testing.T, what string, h *history.History, violations []history.Violation, promises ...history.Promise) {
	t.Helper()
	for _, promise := range promises {
		if !slices.ContainsFunc(violations, func(v history.Violation) bool { return v.Promise == promise }) {
			t.Errorf("%s, and the checker still holds that %s; it found %q in:\n%s", what, promise, violations, h)
		}
	}
}

// checkSabotage breaks promises on a lone master's real processes, by means that no product could withstand.
func checkSabotage(f *faultFleet) {
	t, master, db1, web1 := f.t, f.masters[0], f.minions[0], f.minions[2]
	replaceState := func(s *site, from string) {
		s.Kill()
		entries, err := os.ReadDir(s.disk.Dir)
		must(t, err)
		for _, entry := range entries {
			must(t, os.RemoveAll(filepath.Join(s.disk.Dir, entry.Name())))
		}
		copyTree(t, from, s.disk.Dir)
	}
	// send returns a job that has been sent to db1, or has run there if it is not given flags.
	send := func(r *round, seconds float64, flags ...string) {
		order := jobOrder{at: master, target: history.Target{List: []string{db1.name}}, flags: append(flags, "--timeout=60"), seconds: seconds, padding: 1}
		r.sendJob(r.newJob(order.target), order)
	}
	awaitRuns := func(r *round, count int) {
		r.await("the job has run", func() bool { r.readLedger(); return len(r.Runs) >= count })
	}

	r, earlier := f.newRound(0), t.TempDir()
	master.Kill()
	copyTree(t, master.disk.Dir, earlier)
	r.restart(master)
	r.restore()
	send(r, 0)
	r.changeKey(master, "-d", history.NotAccepted)
	replaceState(master, earlier)
	r.restart(master)
	r.awaitKeys()
	r.restore()
	requireCaught(t, "the store was rolled back", &r.History, r.verdict(), history.KeepReturn, history.KeepKey)

	// A master that starts again sends a rollout again, and only the journal keeps it from running.
	r = f.newRound(0)
	send(r, 3, "--async", "--wait-for-offline=60")
	awaitRuns(r, 1)
	master.Kill()
	db1.Kill()
	must(t, os.Remove(filepath.Join(db1.disk.Dir, "minion", "journal")))
	r.restart(db1)
	r.restart(master)
	awaitRuns(r, 2)
	requireCaught(t, "a journal was wiped", &r.History, r.check(), history.AtMostOnce)

	r = f.newRound(0)
	db1.Kill()
	replaceState(web1, db1.disk.Dir)
	must(t, os.MkdirAll(filepath.Join(web1.Dir, "minion.d"), 0o755))
	must(t, os.WriteFile(filepath.Join(web1.Dir, "minion.d", "id.conf"), []byte("id: "+db1.name), 0o644))
	r.restart(web1)
	f.minions = f.minions[1:]
	r.await("the impostor answers", func() bool { return r.run(master, "salt", db1.name, "test.ping").exit == 0 })
	send(r, 0)
	requireCaught(t, "another host took a minion's id and key", &r.History, r.check(), history.RightHost, history.OneOutcome)
}

// A forgery is a copy of a recorded history, and a return in it that was printed and stored.
type forgery struct {
	history.History
	job     *history.Job
	host    string
	printed *history.Outcome
	stored  *history.Outcome
}

// newForgery fails if no job on every minion ever returned, which would leave the rounds with little to prove.
func newForgery(t *testing.T, played []*round) *forgery {
	for _, r := range played {
		f := &forgery{host: faultHosts[0]}
		text, err := json.Marshal(r.History)
		must(t, err)
		must(t, json.Unmarshal(text, &f.History))
		isReturn := func(o history.Outcome) bool {
			return o.Host == f.host && o.Kind == history.Returned && !o.Unstored && !o.Declined
		}
		for _, f.job = range f.Jobs {
			if i := slices.IndexFunc(f.job.Printed, isReturn); i >= 0 {
				last := f.job.Lookups[len(f.job.Lookups)-1].Outcomes
				f.printed, f.stored = &f.job.Printed[i], &last[slices.IndexFunc(last, isReturn)]
				return f
			}
		}
	}
	t.Fatal("no job returned")
	return nil
}

func (f *forgery) neverRan() {
	f.Runs = slices.DeleteFunc(f.Runs, func(r history.Run) bool { return r.Job == f.job.Name && r.Host == f.host })
}

// checkForgeries changes one thing at a time in a history that really happened.
func checkForgeries(t *testing.T, played []*round) {
	before := history.Span{Start: -2, End: -1}
	for _, c := range []struct {
		what    string
		promise history.Promise
		forge   func(*forgery)
	}{
		{"the target has other ids", history.RightHost, func(f *forgery) { f.job.Target.Prefix = "web" }},
		{"the target has another role", history.RightHost, func(f *forgery) { f.job.Target = history.Target{Role: "c"} }},
		{"the role had changed", history.RightHost, func(f *forgery) {
			f.job.Target, f.Roles = history.Target{Role: history.FirstRole}, []history.Write{{Span: before, Host: f.host, Value: "c"}}
		}},
		{"the key had been deleted", history.RightHost, func(f *forgery) {
			f.Keys = []history.Write{{Span: before, Host: f.host, Value: history.NotAccepted}}
		}},
		{"a run is repeated", history.AtMostOnce, func(f *forgery) { f.Runs = append(f.Runs, f.Runs[0]) }},
		{"a printed return is not stored", history.KeepReturn, func(f *forgery) {
			*f.stored, f.Crashed = history.Outcome{Host: f.host, Kind: history.Lost}, f.Hosts
		}},
		{"a return never arrives", history.KeepReturn, func(f *forgery) {
			*f.printed = history.Outcome{Host: f.host, Kind: history.Lost}
			f.job.Lookups, f.Crashed = []history.Lookup{{Outcomes: f.job.Printed}}, nil
		}},
		{"a job is gone", history.KeepReturn, func(f *forgery) { f.job.Lookups = append(f.job.Lookups, history.Lookup{}) }},
		{"an accepted key is gone", history.KeepKey, func(f *forgery) { f.KeyReads[0].Value = history.NotAccepted }},
		{"a deleted key is back", history.KeepKey, func(f *forgery) {
			f.Keys = []history.Write{{Span: before, Host: f.host, Value: history.NotAccepted}}
		}},
		{"an outcome is printed twice", history.OneOutcome, func(f *forgery) { f.job.Printed = append(f.job.Printed, *f.printed) }},
		{"a target is passed over", history.OneOutcome, func(f *forgery) {
			f.neverRan()
			f.job.Target, f.job.Printed, f.job.Lookups, f.job.Unknown = history.Target{Prefix: f.host}, nil, nil, nil
		}},
		{"a minion that ran it is not connected", history.OneOutcome, func(f *forgery) { f.printed.Kind = history.NotConnected }},
		{"a job that ran was refused", history.OneOutcome, func(f *forgery) { f.job.Refused = true }},
		{"a return is made up", history.OneOutcome, (*forgery).neverRan},
		{"a job runs for ever", history.OneOutcome, func(f *forgery) { f.stored.Kind = history.Running }},
		{"a command hangs", history.OneOutcome, func(f *forgery) { f.job.End = history.Never }},
	} {
		f := newForgery(t, played)
		if violations := history.Check(&f.History); len(violations) > 0 {
			t.Fatalf("the copy is not sound: %q", violations)
		}
		c.forge(f)
		requireCaught(t, c.what, &f.History, history.Check(&f.History), c.promise)
	}
}
