package runners

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// saltFilters are those of Salt's jobs.list_jobs, in its order.
type saltFilters struct {
	Function []string `arg:"search_function" doc:"globs for the function, as a list or with commas"`
	Target   []string `arg:"search_target" doc:"globs for the target as it was typed"`
	Start    string   `arg:"start_time" doc:"the earliest time, such as 2027-01-31 14:00, in UTC unless it has an offset, or 2h for so long ago"`
	End      string   `arg:"end_time" doc:"the latest time"`
}

type ownFilters struct {
	User   []string `arg:"search_user,keyword" doc:"globs for the user"`
	Minion []string `arg:"search_minion,keyword" doc:"globs for the id of a minion that was selected"`
}

// A jobFilter takes what fits all of its parts. An empty part fits everything.
type jobFilter struct {
	function, target, user, minion []string
	start, end                     time.Time
}

func newJobFilter(s saltFilters, o ownFilters, now time.Time) (f jobFilter, err error) {
	f = jobFilter{function: data.SplitCommas(s.Function...), target: data.SplitCommas(s.Target...), user: data.SplitCommas(o.User...), minion: data.SplitCommas(o.Minion...)}
	if f.start, err = parseTime("start_time", s.Start, now); err == nil {
		f.end, err = parseTime("end_time", s.End, now)
	}
	if err == nil && !f.end.IsZero() && f.end.Before(f.start) {
		err = fmt.Errorf("end_time %q is before start_time %q", s.End, s.Start)
	}
	return f, err
}

// A deed is a job, or an entry of the audit record.
type deed interface {
	GetCalls() []*wire.Call
	GetTarget() *wire.Target
	GetUser() string
	GetMinions() []string
}

func (f jobFilter) takes(d deed, at time.Time) bool {
	targets := []string{d.GetTarget().GetExpr()}
	if len(f.target) > 0 && d.GetTarget().GetType() == "list" {
		targets = data.SplitCommas(targets...)
	}
	return !at.Before(f.start) && (f.end.IsZero() || !at.After(f.end)) &&
		anyFits(f.function, functionsOf(d)...) && anyFits(f.target, targets...) && anyFits(f.user, d.GetUser()) && anyFits(f.minion, d.GetMinions()...)
}

func functionsOf(d deed) (names []string) {
	for _, call := range d.GetCalls() {
		names = append(names, call.GetFunction())
	}
	return names
}

func anyFits(patterns []string, texts ...string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(texts, func(text string) bool { return text != "" && matchesAny(patterns, text) })
}

// parseTime reads the spellings that Salt's users give, a StartTime, a jid, or a duration before now. "" is the zero time.
func parseTime(name, text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if start, isJID := jobs.StartTime(text); isJID {
		return start, nil
	}
	if ago, err := time.ParseDuration(strings.TrimPrefix(text, "-")); err == nil {
		return now.Add(-ago), nil
	}
	dates := []string{"2006-1-2", "2006/1/2", "20060102", "1/2/2006", "2006, Jan 2", "2006 Jan 2", "Jan 2 2006", "Jan 2, 2006", "January 2 2006", "January 2, 2006", "2 Jan 2006", "2 January 2006"}
	today := now.UTC().Format(time.DateOnly)
	for _, date := range dates {
		for _, clock := range []string{"", " 15:04", " 15:04:05", "T15:04", "T15:04:05"} {
			for _, zone := range []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", " UTC"} {
				dated, err := time.Parse(date+clock+zone, text)
				timed, _ := time.Parse(date+clock+zone, today+" "+text)
				if err == nil || !timed.IsZero() {
					return cmp.Or(dated, timed), nil
				}
			}
		}
	}
	return time.Time{}, fmt.Errorf("%s: got %q, want a time such as '2027-01-31 14:00', or 2h for so long ago", name, text)
}
