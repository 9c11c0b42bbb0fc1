package gitstate

import (
	"os"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/engine/state"
)

func TestForceDoesNotEmptyWhatAUsersLinkLeadsTo(t *testing.T) {
	root := tooltest.Root(t, map[string]string{"roots/precious": "x", "home/repo": "-> ../roots"})
	if os.Geteuid() != 0 || os.Lchown(root+"/home", 54321, -1) != nil || os.Lchown(root+"/home/repo", 54321, -1) != nil {
		t.Skip("needs root")
	}
	plan, err := present(t.Context(), fntest.New(), presentArgs{Name: root + "/home/repo", Force: true})
	if err == nil {
		err = plan.Apply(t.Context(), &state.Result{})
	}
	if _, gone := os.Stat(root + "/roots/precious"); err == nil || gone != nil {
		t.Errorf("got %v, and of the file %v", err, gone)
	}
}

func TestACloneTakesThePlaceOfWhatWasThere(t *testing.T) {
	root := tooltest.Root(t, map[string]string{"up/": "", "target/junk/old": "x", "link": "-> target"})
	c, err := checkoutArgs{Name: root + "/up", Target: root + "/link"}.open(t.Context(), fntest.New())
	if err != nil {
		t.Skip(err)
	}
	if _, err := c.repo.In(c.url).Run(t.Context(), "init"); err != nil {
		t.Fatal(err)
	}
	err = c.clone(t.Context(), true, nil)
	if left, _ := os.ReadDir(root + "/target"); err != nil || len(left) != 1 || left[0].Name() != ".git" {
		t.Errorf("got %v, and the target has %v", err, left)
	}
}
