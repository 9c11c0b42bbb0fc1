package account

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	passwd = "# note\nroot:x:0:0:root:/root:/bin/sh\r\n\n+nis::::::\nbad:x:one:1:::\nshort:x:7:8\ntoor:x:0:0:::"
	group  = "root:x:0:\nwheel:x:10:root, short\nalias:x:10:root\nbad:x:-1:root\n"
)

func TestMalformedLinesAreSkipped(t *testing.T) {
	want := Database{
		Users:  []User{{"root", "x", 0, 0, "root", "/root", "/bin/sh"}, {"short", "x", 7, 8, "", "", ""}, {"toor", "x", 0, 0, "", "", ""}},
		Groups: []Group{{"root", "x", 0, []string{}}, {"wheel", "x", 10, []string{"root", "short"}}, {"alias", "x", 10, []string{"root"}}},
	}
	if diff := cmp.Diff(want, parse(passwd, group), cmp.AllowUnexported(Database{})); diff != "" {
		t.Error(diff)
	}
}

func TestTheFirstOfTwoCounts(t *testing.T) {
	d := parse(passwd, group)
	root, _ := d.UserByID(0)
	wheel, _ := d.GroupByID(10)
	if ids := d.GroupIDs(root); root.Name != "root" || wheel.Name != "wheel" || !cmp.Equal(ids, []uint32{0, 10}) {
		t.Errorf("got %v in %v, and %v", root, ids, wheel)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(passwd, group)
	f.Fuzz(func(t *testing.T, passwd, group string) {
		d := parse(passwd, group)
		for _, u := range d.Users {
			if _, found := d.User(u.Name); !found || u.Name == "" || d.GroupIDs(u)[0] != u.GID {
				t.Errorf("bad user %v", u)
			}
		}
	})
}
