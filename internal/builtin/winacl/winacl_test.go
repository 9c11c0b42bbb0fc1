package winacl

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	ann = iota + 100
	bob
	eve

	readRights, allRights = 0x120089, 0x1f01ff
)

func find(name string) (uint32, bool) {
	id, found := map[string]uint32{"ann": ann, "Ann": ann, "bob": bob, "eve": eve}[name]
	return id, found
}

func wish(t *testing.T, text string) (*Wish, error) {
	t.Helper()
	args, err := fn.Bind[Args](fn.Args{Keyword: fntest.Map(t, text)})
	if err != nil {
		t.Fatal(err)
	}
	return args.Parse(find)
}

func TestWishesChangeOnlyWhatTheyName(t *testing.T) {
	old := List{Inherits: true, Entries: []Entry{{Account: bob, Rights: allRights}, {Account: eve, Rights: readRights, Inherited: true}}}
	bobs, eves := old.Entries[0], Entry{Account: eve, Rights: readRights}
	for text, want := range map[string]struct {
		list    List
		changed string
	}{
		"{win_perms: {bob: {perms: full_control}}}":        {List{[]Entry{bobs}, true}, "[]"},
		"{win_perms: {eve: {perms: read}}}":                {List{[]Entry{eves, bobs}, true}, "['grant_perms']"},
		"{win_perms: {bob: {perms: [read_data, delete]}}}": {List{[]Entry{{Account: bob, Rights: 0x10001}}, true}, "['grant_perms']"},
		"{win_deny_perms: {bob: {perms: read}}}":           {List{[]Entry{{Account: bob, Deny: true, Rights: readRights}, bobs}, true}, "['deny_perms']"},
		"{win_inheritance: false}":                         {List{[]Entry{bobs, eves}, false}, "['inheritance']"},
		"{win_perms_reset: true}":                          {List{nil, true}, "['remove_perms']"},
		"{win_inheritance: false, win_perms_reset: true, win_perms: {bob: {perms: full_control}}}": {List{[]Entry{bobs}, false}, "['inheritance', 'remove_perms']"},
	} {
		w, err := wish(t, text)
		if err != nil {
			t.Fatal(err)
		}
		list, changes := w.Over(old, false)
		if changed := data.Repr(&data.List{Items: changes.Keys()}); !reflect.DeepEqual(list, want.list) || changed != want.changed {
			t.Errorf("%s: got %v and %s, want %v", text, list, changed, want)
		}
	}
}

func TestASecondRunChangesNothingAndDenialsComeFirst(t *testing.T) {
	w, err := wish(t, "{win_perms: {ann: {perms: modify, applies_to: files_only}, eve: {perms: read}}, win_deny_perms: {eve: {perms: write}}}")
	if err != nil {
		t.Fatal(err)
	}
	entry := rapid.Custom(func(t *rapid.T) Entry {
		return Entry{
			Account: rapid.Uint32Range(ann, eve).Draw(t, "account"), Deny: rapid.Bool().Draw(t, "deny"), Passes: rapid.Uint8Max(3).Draw(t, "passes"),
			Rights: rapid.SampledFrom([]uint32{readRights, allRights}).Draw(t, "rights"), Inherited: rapid.Bool().Draw(t, "inherited"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		w.reset, w.inheritance = rapid.Bool().Draw(t, "reset"), rapid.Ptr(rapid.Bool(), true).Draw(t, "inheritance")
		isDir := rapid.Bool().Draw(t, "folder")
		list, _ := w.Over(List{rapid.SliceOfN(entry, 0, 6).Draw(t, "entries"), rapid.Bool().Draw(t, "inherits")}, isDir)
		if _, changes := w.Over(list, isDir); changes != nil {
			t.Fatalf("%v still has the changes %s", list, data.Repr(changes))
		}
		firstGrant := slices.IndexFunc(list.Entries, func(e Entry) bool { return !e.Deny })
		if slices.ContainsFunc(list.Entries[firstGrant:], func(e Entry) bool { return e.Deny }) {
			t.Fatalf("%v denies too late", list)
		}
	})
}

func TestBadWishesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"{win_perms: [ann]}":                                        "win_perms: got list, want a map",
		"{win_perms: {ann: read}}":                                  "win_perms: ann: want a map with perms",
		"{win_perms: {ann: {perms: all}}}":                          `perms: got "all"`,
		"{win_perms: {ann: {perms: read, applies: files_only}}}":    "applies",
		"{win_perms: {ann: {perms: read, applies_to: everything}}}": `applies_to: got "everything"`,
		"{win_deny_perms: {zed: {perms: read}}}":                    "win_deny_perms: zed: there is no such account",
		"{win_perms: {ann: {perms: read}, Ann: {perms: write}}}":    "twice",
	} {
		if _, err := wish(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if w, err := wish(t, "{win_perms: {}}"); w != nil || err != nil {
		t.Errorf("an empty wish gave %v, %v", w, err)
	}
}
