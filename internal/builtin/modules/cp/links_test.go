package cp_test

import (
	"context"
	"os"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/files"
)

type takesPushes struct{ files.Source }

func (takesPushes) Push(context.Context, string, *os.File) error { return nil }

func TestAUsersLinkNeitherReadsNorRemovesRootsFile(t *testing.T) {
	env := newMinion(t)
	env.Source = takesPushes{env.Source}
	root := tooltest.Root(t, map[string]string{"secret": "x", "log": "y", "home/link": "-> ../secret", "ours": "-> log"})
	env.Expect(t, "cp.get_file_str", root+"/home/link", "x")
	env.Expect(t, "cp.push", root+"/ours, false, '', true", "true")
	if _, err := os.Stat(root + "/log"); err == nil {
		t.Error("remove_source left the file")
	}
	if os.Geteuid() != 0 || os.Lchown(root+"/home", 54321, -1) != nil || os.Lchown(root+"/home/link", 54321, -1) != nil {
		t.Skip("needs root")
	}
	env.ExpectError(t, "cp.get_file_str", root+"/home/link", "belongs to user 54321")
	env.ExpectError(t, "cp.cache_local_file", root+"/home/link", "belongs to user 54321")
	env.Expect(t, "cp.push", root+"/home/link", "false")
	env.Expect(t, "cp.push_dir", root+"/home", "false")
	env.Expect(t, "cp.push", root+"/home/link, false, '', true", "false")
	holds(t, root+"/secret", "x")
}
