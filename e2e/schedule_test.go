package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestAClusterMakesEachScheduledRunOnce(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, data.MapOf("schedule", data.MapOf(
		"beat", data.MapOf("function", "manage.up", "seconds", 1, "maxrunning", 2),
		"boot", data.MapOf("function", "manage.down", "run_on_start", true),
	)))
	c.start()
	runs := func(member int, function string) int {
		var jobs map[string]any
		out, _ := c.run(member, "salt-run", "--out=json", "jobs.list_jobs", "search_function=runner."+function)
		_ = json.Unmarshal([]byte(out), &jobs) // None counts while there is no answer.
		return len(jobs)
	}
	c.until("three runs", func() (string, bool) { return "", runs(0, "manage.up") >= 3 && runs(0, "manage.down") > 0 })
	c.until("two members have left the first run to another", func() (seen string, _ bool) {
		for member := range c.Members {
			out, _ := c.run(member, "salt-run", "--out=txt", "schedule.list")
			for line := range strings.Lines(out) {
				if strings.HasPrefix(line, "boot:") {
					seen += line
				}
			}
		}
		return seen, strings.Count(seen, "other_member") == 2
	})
	if got := runs(0, "manage.down"); got != 1 {
		t.Errorf("run_on_start made %d runs", got)
	}
	c.Members[0].Master.Kill()
	before := 0
	c.until("the survivors answer", func() (string, bool) { before = runs(1, "manage.up"); return "", before > 0 })
	c.until("the survivors carry on", func() (string, bool) { return "", runs(1, "manage.up") > before })
}
