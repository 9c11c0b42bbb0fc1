package history

import (
	"fmt"
	"slices"
)

// A Promise is something that no fault may break.
type Promise string

// The promises.
const (
	RightHost  Promise = "no job runs on a wrong host"
	AtMostOnce Promise = "no job runs twice"
	KeepReturn Promise = "no return is lost"
	KeepKey    Promise = "no change of a key is lost"
	OneOutcome Promise = "each target has one true outcome"
)

// A Violation is a broken promise.
type Violation struct {
	Promise Promise
	Job     *Job // nil for a key
	Detail  string
	MayPass bool // a later lookup could put it right
}

func (v Violation) String() string { return string(v.Promise) + ", but " + v.Detail }

type checker struct {
	*History
	job   *Job
	runs  map[string][]Run // of the job, by host
	found []Violation
}

// Check returns every promise that a history breaks.
func Check(h *History) []Violation {
	c := &checker{History: h}
	for _, read := range h.KeyReads {
		if !slices.Contains(possible(Accepted, h.Keys, read.Host, read.Span, false), read.Value) {
			c.broken(KeepKey, "%s lists that of %s as %s at %s", read.Master, read.Host, read.Value, show(read.End))
		}
	}
	for _, job := range h.Jobs {
		c.job, c.runs = job, map[string][]Run{}
		for _, run := range h.Runs {
			if run.Job == job.Name {
				c.checkRun(run)
			}
		}
		c.checkCommand()
		c.checkLookups()
		c.checkEnding()
	}
	return c.found
}

func (c *checker) broken(promise Promise, format string, args ...any) {
	if c.job != nil {
		format = "job " + c.job.Name + " " + format
	}
	c.found = append(c.found, Violation{Promise: promise, Job: c.job, Detail: fmt.Sprintf(format, args...)})
}

func (c *checker) brokenSoFar(promise Promise, format string, args ...any) {
	c.broken(promise, format, args...)
	c.found[len(c.found)-1].MayPass = true
}

// possible returns the values that a host may have had at some moment of a span. A value is ruled out only by a
// write that began after its own had ended, and ended before the span. With asKnown, they are those that the master may hold.
func possible(first string, writes []Write, host string, during Span, asKnown bool) (values []string) {
	initial := Write{Span: Span{-Never, -Never}, Host: host, Value: first}
	for _, w := range append([]Write{initial}, writes...) {
		replaces := func(later Write) bool {
			return later.Host == host && later.Start > w.End && later.End < during.Start && (later.Known || !asKnown)
		}
		if w.Host == host && w.Start <= during.End && !slices.ContainsFunc(writes, replaces) {
			values = append(values, w.Value)
		}
	}
	return values
}

func (c *checker) checkRun(run Run) {
	target, since := c.job.Target, Span{c.job.Start, run.At}
	switch roles := possible(FirstRole, c.Roles, run.Host, since, false); {
	case !slices.Contains(c.Hosts, run.Host) || !target.fitsID(run.Host):
		c.broken(RightHost, "ran on %s, which its target does not name", run.Host)
	case !slices.ContainsFunc(roles, target.fitsRole):
		c.broken(RightHost, "ran on %s, whose role was %q", run.Host, roles)
	case !slices.Contains(possible(Accepted, c.Keys, run.Host, since, false), Accepted):
		c.broken(RightHost, "ran on %s, whose key was not accepted", run.Host)
	}
	if c.runs[run.Host] = append(c.runs[run.Host], run); len(c.runs[run.Host]) > 1 {
		c.broken(AtMostOnce, "ran again on %s", run.Host)
	}
	if c.job.Refused {
		c.broken(OneOutcome, "was refused, and ran on %s", run.Host)
	}
}

// isSureTarget reports whether the job must account for a host, however the changes around it fell.
func (c *checker) isSureTarget(host string) bool {
	j := c.job
	keyChanged := slices.ContainsFunc(c.Keys, func(w Write) bool { return w.Host == host && w.Start <= j.End })
	ruledOut := func(role string) bool { return !j.Target.fitsRole(role) }
	return slices.Contains(j.Target.List, host) ||
		j.Target.fitsID(host) && !keyChanged && !slices.ContainsFunc(possible(FirstRole, c.Roles, host, j.Span, true), ruledOut)
}

