package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestAClusterRotatesItsKeyAndIsRestoredFromOneMember(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, data.MapOf("auto_accept", true))
	c.start()
	for i, id := range []string{"a", "b"} {
		c.startMinion(id, i)
		c.await(2, "True", "salt", id, "test.ping")
	}
	fingerprint := regexp.MustCompile(`(?:[0-9a-f]{2}:){31}[0-9a-f]{2}`).FindString
	c.want(2, 0, "", "salt", "a", "key.rotate")
	key := fingerprint(c.want(1, 0, `"not_yet_told": \[\]`, "salt-run", "key.rotate_master", "timeout=60", "--out=json"))
	for member := range c.Members {
		c.want(member, 0, key, "salt-key", "-f", "master.pub")
	}

	must(t, c.Members[2].Master.Stop())
	c.await(0, "only while every member is up: "+c.Peers[2], "salt-run", "key.rotate_master")
	c.start() // Its routes are made anew, under the new key.
	c.want(2, 0, "", "salt", "*", "grains.setval", "role", "kept")
	jid := c.send(2, "b", "test.echo", "from before")
	c.await(0, "from before", "salt-run", "jobs.lookup_jid", jid)

	backup := filepath.Join(c.dir, "backup.zip")
	c.want(2, 0, "Saved", "brine", "backup", backup)
	for i, member := range c.Members {
		member.Master.Kill()
		must(t, os.RemoveAll(filepath.Dir(c.KeyPath(i))))
	}
	c.want(0, 0, "Restored", "brine", "restore", backup)
	must(t, c.CopyKey(0, 1))
	must(t, c.CopyKey(0, 2))
	c.start()
	c.await(2, `(?s)a:\s+True.*b:\s+True`, "salt", "--static", "-G", "role:kept", "test.ping")
	c.await(1, "from before", "salt-run", "jobs.lookup_jid", jid)
	c.want(1, 0, `(?s)"user": "succession", .*"keys": \{"a"`, "salt-run", "audit.export", "kind=key")
}
