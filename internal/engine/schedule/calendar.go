package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// A calendar names instants by what a wall clock shows.
type calendar interface {
	// next returns the first instant after t, on the clock of t's location, or zero if there is none.
	next(t time.Time) time.Time
}

// face returns what the clock shows at t, as a time in UTC, where no hour is missing or repeated.
func face(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// instant returns when the clock of zone first shows a face or, if it jumps over it, when it jumps.
func instant(shown time.Time, zone *time.Location) time.Time {
	for period := shown.Add(-24 * time.Hour).In(zone); ; {
		_, offset := period.Zone()
		start, end := period.ZoneBounds()
		t := shown.Add(-time.Duration(offset) * time.Second).In(zone)
		switch {
		case !start.IsZero() && t.Before(start):
			return start
		case end.IsZero() || t.Before(end):
			return t
		}
		period = end
	}
}

// nextOnce is calendar.next for faces that count once each, whatever daylight saving does.
func nextOnce(t time.Time, nextFace func(time.Time) time.Time) time.Time {
	for shown := nextFace(face(t)); !shown.IsZero(); shown = nextFace(shown) {
		if at := instant(shown, t.Location()); at.After(t) {
			return at
		}
	}
	return time.Time{}
}

// A cronLine is a calendar in crontab's form.
type cronLine struct{ spec *cron.SpecSchedule }

// parseCron takes five fields, a sixth for seconds, or a name such as @daily.
func parseCron(text string) (calendar, error) {
	fields := strings.Fields(text)
	switch {
	case len(fields) == 1 && fields[0][0] == '@':
	case len(fields) != 5 && len(fields) != 6, strings.Contains(text, "="):
		return nil, fmt.Errorf("got %q, want five fields, such as '*/15 * * * *'", text)
	default:
		fields[4] = sundayAsZero(fields[4])
		fields = append(fields, "0")
		fields = append([]string{fields[5]}, fields[:5]...)
	}
	parser := cron.NewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)
	parsed, err := parser.Parse(strings.Join(fields, " "))
	if err != nil {
		return nil, fmt.Errorf("%q: %w", text, err)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok || spec.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, errors.New("it names no day that exists")
	}
	return cronLine{spec}, nil
}

// sundayAsZero rewrites a Sunday at the end of the week, which the parser does not know.
func sundayAsZero(weekdays string) string {
	items := strings.Split(strings.ToLower(weekdays), ",")
	toSunday := regexp.MustCompile(`^(\w+)-(7|sun)$`)
	for i, item := range items {
		if item == "7" {
			items[i] = "0"
		} else {
			items[i] = toSunday.ReplaceAllString(item, "$1-6,0")
		}
	}
	return strings.Join(items, ",")
}

// next follows cron(8): a line for every hour keeps its pace through a change of the clock, and
// any other runs once for each time that it names.
func (c cronLine) next(t time.Time) time.Time {
	const everyHour = 1<<24 - 1
	if c.spec.Hour&everyHour != everyHour {
		return nextOnce(t, c.spec.Next)
	}
	for period := t; ; {
		_, offset := period.Zone()
		_, end := period.ZoneBounds()
		at := c.spec.Next(t.In(time.FixedZone("", offset)))
		if at.IsZero() || end.IsZero() || at.Before(end) {
			return at.In(period.Location())
		}
		period, t = end, end.Add(-time.Second)
	}
}

// calendars is the union of several.
type calendars []calendar

func (all calendars) next(t time.Time) (first time.Time) {
	for _, c := range all {
		if at := c.next(t); !at.IsZero() && (first.IsZero() || at.Before(first)) {
			first = at
		}
	}
	return first
}

// multiples is the calendar of an interval that every member of a cluster must agree on.
type multiples time.Duration

func (m multiples) next(t time.Time) time.Time {
	return t.Truncate(time.Duration(m)).Add(time.Duration(m))
}
