package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestWordsAreSplitAmongFunctions(t *testing.T) {
	for _, c := range []struct {
		words     []string
		separator string
		want      [][]string
	}{
		{[]string{"a", ",", "b"}, ",", [][]string{{"a"}, {"b"}}},
		{[]string{"a,b", "c"}, ",", [][]string{{"a"}, {"b", "c"}}},
		{[]string{"echo a,b", ",", "c"}, ",", [][]string{{"echo a,b"}, {"c"}}},
		{[]string{",", ",", "c"}, ",", [][]string{nil, nil, {"c"}}},
		{[]string{"a,", ""}, ",", [][]string{{"a"}, {""}}},
		{[]string{"a,b::c"}, "::", [][]string{{"a,b"}, {"c"}}},
	} {
		if diff := cmp.Diff(c.want, splitWords(c.words, c.separator, len(c.want))); diff != "" {
			t.Errorf("%q (-want +got):\n%s", c.words, diff)
		}
	}
}

func TestFlagsTakeSaltsSpellings(t *testing.T) {
	names := []string{"out", "out-file", "out-file-append", "no-color", "version", "versions-report", "static", "strict"}
	for given, want := range map[string]string{
		"output": "out", "output-file": "out-file", "no-colour": "no-color", "out_file": "out-file",
		"version": "version", "versions": "versions-report", "stat": "static",
		"st": "st", "nonesuch": "nonesuch",
	} {
		if got := fullFlagName(given, names); got != want {
			t.Errorf("--%s: got %s, want %s", given, got, want)
		}
	}
}

func TestExplainMayStandAlone(t *testing.T) {
	for given, want := range map[string]string{
		"web* --explain":      "web* --explain=*",
		"--explain -C web*":   "--explain=* -C web*",
		"web* --explain web1": "web* --explain web1",
		"web* -- --explain":   "web* -- --explain",
	} {
		if got := withExplainValue(strings.Fields(given)); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %q, want %s", given, got, want)
		}
	}
}

func TestSecondsTakeAnOptionalUnit(t *testing.T) {
	var s secondsFlag
	for given, want := range map[string]time.Duration{"5": 5 * time.Second, "0.25": 250 * time.Millisecond, "2m": 2 * time.Minute} {
		if err := s.Set(given); err != nil || time.Duration(s) != want {
			t.Errorf("%s: got %v and error %v, want %v", given, time.Duration(s), err, want)
		}
	}
	for _, bad := range []string{"", "-1", "soon", "NaN", "1e99"} {
		if s.Set(bad) == nil {
			t.Errorf("%q was taken as %v", bad, time.Duration(s))
		}
	}
}
