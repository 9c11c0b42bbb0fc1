package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// firstEvents returns the oldest events with some tags, and their positions, as a member has them.
func (c *testCluster) firstEvents(member int, tagmatch string, count int) string {
	c.t.Helper()
	return c.want(member, 0, "", "salt-run", "state.event", tagmatch, "after=oldest", "positions=True", "count="+data.Str(count))
}

func TestAClusterHasOneStreamOfEvents(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, data.MapOf("auto_accept", true))
	c.start()
	names := []string{"a", "b", "c"}
	for member, name := range names {
		c.startMinion(name, member)
	}
	c.firstEvents(0, "salt/minion/*/start", 3)
	for member := range names {
		c.want(member, 0, "", "salt", "*", "event.send", "myco/ran")
	}
	c.want(1, 0, "", "salt-run", "event.send", "myco/end")

	// For each of three jobs: new, and each minion's own event and return. A repeat would push out the end.
	const wanted, count = "myco/.*|salt/job/.*|salt/minion/.*", 3 + 3*7 + 1
	heard := c.firstEvents(0, wanted, count)
	if strings.Count(heard, "/ret/") != 9 || strings.Count(heard, "/new\t") != 3 || !strings.Contains(heard, "\tmyco/end\t") {
		t.Fatalf("m0 heard:\n%s", heard)
	}
	for member := 1; member < len(names); member++ {
		if other := c.firstEvents(member, wanted, count); other != heard {
			t.Errorf("m%d heard:\n%s\nand m0:\n%s", member, other, heard)
		}
	}

	// F08: the minion of a member that dies is named as lost, even if that member was the one to say so.
	var said string
	for changes := 1; slices.ContainsFunc(names, func(name string) bool { return !strings.Contains(said, `"`+name+`"`) }); changes++ {
		said = c.firstEvents(0, "salt/presence/change", changes)
	}
	lines := strings.Split(strings.TrimSpace(said), "\n")
	position, _, _ := strings.Cut(lines[len(lines)-1], "\t")
	leader := c.leaderOf("EVENTS")
	c.Members[leader].Master.Kill()
	c.await((leader+1)%3, `"new": \[\], "lost": \["`+names[leader]+`"\]`, "salt-run", "state.event", "salt/presence/change", "count=1", "after="+position)
}
