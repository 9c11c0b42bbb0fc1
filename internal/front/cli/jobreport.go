//go:build linux

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/front/output"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const rule = "-------------------------------------------"

// A jobReport prints a job's outcomes, one for each minion, and decides the exit code.
type jobReport struct {
	*console
	flags *execFlags
	jid   string
	docs  *data.Map // not nil if the job asks for documentation, which is printed once for all minions

	rollout bool
	batches bool // print a rollout as Salt prints batches

	awaited  map[string]bool // true for those that have been sent the job
	byKind   map[wire.Outcome_Kind][]string
	failed   []string
	together fn.Result      // for --static and --out=summary
	shared   *data.Interner // for results that are held together
	bar      progressBar
}

func newJobReport(f *execFlags, c *console, request *wire.JobRequest, first *wire.JobUpdate) *jobReport {
	selection := first.GetSelection()
	r := &jobReport{
		console: c, flags: f, jid: first.GetJid(), together: fn.Result{Value: &data.Map{}},
		awaited: make(map[string]bool, len(selection.GetMatch())), byKind: map[wire.Outcome_Kind][]string{},
	}
	for _, id := range slices.Concat(selection.GetMatch(), selection.GetNoSuch()) {
		r.awaited[id] = !first.GetRollout()
	}
	if r.isStatic() {
		r.shared = &data.Interner{}
	} else {
		setGCPercent(printingGCPercent)
	}
	r.rollout = first.GetRollout()
	r.batches = r.rollout && request.GetBatch() != "" && c.options.Format == "" && !f.static
	if calls := request.GetCalls(); len(calls) == 1 && calls[0].GetFunction() == "sys.doc" && c.options.Format == "" {
		r.docs = &data.Map{}
	}
	return r
}

var errNoReturn = &exitError{code: exitNoMatch, cause: errors.New("No return received")} //nolint:staticcheck // Salt's words.

func (r *jobReport) noMatch(t *wire.Target) error {
	r.say("No minions matched the target. No command was sent, no jid was assigned.")
	r.show(fn.Result{Value: &data.Map{}})
	return &exitError{code: exitNoMatch, cause: errNoReturn.cause, hint: missingFlag(t)}
}

const compoundHint = "for a compound target, add -C"

// missingFlag notices a glob that reads like another type of target.
func missingFlag(t *wire.Target) string {
	expr := t.GetExpr()
	switch {
	case t.GetType() != "":
	case strings.ContainsAny(expr, "@ "):
		return compoundHint
	case strings.Contains(expr, ","):
		return "for a list of ids, add -L"
	case strings.Contains(expr, ":"):
		return "for a grain, add -G"
	}
	return ""
}

func (r *jobReport) begin() {
	switch {
	case r.flags.verbose:
		r.say("Executing job with jid " + r.jid + "\n" + rule + "\n")
	case r.flags.showJID || r.cfg.ShowJid:
		r.say("jid: " + r.jid)
	}
	r.flush()
}

func (r *jobReport) hidesAbsent() bool { return r.flags.hideTimeout || !r.cfg.ShowTimeout }

func (r *jobReport) isStatic() bool { return r.flags.static || r.options.Format == "summary" }

func (r *jobReport) progress() progress {
	const few = 3
	p := progress{failed: len(r.failed) + len(r.absent())}
	for _, ids := range r.byKind {
		p.done += len(ids)
	}
	for id, sent := range r.awaited {
		if !sent {
			p.waiting++
		} else if p.running++; p.running <= few {
			p.last = append(p.last, id)
		}
	}
	if slices.Sort(p.last); p.running > few {
		p.last = nil
	}
	return p
}

func (r *jobReport) add(outcomes []*wire.Outcome) {
	for len(outcomes) > 0 {
		started := r.noteStarted(outcomes)
		if started < len(outcomes) {
			r.conclude(outcomes[started])
		}
		outcomes = outcomes[min(started+1, len(outcomes)):]
	}
	r.flush()
}

// noteStarted takes the leading outcomes that only say that a rollout has reached a minion, and returns their number.
func (r *jobReport) noteStarted(outcomes []*wire.Outcome) int {
	ids := &data.List{}
	for _, outcome := range outcomes {
		if outcome.GetKind().Final() {
			break
		}
		r.awaited[outcome.GetId()], ids.Items = true, append(ids.Items, outcome.GetId())
	}
	if r.batches && len(ids.Items) > 0 {
		r.say("\nExecuting run on " + output.Text(data.Repr(ids)) + "\n")
	}
	return len(ids.Items)
}

