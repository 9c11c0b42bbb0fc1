package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestClusterReactsOnceWhicheverMemberDies(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file, log := filepath.Join(dir, "note.sls"), filepath.Join(dir, "log")
	must(t, os.WriteFile(file, []byte(`
job:
  local.cmd.run:
    - tgt: web1
    - arg: ['echo job {{ tag }} >> `+log+`']
who:
  runner.salt.cmd:
    - arg: [cmd.run, 'echo {{ opts.cluster_address }} > `+log+`.member']
`), 0o600))
	c := newTestCluster(t, data.MapOf("auto_accept", true, "reactor", data.ListOf(data.MapOf("app/*", file))))
	c.start()
	c.startMinion("web1", 0, 1, 2)
	c.await(0, "True", "salt", "web1", "test.ping")

	var want []string
	fire := func(member int) {
		tag := fmt.Sprint("app/", len(want))
		c.want(member, 0, "True", "salt-run", "salt.cmd", "event.send", tag)
		want = append(want, "job "+tag)
	}
	awaitAll := func() {
		c.until("each event has run its job, once", func() (string, bool) {
			text, _ := os.ReadFile(log)
			return string(text), slices.Equal(slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(string(text)), "\n"))), want)
		})
	}
	for member := range c.Members {
		fire(member)
	}
	awaitAll()
	reacting := -1
	c.until("a member has named itself", func() (string, bool) {
		address, _ := os.ReadFile(log + ".member")
		for member := range c.Members {
			if own, _ := c.run(member, "salt-run", "salt.cmd", "config.get", "cluster_address"); own == string(address) {
				reacting = member
			}
		}
		return string(address), reacting >= 0
	})

	c.Members[reacting].Master.Kill()
	survivor := (reacting + 1) % len(c.Members)
	c.await(survivor, "True", "salt", "web1", "test.ping")
	fire(survivor)
	awaitAll()
	must(t, c.Members[reacting].StartMaster(t.Context()))
	c.await(reacting, "True", "salt", "web1", "test.ping")
	fire(reacting)
	awaitAll()
}