// checkOutcomes holds one account of the job, which is printed or stored, to what really happened.
func (c *checker) checkOutcomes(how string, outcomes []Outcome) {
	for i, o := range outcomes {
		runs := c.runs[o.Host]
		neverRan := o.Declined || slices.Contains([]Kind{NotConnected, NoSuchMinion, Left, NotStarted}, o.Kind)
		switch {
		case find(outcomes[:i], o.Host).Kind != "":
			c.broken(OneOutcome, "has two %s outcomes for %s", how, o.Host)
		case !c.job.Target.fitsID(o.Host):
			c.broken(OneOutcome, "has the %s outcome %q, for a host that its target does not name", how, o)
		case neverRan && len(runs) > 0:
			c.broken(OneOutcome, "has the %s outcome %q, and ran there", how, o)
		case o.Kind == Returned && !o.Declined && !slices.ContainsFunc(runs, func(r Run) bool { return r.Value == o.Value }):
			c.broken(OneOutcome, "has the %s outcome %q, which no run there gave", how, o)
		}
	}
	for _, host := range c.Hosts {
		switch {
		case find(outcomes, host).Kind != "":
		case len(c.runs[host]) > 0:
			c.broken(OneOutcome, "ran on %s, and has no %s outcome for it", host, how)
		case c.isSureTarget(host) && !slices.Contains(c.job.Unknown, host):
			c.broken(OneOutcome, "has no %s outcome for %s", how, host)
		}
	}
}

func find(outcomes []Outcome, host string) Outcome {
	if i := slices.IndexFunc(outcomes, func(o Outcome) bool { return o.Host == host }); i >= 0 {
		return outcomes[i]
	}
	return Outcome{Host: host}
}

func (c *checker) checkCommand() {
	if c.job.End == Never {
		c.broken(OneOutcome, "has a command that did not end")
	} else if c.job.Waited {
		c.checkOutcomes("printed", c.job.Printed)
	}
}

// checkLookups requires each lookup to have every return that was shown before it.
func (c *checker) checkLookups() {
	shown := map[string]string{}
	note := func(outcomes []Outcome) {
		for _, o := range outcomes {
			if o.Kind == Returned && !o.Unstored {
				shown[o.Host] = o.Value
			}
		}
	}
	note(c.job.Printed)
	for i, lookup := range c.job.Lookups {
		if i > 0 && slices.Equal(lookup.Outcomes, c.job.Lookups[i-1].Outcomes) {
			continue
		} else if len(lookup.Outcomes) == 0 {
			c.broken(KeepReturn, "is not stored at %s", show(lookup.At))
			continue
		}
		c.checkOutcomes("stored", lookup.Outcomes)
		for _, host := range c.Hosts {
			if value, was := shown[host]; was && find(lookup.Outcomes, host).Value != value {
				c.broken(KeepReturn, "had a return from %s, and at %s has %q", host, show(lookup.At), find(lookup.Outcomes, host))
			}
		}
		note(lookup.Outcomes)
	}
}

// checkEnding requires the last lookup to be final, and to have all that a live minion was keeping.
func (c *checker) checkEnding() {
	if len(c.job.Lookups) == 0 {
		if c.job.JID != "" || len(c.runs) > 0 {
			c.brokenSoFar(KeepReturn, "has not been found in the store")
		}
		return
	}
	for _, o := range c.job.Lookups[len(c.job.Lookups)-1].Outcomes {
		if o.Kind == Running || o.Kind == Waiting {
			c.brokenSoFar(OneOutcome, "is still %s on %s", o.Kind, o.Host)
		} else if o.Kind == Lost && len(c.runs[o.Host]) > 0 && !slices.Contains(c.Crashed, o.Host) {
			c.brokenSoFar(KeepReturn, "ran on %s, whose minion lived on, and has no return from it", o.Host)
		}
	}
}
