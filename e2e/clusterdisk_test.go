package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestAMemberWhoseStoreHangsOnAFullDiskRejoins(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, data.MapOf("auto_accept", true))
	member := c.Members[1].Master
	disk := giveDisk(t, member, 64)
	t.Cleanup(member.Kill) // Before its disk goes.
	c.start()
	c.startMinion("a", 0)
	c.await(1, "True", "salt", "a", "test.ping")

	// JetStream writes this file as it stops, and opening a pipe that no one reads never ends.
	pipe := filepath.Join(disk.Dir, "master/store/jetstream/$G/streams/TABLES/msgs/thw.db.tmp")
	must(t, syscall.Mkfifo(pipe, 0o600))
	disk.Fill()
	c.until("the member meets its full disk", func() (string, bool) {
		c.run(0, "salt", "--async", "a", "test.echo", strings.Repeat("x", 10_000))
		return member.Log(), strings.Contains(member.Log(), "Critical write error")
	})
	disk.Free()
	c.awaitLog(member, "the store has hung since its disk filled up")
	must(t, os.Remove(pipe))
	c.await(1, "True", "salt", "a", "test.ping")
}
