package account

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}

// withDirectory returns accounts whose getent knows ann, and a function that gives the questions so far.
func withDirectory(t *testing.T, nsswitch string) (Database, func() string) {
	program := filepath.Join(t.TempDir(), "getent")
	write(t, program, `#!/bin/sh
echo "$*" >> "$0.log"
case "$*" in
"passwd ann" | "passwd 5000") echo 'ann:*:5000:600:Ann:/home/ann:/bin/sh' ;;
passwd) printf 'root:x:0:0:::\nann:*:5000:600:::\n' ;;
"group domain users" | "group 600") echo 'domain users:*:600:' ;;
"initgroups ann") echo 'ann                   600 601' ;;
*) exit 2 ;;
esac`)
	t.Setenv("PATH", filepath.Dir(program))
	d := parse(passwd, group)
	d.directory = newDirectory(nsswitch)
	return d, func() string {
		log, _ := read(program + ".log")
		return log
	}
}

func TestTheDirectoryIsAskedOnlyWhatTheFilesLack(t *testing.T) {
	d, questions := withDirectory(t, "passwd: files sss\ngroup:  files [SUCCESS=merge] sss # note\n")
	for range 2 {
		ann, _ := d.User("ann")
		primary, _ := d.GroupByID(ann.GID)
		if ids := d.GroupIDs(ann); ann.UID != 5000 || primary.Name != "domain users" || !cmp.Equal(ids, []uint32{600, 601}) {
			t.Errorf("got %v in %v and %v", ann, primary, ids)
		}
		for name, want := range map[string]bool{"root": true, "5000": false, "--help": false, "": false, "ghost": false} {
			if _, found := d.User(name); found != want {
				t.Errorf("user %q: found is %v", name, found)
			}
		}
		if u, found := d.UserByID(77); found {
			t.Errorf("found %v", u)
		}
	}
	want := "passwd ann\ngroup 600\ninitgroups ann\npasswd ghost\npasswd 77\npasswd ghost\n"
	if diff := cmp.Diff(want, questions()); diff != "" {
		t.Error(diff)
	}
	if all := d.AllUsers(); len(all) != 4 || all[3].Name != "ann" {
		t.Errorf("all users are %v", all)
	}
}

func TestAMissIsRememberedOnlyInADryRun(t *testing.T) {
	d, questions := withDirectory(t, "passwd: files sss\n")
	synctest.Test(t, func(t *testing.T) {
		asked := func(want int) {
			t.Helper()
			d.User("ghost")
			if got := strings.Count(questions(), "ghost"); got != want {
				t.Errorf("asked %d times, want %d", got, want)
			}
		}
		end := DryRun()
		asked(1)
		asked(1)
		time.Sleep(time.Second)
		asked(2)
		end()
		asked(3)
	})
}

func TestFilesAloneStartNoProgram(t *testing.T) {
	d, questions := withDirectory(t, "passwd: files # sss\n")
	if u, found := d.User("ann"); found || len(d.GroupIDs(d.Users[0])) != 2 || questions() != "" {
		t.Errorf("found %v after asking %q", u, questions())
	}
}

func TestFilesAreReadAgainOnlyAfterAChange(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/etc/passwd", "a:x:1:1:::\n")
	before, _ := Load(root)
	if again, _ := Load(root); &again.Users[0] != &before.Users[0] {
		t.Error("unchanged files were read again")
	}
	write(t, root+"/etc/passwd", "a:x:1:1:::\nb:x:2:2:::\n")
	if after, err := Load(root); err != nil || len(after.Users) != 2 {
		t.Errorf("got %v, %v after an edit", after.Users, err)
	}
}
