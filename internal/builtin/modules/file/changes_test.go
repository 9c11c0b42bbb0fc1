package file

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Each step works on what those before it have left. A want that starts with ! is part of an error.
func TestChangesFollowOneAnother(t *testing.T) {
	root, env := t.TempDir(), fntest.New(Register)
	place := strings.NewReplacer("@", root, "UID", fmt.Sprint(os.Getuid()), "GID", fmt.Sprint(os.Getgid()))
	for _, step := range [][3]string{
		{"write", "@/a, one, 2", `'Wrote 2 lines to "@/a"'`},
		{"write", "@/b, one, x", `'Wrote 2 lines to "@/b"'`},
		{"get_diff", "@/a, @/b", `"--- @/a\n+++ @/b\n@@ -1,2 +1,2 @@\n one\n-2\n+x\n"`},
		{"set_mode", "@/a, 640", "'0640'"},
		{"set_mode", "@/a, 999", "!octal"},
		{"chown", "@/a, UID, GID", "null"},
		{"chown", "@/a, no-such-user, GID", `"User does not exist\n"`},
		{"makedirs", "@/d/e/f, null, null, 750", "null"},
		{"get_mode", "@/d", "'0750'"},
		{"copy", "@/a, @/d/c", "true"},
		{"copy", "@/d, @/d2", "!recurse"},
		{"copy", "@/d, @/d2, true", "true"},
		{"get_mode", "@/d2/c", "'0640'"},
		{"copy", "@/d, @/d/e, true", "!one holds the other"},
		{"touch", "@/t", "true"},
		{"move", "@/t, @/d2", `{result: true, comment: "'@/t' moved to '@/d2'"}`},
		{"copy", "@/d, @/d2, true", "true"},
		{"readdir", "@/d2", "[., .., c, e, t]"},
		{"move", "@/d, @/a", "!already exists"},
		{"symlink", "a, @/l", "true"},
		{"symlink", "b, @/l", "!Found existing symlink"},
		{"symlink", "b, @/l, true", "true"},
		{"truncate", "@/l, 2", "null"},
		{"check_hash", "@/b, 'md5:ed2b5c0139cec8ad2873829dc1117d50'", "true"},
		{"link", "@/b, @/h", "true"},
		{"link", "@/b, @/a", "!exists"},
		{"is_hardlink", "@/b", "true"},
		{"rmdir", "@/d", "false"},
		{"remove", "@/d/c", "true"},
		{"rmdir", "@/d, true, true", "{deleted: [@/d/e, @/d], errors: [], result: true}"},
		{"remove", "@/d", "false"},
		{"diskusage", "@/d2", "6"},
	} {
		name, args := "file."+step[0], place.Replace(step[1])
		if problem, fails := strings.CutPrefix(step[2], "!"); fails {
			env.ExpectError(t, name, args, problem)
		} else {
			env.Expect(t, name, args, strings.ReplaceAll(step[2], "@/", root+"/"))
		}
	}
}

func TestABackupIsRestored(t *testing.T) {
	path, env := t.TempDir()+"/f", fntest.New(Register)
	env.OptsMap = data.MapOf("cachedir", t.TempDir())
	must(t, os.WriteFile(path, []byte("old"), 0o640))
	must(t, At(path, true, func(p files.Place) error { return Backup(env, p) }))
	must(t, os.WriteFile(path, []byte("new"), 0))
	for _, want := range []string{"old", "new"} { // Restoring first backs up what is there.
		_, err := env.Call(t, "file.restore_backup", path+", 0")
		must(t, err)
		env.Expect(t, "file.read", path, want)
	}
	_, err := env.Call(t, "file.delete_backup", path+", 2")
	if left := backupsOf(env, path); err != nil || len(left) != 2 {
		t.Errorf("got %v, %v", left, err)
	}
}
