package runners

import (
	"context"
	"reflect"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestTimesAreReadAsPeopleWriteThem(t *testing.T) {
	want := time.Date(2027, 1, 31, 14, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"2027-01-31 14:00", "2027-01-31T15:00:00+01:00", "2027, Jan 31 14:00:00.000000", "Jan 31 2027 14:00", "31 January 2027 14:00 UTC",
		"20270131140000000000", "14:00", "2h", "-120m",
	} {
		if got, err := parseTime("start_time", text, want.Add(2*time.Hour)); err != nil || !got.Equal(want) {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"2027-02-30", "14:00 CET", "2027", "soon"} {
		if got, err := parseTime("start_time", text, want); err == nil {
			t.Errorf("%q is %v, want an error", text, got)
		}
	}
}

func TestTheNextPageOfAnExportHasTheSameFilters(t *testing.T) {
	first := auditArgs{saltFilters{[]string{"a.*,b.*"}, []string{"web*"}, "2h", ""}, ownFilters{[]string{"root"}, []string{"db1"}}, []string{"job"}, "", true, 0, 0}
	now := time.Date(2027, 1, 31, 14, 0, 0, 0, time.UTC)
	filter, _ := newJobFilter(first.saltFilters, first.ownFilters, now)
	call, _ := first.nextPage(filter, 7, 9)
	args, _ := call.Args()

	r := &fn.Registry{}
	fn.Add(r, "audit.export", "", func(_ context.Context, _ fn.Env, next auditArgs) (data.Value, error) {
		got, err := newJobFilter(next.saltFilters, next.ownFilters, now.Add(time.Hour))
		if !reflect.DeepEqual(got, filter) || next.Kind[0] != "job" || !next.Arguments || next.After != 7 || next.Through != 9 {
			t.Errorf("the next page is %+v", next)
		}
		return nil, err
	})
	if _, err := r.Call(t.Context(), nil, call.GetFunction(), args); err != nil {
		t.Error(err)
	}
}
