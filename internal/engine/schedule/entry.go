// Package schedule runs functions at set times, for minions and masters alike.
//
// An Entry is a parsed job, and says when it is next due without reading a clock. A Scheduler
// keeps the time, and starts the runs.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// TimeFormat is Salt's format for the times of a schedule, in the terms of strftime.
const TimeFormat = "%Y-%m-%dT%H:%M:%S"

// An Entry is one scheduled job.
type Entry struct {
	Name       string // what its results are labelled with
	Function   string
	Args       fn.Args
	Metadata   *data.Map
	MaxRunning int
	Enabled    bool
	Returns    bool // its results are stored
	Listed     bool // it shows among the running jobs

	runOnStart bool
	zone       *time.Location
	timing     string // equal for two entries that are due at the same times

	interval          time.Duration // 0 if it has a calendar, or runs only on request
	calendar          calendar
	splayMin, splayBy time.Duration

	within, skip *window
	runAfterSkip bool
	after, until *moment
}

// written holds the keys of an entry that need more than a change of type.
type written struct {
	seconds, minutes, hours, days    float64
	when, splay, within, skip        data.Value
	after, until                     data.Value
	cron, once, onceFormat, timezone string
}

// Parse reads a job's definition. whens, which may be nil, gives names to times.
func Parse(name string, definition data.Value, whens *data.Map) (*Entry, error) {
	e := &Entry{Name: name, MaxRunning: 1, Enabled: true, Returns: true, Listed: true, zone: time.Local}
	w := written{onceFormat: TimeFormat}
	fields := fn.Fields{
		"name": &e.Name, "function": &e.Function, "func": &e.Function, "fun": &e.Function,
		"args": &e.Args.Positional, "job_args": &e.Args.Positional, "kwargs": &e.Args.Keyword, "job_kwargs": &e.Args.Keyword,
		"metadata": &e.Metadata, "maxrunning": &e.MaxRunning, "enabled": &e.Enabled, "return_job": &e.Returns,
		"jid_include": &e.Listed, "run_on_start": &e.runOnStart, "run_after_skip_range": &e.runAfterSkip,
		"seconds": &w.seconds, "minutes": &w.minutes, "hours": &w.hours, "days": &w.days,
		"when": &w.when, "cron": &w.cron, "once": &w.once, "once_fmt": &w.onceFormat, "timezone": &w.timezone,
		"splay": &w.splay, "range": &w.within, "skip_during_range": &w.skip, "after": &w.after, "until": &w.until,
	}
	definition, err := withoutNotes(definition)
	if err == nil {
		err = fields.Fill(definition)
	}
	switch {
	case err != nil:
		return nil, err
	case e.Function == "":
		return nil, errors.New("function is missing")
	case e.MaxRunning < 1:
		return nil, errors.New("maxrunning: want 1 or more")
	}
	w.when = namedTimes(w.when, whens)
	for _, read := range []func(written) error{e.readZone, e.readTimes, e.readSplay, e.readLimits} {
		if err := read(w); err != nil {
			return nil, err
		}
	}
	e.timing = data.Repr(data.Tuple{e.interval.String(), w.when, w.cron, w.once, w.onceFormat, w.timezone, w.splay, w.within, w.skip})
	return e, nil
}

// withoutNotes drops what Salt writes about a job into its saved file, and refuses what Brine cannot do.
func withoutNotes(definition data.Value) (data.Value, error) {
	given, isMap := definition.(*data.Map)
	if !isMap {
		return definition, nil
	}
	kept := &data.Map{}
	for key, value := range given.All() {
		switch name := data.Str(key); {
		case strings.HasPrefix(name, "_"), name == "run", name == "saved":
		case slices.Contains([]string{"returner", "return_config", "return_kwargs"}, name):
			if data.Truthy(value) {
				return nil, fmt.Errorf("%s: Brine has no returners; results go to the master's job store", name)
			}
		case slices.Contains([]string{"skip_function", "skip_explicit", "run_explicit", "dry_run"}, name):
			if data.Truthy(value) {
				return nil, fmt.Errorf("%s is not supported", name)
			}
		default:
			kept.Set(key, value)
		}
	}
	return kept, nil
}

