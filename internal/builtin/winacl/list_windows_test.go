package winacl

import (
	"reflect"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

func TestListsSurviveTheSystemsForm(t *testing.T) {
	id := func(text string) uint32 {
		sid, err := windows.StringToSid(text)
		if err != nil {
			t.Fatal(err)
		}
		return hostos.IDOf(sid)
	}
	want := List{Inherits: true, Entries: []Entry{
		{Account: id("S-1-1-0"), Deny: true, Rights: 0x100116, Passes: 0xb},
		{Account: id("S-1-5-21-1-2-3-1001"), Rights: 0x1f01ff, Passes: 0x6},
		{Account: id("S-1-5-18"), Rights: 0x1},
	}}
	security, err := want.security()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := listOf(security); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
