package schedule

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

func load(t testing.TB, text string) *data.Map {
	t.Helper()
	v, err := yaml.Load([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v.(*data.Map)
}

func parse(t *testing.T, settings string) *Entry {
	t.Helper()
	e, err := Parse("job", load(t, "{function: test.ping, "+settings+"}"), data.MapOf("tea", "Friday 4pm"))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse("2006-01-02T15:04Z07:00", text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// In 2027 New York goes forward on March 14 and back on November 7, each at 02:00.
func TestRunsFollowTheWallClockOfTheirZone(t *testing.T) {
	const york = "timezone: America/New_York, "
	for _, c := range []struct{ settings, from, want string }{
		{york + "when: '2:30am'", "2027-03-13T12:00Z", "03-14T03:00-04 03-15T02:30-04"},
		{york + "cron: '30 2 * * *'", "2027-03-13T12:00Z", "03-14T03:00-04 03-15T02:30-04"},
		{york + "cron: '*/20 2,3 * * *'", "2027-03-13T12:00Z", "03-14T03:00-04 03-14T03:20-04"},
		{york + "cron: '30 * * * *'", "2027-03-14T06:00Z", "03-14T01:30-05 03-14T03:30-04"},
		{york + "once: '2027-03-14T02:30:00'", "2027-03-01T00:00Z", "03-14T03:00-04 never"},
		{york + "days: 1", "2027-03-13T17:00Z", "03-14T13:00-04 03-15T13:00-04"},
		{york + "when: '1:30am'", "2027-11-06T12:00Z", "11-07T01:30-04 11-08T01:30-05"},
		{york + "cron: '30 1 * * *'", "2027-11-06T12:00Z", "11-07T01:30-04 11-08T01:30-05"},
		{york + "cron: '30 1 * * *'", "2027-11-07T06:10Z", "11-08T01:30-05"},
		{york + "cron: '*/30 * * * *'", "2027-11-07T05:10Z", "11-07T01:30-04 11-07T01:00-05 11-07T01:30-05 11-07T02:00-05"},
		{"timezone: Australia/Lord_Howe, cron: '15 2 * * *'", "2027-10-02T00:00Z", "10-03T02:30+11 10-04T02:15+11"},
		{"timezone: Australia/Sydney, when: '2:30'", "2027-04-03T00:00Z", "04-04T02:30+11 04-05T02:30+10"},
		{"timezone: America/Santiago, cron: '@daily'", "2027-09-04T12:00Z", "09-05T01:00-03 09-06T00:00-03"},
		{"timezone: Pacific/Apia, when: '12:00'", "2011-12-29T23:00Z", "12-31T00:00+14 12-31T12:00+14"},
		{"timezone: Asia/Kolkata, when: '17:00 UTC'", "2027-01-01T00:00Z", "01-01T22:30+05"},
		{"timezone: UTC, when: [Monday 5:00pm, tea, 'wed 12am']", "2027-01-01T00:00Z", "01-01T16:00+00 01-04T17:00+00 01-06T00:00+00 01-08T16:00+00"},
		{"timezone: UTC, when: ['1/3/2027 4:00pm', 'March 2nd, 2027 at 9am', '2027-04-01T08:00:00+02:00']", "2027-01-01T00:00Z", "01-03T16:00+00 03-02T09:00+00 04-01T06:00+00 never"},
		{"timezone: UTC, when: 29 Feb", "2027-01-01T00:00Z", "02-29T00:00+00 02-29T00:00+00"},
		{"timezone: UTC, cron: '0 4 * * 6-7'", "2027-01-01T00:00Z", "01-02T04:00+00 01-03T04:00+00 01-09T04:00+00"},
		{"timezone: UTC, once: '5.1.2027 8h', once_fmt: '%-d.%-m.%Y %Hh'", "2027-01-01T00:00Z", "01-05T08:00+00 never"},
	} {
		e, now := parse(t, c.settings), at(t, c.from)
		var got []string
		for range strings.FieldsSeq(c.want) {
			if now = e.Next(now, "").At; now.IsZero() {
				got = append(got, "never")
			} else {
				got = append(got, now.Format("01-02T15:04-07"))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s, want %s", c.settings, got, c.want)
		}
	}
}

func TestADailyJobRunsOnceOnEachDayOfAYear(t *testing.T) {
	for _, zone := range []string{"America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Santiago", "Africa/Casablanca"} {
		for _, settings := range []string{"when: '0:30'", "when: '1:30'", "cron: '15 2 * * *'", "cron: '30 23 * * *'"} {
			e := parse(t, "timezone: "+zone+", "+settings)
			now := time.Date(2026, 12, 31, 23, 59, 0, 0, e.zone)
			for day := 1; day <= 365; day++ {
				if now = e.Next(now, "").At; now.YearDay() != day {
					t.Fatalf("%s in %s: run %d is at %s", settings, zone, day, now)
				}
			}
		}
	}
}

func TestSplaySpreadsHostsWithinItsLimits(t *testing.T) {
	e, seen := parse(t, "cron: '@hourly', splay: {start: 10, end: 70}"), map[time.Duration]bool{}
	for i := range 500 {
		turn := e.Next(at(t, "2027-01-01T00:00Z"), data.Str(i))
		delay := turn.At.Sub(turn.Due)
		if seen[delay.Truncate(time.Second)] = true; delay < 10*time.Second || delay > 70*time.Second {
			t.Fatalf("a splay of %s", delay)
		}
	}
	if len(seen) < 55 {
		t.Errorf("500 hosts use only %d of 60 seconds", len(seen))
	}
}

func TestLimitsSkipRuns(t *testing.T) {
	const noon = "2027-01-01T12:00Z" // a Friday
	for _, c := range []struct{ settings, reason, retry string }{
		{"hours: 1, range: {start: 8am, end: 5pm}", "", ""},
		{"hours: 1, range: {start: 8am, end: 5pm, invert: True}", "not_in_range", "2027-01-01T17:00Z"},
		{"hours: 1, range: {start: 10pm, end: 6am}", "not_in_range", "2027-01-01T22:00Z"},
		{"cron: '@hourly', range: {start: 10pm, end: 6am}", "not_in_range", ""},
		{"hours: 1, range: {start: 10pm, end: 1pm}", "", ""},
		{"hours: 1, skip_during_range: {start: Thursday 5pm, end: Monday 8am}", "in_skip_range", ""},
		{"hours: 1, skip_during_range: {start: '2026-12-24', end: '2027-01-02'}, run_after_skip_range: True", "in_skip_range", "2027-01-02T00:00Z"},
		{"hours: 1, skip_during_range: {start: '2026-12-24', end: '2026-12-27'}", "", ""},
		{"hours: 1, after: 1pm", "after_not_passed", ""},
		{"hours: 1, after: '2026-01-01', until: 1pm", "", ""},
		{"hours: 1, until: '12/31/2026 11:59pm'", "until_passed", ""},
		{"hours: 1, until: '2027-01-01 12:30 +0100'", "until_passed", ""},
	} {
		reason, retry := parse(t, "timezone: UTC, "+c.settings).Skip(at(t, noon))
		if reason != c.reason || retry.IsZero() != (c.retry == "") || (c.retry != "" && !retry.Equal(at(t, c.retry))) {
			t.Errorf("%s: got %q and %s, want %q and %s", c.settings, reason, retry, c.reason, c.retry)
		}
	}
}

func TestBadEntriesSayWhy(t *testing.T) {
	for settings, want := range map[string]string{
		"":                                        "it has no time",
		"seconds: 5, cron: '@daily'":              "only one of",
		"hours: 1, minutes: -5":                   "from a second",
		"seconds: .nan":                           "from a second",
		"seconds: soon":                           "seconds: got str",
		"when: 17:00":                             "in quotes",
		"when: '25:00'":                           "cannot read",
		"when: Feb 30 5pm":                        "cannot read",
		"when: []":                                "empty",
		"once: tomorrow":                          "not a time in the format",
		"cron: '0 0 30 2 *'":                      "no day that exists",
		"cron: 'TZ=UTC 0 0 * *'":                  "five fields",
		"cron: '61 * * * *'":                      "above maximum",
		"hours: 1, timezone: Mars/Olympus":        "no zone",
		"hours: 1, splay: {start: 9, end: 1}":     "splay",
		"hours: 1, maxrunning: 0":                 "1 or more",
		"hours: 1, returner: smtp":                "no returners",
		"hours: 1, return_job: nocache":           "return_job",
		"hours: 1, dry_run: True":                 "not supported",
		"hours: 1, args: secret":                  "args: got str, want a list",
		"hours: 1, range: {start: 8am}":           "range: end",
		"hours: 1, range: {start: mon, end: 5pm}": "both",
		"huors: 1":                                `did you mean "hours"`,
	} {
		if _, err := Parse("job", load(t, "{function: test.ping, "+settings+"}"), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func FuzzTimesLieAhead(f *testing.F) {
	for _, text := range []string{"Monday 5:00pm", "2027-01-02T17:00:00Z", "Feb 29", "*/5 1-3 * * 7", "@weekly", "0 0 * * * 30"} {
		f.Add(text)
	}
	now := time.Date(2027, 3, 14, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		for _, key := range []string{"when", "cron", "once"} {
			if e, err := Parse("job", data.MapOf("function", "test.ping", key, text), nil); err == nil {
				if next := e.Next(now, "").At; !next.IsZero() && !next.After(now) {
					t.Errorf("%s: %q is next due at %s", key, text, next)
				}
			}
		}
	})
}