// namedTimes returns when as a list, or nil, with each name replaced by its time.
func namedTimes(when data.Value, whens *data.Map) data.Value {
	if when == nil {
		return nil
	}
	items, isList := data.Items(when)
	if !isList {
		items = []data.Value{when}
	}
	times := &data.List{}
	for _, item := range items {
		if named, found := whens.GetText(data.Str(item)); found {
			item = named
		}
		times.Items = append(times.Items, item)
	}
	return times
}

func (e *Entry) readZone(w written) (err error) {
	if w.timezone == "" {
		return nil
	}
	if e.zone, err = time.LoadLocation(w.timezone); err != nil {
		return fmt.Errorf("timezone: this host has no zone %q; want a name such as Europe/Paris, and the tzdata package", w.timezone)
	}
	return nil
}

// longest bounds intervals and splay, far below what a Duration can hold.
const longest = 10 * 366 * 24 * time.Hour

func (e *Entry) readTimes(w written) (err error) {
	seconds := w.seconds + 60*(w.minutes+60*(w.hours+24*w.days))
	kinds := slices.DeleteFunc([]bool{seconds != 0, w.when != nil, w.cron != "", w.once != ""}, func(given bool) bool { return !given })
	switch {
	case len(kinds) > 1:
		return errors.New("give only one of when, cron, once and an interval in seconds, minutes, hours and days")
	case len(kinds) == 0 && !e.runOnStart:
		return errors.New("it has no time: give seconds, minutes, hours, days, when, cron or once")
	case seconds != 0 || min(w.seconds, w.minutes, w.hours, w.days) < 0:
		if inRange := seconds >= 1 && seconds <= longest.Seconds(); !inRange || min(w.seconds, w.minutes, w.hours, w.days) < 0 {
			return errors.New("the interval must be from a second to ten years")
		}
		e.interval = time.Duration(seconds * float64(time.Second))
	case w.cron != "":
		if e.calendar, err = parseCron(w.cron); err != nil {
			return fmt.Errorf("cron: %w", err)
		}
	case w.once != "":
		at, err := strftime.Parse(w.onceFormat, w.once)
		if err != nil {
			return fmt.Errorf("once: %q is not a time in the format %q", w.once, w.onceFormat)
		}
		day := face(at).Truncate(24 * time.Hour)
		once := moment{period: single, date: day, clock: face(at).Sub(day)}
		if strings.Contains(w.onceFormat, "z") || strings.Contains(w.onceFormat, "%s") {
			once.zone = at.Location()
		}
		e.calendar = once
	case w.when != nil:
		return e.readWhen(w.when)
	}
	return nil
}

func (e *Entry) readWhen(when data.Value) error {
	items, _ := data.Items(when)
	if len(items) == 0 {
		return errors.New("when: the list is empty")
	}
	var all calendars
	for _, item := range items {
		m, err := parseMoment(item)
		if err != nil {
			return fmt.Errorf("when: %w", err)
		}
		all = append(all, m)
	}
	e.calendar = all
	return nil
}

func (e *Entry) readSplay(w written) error {
	if !data.Truthy(w.splay) {
		return nil
	}
	if _, isMap := w.splay.(*data.Map); !isMap {
		w.splay = data.MapOf("end", w.splay)
	}
	var end time.Duration
	if err := (fn.Fields{"start": &e.splayMin, "end": &end}).Fill(w.splay); err != nil || end < e.splayMin || end > longest {
		return errors.New("splay: want a number of seconds, or a start and an end that is not below it")
	}
	e.splayBy = end - e.splayMin
	return nil
}

func (e *Entry) readLimits(w written) error {
	parseLimit := func(v data.Value) (*moment, error) {
		m, err := parseMoment(v)
		return &m, err
	}
	return cmp.Or(
		readIfGiven("range", w.within, &e.within, parseWindow), readIfGiven("skip_during_range", w.skip, &e.skip, parseWindow),
		readIfGiven("after", w.after, &e.after, parseLimit), readIfGiven("until", w.until, &e.until, parseLimit),
	)
}

func readIfGiven[T any](key string, v data.Value, dest **T, parse func(data.Value) (*T, error)) (err error) {
	if v == nil {
		return nil
	}
	if *dest, err = parse(v); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}
