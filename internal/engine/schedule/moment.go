package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A period is how often a moment comes round.
type period int

const (
	daily  period = iota // 5:00pm
	weekly               // Monday 5:00pm
	yearly               // March 1 5:00pm
	single               // 2027-03-01 5:00pm
)

// A moment is a time as people write it, with more or less of a date.
type moment struct {
	period  period
	date    time.Time // midnight in UTC; of a yearly one only the month and day count
	weekday time.Weekday
	clock   time.Duration
	zone    *time.Location // nil unless the text has an offset
}

var (
	clockPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|t|\s)(\d\d?)(?::(\d\d)(?::(\d\d)(?:\.\d+)?)?\s*([ap]m)?|\s*([ap]m))\s*(z|utc|gmt|[+-]\d\d:?\d\d)?(?:\s|$)`)
	})
	ordinalPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`) })
)

func parseMoment(v data.Value) (m moment, err error) {
	text, isText := v.(string)
	if !isText {
		return m, fmt.Errorf("got %s, want a time in quotes, such as '17:00'", data.TypeName(v))
	}
	rest, ok := m.takeClock(strings.ToLower(strings.ReplaceAll(text, ",", " ")))
	if !ok || strings.TrimSpace(text) == "" || !m.takeDate(rest) {
		return m, fmt.Errorf("cannot read %q; want a time such as 5:00pm, Monday 17:00 or 2027-03-01 17:00", text)
	}
	return m, nil
}

// takeClock reads the time of day, which is midnight if there is none, and returns the rest of text.
func (m *moment) takeClock(text string) (rest string, ok bool) {
	found := clockPattern().FindStringSubmatch(text)
	if found == nil {
		return text, true
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // An absent part is 0.
		return n
	}
	hour, minute, second, half := number(found[1]), number(found[2]), number(found[3]), found[4]+found[5]
	if hour > 23 || minute > 59 || second > 59 || (half != "" && hour > 12) {
		return "", false
	}
	if half != "" {
		hour %= 12
	}
	if half == "pm" {
		hour += 12
	}
	m.clock = time.Duration(second+60*(minute+60*hour)) * time.Second
	if offset := strings.ReplaceAll(found[6], ":", ""); len(offset) == len("+0100") {
		zoned, err := time.Parse("-0700", offset)
		if err != nil {
			return "", false
		}
		_, seconds := zoned.Zone()
		m.zone = time.FixedZone("", seconds)
	} else if offset != "" {
		m.zone = time.UTC
	}
	return strings.Replace(text, found[0], " ", 1), true
}

func (m *moment) takeDate(text string) bool {
	var words []string
	for word := range strings.FieldsSeq(ordinalPattern().ReplaceAllString(text, "$1")) {
		if day, ok := weekdayNamed(word); ok && m.period == daily {
			m.period, m.weekday = weekly, day
		} else if word != "at" && word != "on" && word != "of" {
			words = append(words, word)
		}
	}
	if len(words) == 0 {
		return true
	}
	for _, layout := range []string{
		"2006-1-2", "2006/1/2", "1/2/2006", "Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006",
		"Jan 2", "January 2", "2 Jan", "2 January",
	} {
		if date, err := time.Parse(layout, strings.Join(words, " ")); err == nil {
			m.period, m.date = yearly, date
			if strings.Contains(layout, "2006") {
				m.period = single
			}
			return true
		}
	}
	return false
}

func weekdayNamed(word string) (time.Weekday, bool) {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), word) {
			return day, true
		}
	}
	return 0, false
}

func (m moment) local(t time.Time) time.Time {
	if m.zone != nil {
		return t.In(m.zone)
	}
	return t
}

func (m moment) fallsOn(day time.Time) bool {
	return m.period == daily || (m.period == weekly && day.Weekday() == m.weekday) ||
		(m.period == yearly && day.Month() == m.date.Month() && day.Day() == m.date.Day())
}

func (m moment) nextFace(shown time.Time) time.Time {
	if m.period == single {
		if at := m.date.Add(m.clock); at.After(shown) {
			return at
		}
		return time.Time{}
	}
	for day := shown.Truncate(24 * time.Hour); ; day = day.AddDate(0, 0, 1) {
		if at := day.Add(m.clock); m.fallsOn(day) && at.After(shown) {
			return at
		}
	}
}

func (m moment) next(t time.Time) time.Time { return nextOnce(m.local(t), m.nextFace).In(t.Location()) }

// hasPassed reports whether t is past the moment. As in Salt, what the moment leaves out of its
// date is taken from t, and a weekday is the coming one.
func (m moment) hasPassed(t time.Time) bool {
	t = m.local(t)
	start := face(t).Truncate(24 * time.Hour)
	if m.period == yearly {
		start = start.AddDate(0, 0, 1-start.YearDay())
	}
	at := m.nextFace(start.Add(-time.Second))
	return at.IsZero() || !instant(at, t.Location()).After(t)
}

// A window is the time from one moment up to another.
type window struct {
	start, end moment
	invert     bool
}

func parseWindow(v data.Value) (*window, error) {
	var start, end data.Value
	w := &window{}
	err := fn.Fields{"start": &start, "end": &end, "invert": &w.invert}.Fill(v)
	if err != nil {
		return nil, err
	}
	if w.start, err = parseMoment(start); err != nil {
		return nil, fmt.Errorf("start: %w", err)
	}
	if w.end, err = parseMoment(end); err != nil {
		return nil, fmt.Errorf("end: %w", err)
	}
	origin := time.Unix(0, 0).UTC()
	switch first, last := w.start.next(origin), w.end.next(origin); {
	case w.start.period != w.end.period:
		return nil, errors.New("start and end must both be times of day, both have a weekday, or both have a date")
	case first.Equal(last), w.start.period == single && last.Before(first):
		return nil, errors.New("end must be after start")
	}
	return w, nil
}

// at reports whether t is in the window, and when that next changes; zero for never.
func (w *window) at(t time.Time) (inside bool, changes time.Time) {
	start, end := w.start.next(t), w.end.next(t)
	if !end.IsZero() && (start.IsZero() || end.Before(start)) {
		return !w.invert, end
	}
	return w.invert, start
}
