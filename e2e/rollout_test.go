package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestAnotherMemberTakesUpARollout(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, data.MapOf("auto_accept", true))
	c.start()
	driver := (c.leaderOf("JOBS") + 1) % len(c.Members) // Its loss then costs no election.
	second, third := (driver+1)%len(c.Members), (driver+2)%len(c.Members)
	for name, member := range map[string]int{"a": driver, "b": second, "c": third, "d": second} {
		c.startMinion(name, member)
	}
	c.await(driver, `^- a\n- b\n- c\n- d\n$`, "salt-run", "manage.alived")
	awaitRan := func(want string) {
		c.t.Helper()
		c.until("it ran on "+want, func() (string, bool) {
			ran, _ := os.ReadFile(filepath.Join(c.dir, "ran"))
			return string(ran), string(ran) == want
		})
	}

	step := fmt.Sprintf("cd %s; echo {{grains.id}} >> ran; until [ -e go-{{grains.id}} ] || [ ! -e ran ]; do sleep 0.02; done", c.dir)
	c.write("go-a", "")
	jid := c.send(driver, "-b", "1", "*", "cmd.run", step, "template=jinja")
	awaitRan("a\nb\n")
	c.want(third, 0, `"b": "running",\s+"c": "waiting"`, "salt-run", "jobs.list_job", jid, "--out=json")
	c.want(third, 0, `"Running": \[\{"b": null\}\], "Returned": \["a"\], "Waiting": \["c", "d"\]`, "salt-run", "jobs.active", "--out=json", "--out-indent=-1")
	c.Members[driver].Master.Kill()
	c.write("go-b", "")
	awaitRan("a\nb\nc\n")
	c.want(third, 0, `"not started": \["d"\], "running": \["c"\]`, "salt-run", "jobs.cancel", jid, "--out=json", "--out-indent=-1")
	c.write("go-c", "")
	c.await(second, `"b": "returned",\s+"c": "returned",\s+"d": "not started"`, "salt-run", "jobs.list_job", jid, "--out=json")
	awaitRan("a\nb\nc\n")

	// Whichever members have made the audit record, it has the job once.
	for _, member := range []int{second, third} {
		c.await(member, `\A.*"kind": "job".*\n.*"kind": "outcomes".*"c": "succeeded", "d": "not started".*\n\z`, "salt-run", "audit.export", "jid="+jid, "kind=job,outcomes")
	}
}