func (r *jobReport) conclude(outcome *wire.Outcome) {
	id, kind := outcome.GetId(), outcome.GetKind()
	delete(r.awaited, id)
	r.byKind[kind] = append(r.byKind[kind], id)
	notify(id+": ", outcome.GetResult().GetNotices()...)
	if kind == wire.Outcome_LEFT {
		notify(id, " no longer matches, because its grains have just changed; it ran nothing")
		return
	}
	result := outcome.ShownSharing(r.jid, r.shared)
	if kind == wire.Outcome_RETURNED && result.Retcode != 0 {
		r.failed = append(r.failed, id)
	}
	if r.batches && kind == wire.Outcome_RETURNED && r.docs == nil {
		r.show(fn.Result{Value: data.MapOf("jid", r.jid, "retcode", result.Retcode)})
	}
	if hidden := (kind == wire.Outcome_NOT_CONNECTED || kind == wire.Outcome_LOST) && r.hidesAbsent(); !hidden {
		r.print(id, kind, result)
	}
}

func (r *jobReport) print(id string, kind wire.Outcome_Kind, result fn.Result) {
	if docs, ok := result.Value.(*data.Map); ok && r.docs != nil {
		r.docs.Update(docs)
	} else if r.isStatic() {
		if r.options.Format == "summary" && result.Retcode != 0 {
			how := kind.Label()
			if kind == wire.Outcome_RETURNED {
				how = "failed"
			}
			result.Value = output.Failure{Value: result.Value, How: how}
		}
		r.together.Value.(*data.Map).Set(id, result.Value)
		r.together.Outputter = cmp.Or(r.together.Outputter, result.Outputter)
		r.together.Retcode = cmp.Or(r.together.Retcode, result.Retcode)
	} else {
		r.showUnder(id, result)
	}
}

// giveUp accounts for the minions whose outcomes the master will not be sending.
func (r *jobReport) giveUp(kind wire.Outcome_Kind, reason string) {
	for _, id := range slices.Sorted(maps.Keys(r.awaited)) {
		if r.awaited[id] {
			r.conclude(&wire.Outcome{Id: id, Kind: kind, Reason: reason})
		} else {
			r.conclude(&wire.Outcome{Id: id, Kind: wire.Outcome_WAITING})
		}
	}
	if r.flush(); r.rollout {
		notify("", "the rollout goes on; watch it with salt --follow "+r.jid+", or stop it with salt-run jobs.cancel "+r.jid)
	}
}

// absent returns the minions that are part of the job and did not return.
func (r *jobReport) absent() []string {
	return slices.Concat(r.byKind[wire.Outcome_NOT_CONNECTED], r.byKind[wire.Outcome_LOST],
		r.byKind[wire.Outcome_NO_SUCH_MINION], r.byKind[wire.Outcome_RUNNING], r.byKind[wire.Outcome_NOT_STARTED], r.byKind[wire.Outcome_WAITING])
}

func (r *jobReport) end() error {
	r.showDocs(r.docs)
	if r.isStatic() {
		r.together.Value = r.together.Value.(*data.Map).Sorted()
		r.show(r.together)
	}
	if (r.flags.summary || r.cfg.CLISummary) && r.flags.output.format == "" && r.docs == nil {
		r.summarize()
	}
	r.flush()

	// Where the output does not name them, standard error does.
	absent := r.absent()
	unnamed := r.options.Format == "quiet" || r.options.Format == "newline_values_only" || r.flags.output.file != ""
	if len(absent) > 0 && unnamed && !r.hidesAbsent() {
		notify("job "+r.jid+" has no return from ", strings.Join(slices.Sorted(slices.Values(absent)), ", "))
	}
	if never := r.byKind[wire.Outcome_NOT_STARTED]; len(never) > 0 {
		notify("", fmt.Sprintf("the rollout never started on %d minion(s); to take it up again, run salt --retry %s", len(never), r.jid))
	}
	switch {
	case len(absent)+len(r.failed) > 0:
		return errors.New("Minions returned with non-zero exit code") //nolint:staticcheck // Salt's words.
	case len(r.byKind[wire.Outcome_RETURNED]) == 0:
		return errNoReturn
	}
	return nil
}

func (r *jobReport) summarize() {
	returned, absent := len(r.byKind[wire.Outcome_RETURNED]), len(r.absent())
	r.say("\n\n" + rule + "\nSummary\n" + rule)
	r.say(fmt.Sprintf("# of minions targeted: %d\n# of minions returned: %d\n# of minions that did not return: %d\n# of minions with errors: %d",
		returned+absent, returned, absent, len(r.failed)))
	name := func(label string, ids []string) {
		if len(ids) > 0 {
			r.say(label + ": " + output.Text(strings.Join(slices.Sorted(slices.Values(ids)), " ")))
		}
	}
	name("Minions not connected", r.byKind[wire.Outcome_NOT_CONNECTED])
	name("Minions not responding", r.byKind[wire.Outcome_LOST])
	name("Minions still running", r.byKind[wire.Outcome_RUNNING])
	name("Minions still waiting", r.byKind[wire.Outcome_WAITING])
	name("Minions not started", r.byKind[wire.Outcome_NOT_STARTED])
	name("No such minions", r.byKind[wire.Outcome_NO_SUCH_MINION])
	name("Minions with failures", r.failed)
	r.say(rule)
}
