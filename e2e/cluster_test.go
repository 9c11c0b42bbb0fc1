package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A testCluster is three members on real processes.
type testCluster struct {
	*sandbox.Cluster
	t   *testing.T
	dir string
}

func shortTempDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "fleet") //nolint:usetesting // t.TempDir is too long for the sockets in it.
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return dir
}

func newTestCluster(t *testing.T, settings *data.Map, hosts ...string) *testCluster {
	t.Helper()
	dependOnSources(t)
	dir := shortTempDir(t)
	cluster, err := sandbox.NewCluster(dir, bin, settings, hosts...)
	must(t, err)
	t.Cleanup(func() {
		cluster.Close()
		for i, member := range cluster.Members {
			if t.Failed() {
				t.Logf("the log of m%d:\n%s", i, member.Master.Log())
			}
		}
	})
	return &testCluster{cluster, t, dir}
}

const clusterPatience = time.Minute

var clusterJid = regexp.MustCompile(`\d{20}`)

func (c *testCluster) start() {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), clusterPatience)
	defer cancel()
	must(c.t, c.Start(ctx))
}

func (c *testCluster) run(member int, words ...string) (output string, exit int) {
	ctx, cancel := context.WithTimeout(c.t.Context(), clusterPatience)
	defer cancel()
	command := c.Members[member].Command(ctx, words[0], words[1:]...)
	out, _ := command.CombinedOutput()
	return string(out), command.ProcessState.ExitCode()
}

// want runs a command on a member, and checks its exit code and that its output fits a regex.
func (c *testCluster) want(member, exit int, pattern string, words ...string) string {
	c.t.Helper()
	out, got := c.run(member, words...)
	if got != exit || !regexp.MustCompile(pattern).MatchString(out) {
		c.t.Fatalf("on m%d, %q exited with %d and printed:\n%s\nwant %d and %q", member, words, got, out, exit, pattern)
	}
	return out
}

// await runs a command on a member until its output fits a regex.
func (c *testCluster) await(member int, pattern string, words ...string) {
	c.t.Helper()
	c.until(fmt.Sprintf("%q on m%d prints %q", words, member, pattern), func() (string, bool) {
		out, _ := c.run(member, words...)
		return out, regexp.MustCompile(pattern).MatchString(out)
	})
}

func (c *testCluster) until(what string, look func() (seen string, holds bool)) {
	c.t.Helper()
	var seen string
	if !poll(clusterPatience, func() (holds bool) { seen, holds = look(); return holds }) {
		c.t.Fatalf("gave up waiting until %s; last saw:\n%s", what, seen)
	}
}

func (c *testCluster) startMinion(name string, members ...int) *sandbox.Daemon {
	c.t.Helper()
	minion, err := c.AddMinion(name, members...)
	must(c.t, err)
	must(c.t, minion.Start())
	return minion
}

func (c *testCluster) awaitLog(daemon *sandbox.Daemon, text string) {
	c.t.Helper()
	c.until("a log has "+text, func() (string, bool) { return daemon.Log(), strings.Contains(daemon.Log(), text) })
}

// send starts a job without waiting for it, and returns its jid.
func (c *testCluster) send(member int, words ...string) string {
	c.t.Helper()
	return clusterJid.FindString(c.want(member, 0, `\d{20}`, append([]string{"salt", "--async"}, words...)...))
}

func (c *testCluster) leaderOf(stream string) int {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), clusterPatience)
	defer cancel()
	leader, err := c.Leader(ctx, stream)
	must(c.t, err)
	return leader
}

func (c *testCluster) write(name, content string) {
	c.t.Helper()
	must(c.t, writeFile(filepath.Join(c.dir, name), content))
}

func TestClusterActsAsOneMaster(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, data.MapOf("peer", data.MapOf(".*", data.ListOf("test.ping")),
		"sharedsecret", "open-sesame", "external_auth", data.MapOf("sharedsecret", data.MapOf("ann", data.ListOf("test.ping")))))
	for i := range c.Members {
		c.write(fmt.Sprintf("m%d/srv/pillar/top.sls", i), "base: {'*': [role]}")
		c.write(fmt.Sprintf("m%d/srv/pillar/role.sls", i), "wears: {{ grains.get('role', 'nothing') }}")
		must(t, c.Configure(i, data.MapOf("pillar_roots", data.MapOf("base", data.ListOf(c.Members[i].Master.Dir+"/srv/pillar")))))
	}
	c.start()
	c.write("minions/b/minion.d/test.conf", "{mine_functions: {test.ping: []}, acceptance_wait_time: 1}")
	a, b := c.startMinion("a", 0), c.startMinion("b", 1)
	c.await(2, `(?s)Unaccepted Keys:\na\nb\n`, "salt-key", "-L")
	c.want(2, 0, "", "salt-key", "-A", "-y")
	c.await(2, `^- a\n- b\n$`, "salt-run", "manage.alived")

	for i := range c.Members {
		c.want(i, 0, `^a: True\nb: True\n$`, "salt", "--static", "--out=txt", "*", "test.ping")
		role := fmt.Sprint("r", i)
		c.want(i, 0, role, "salt", "b", "grains.setval", "role", role)
		c.want((i+1)%3, 0, `^b: True\n$`, "salt", "--out=txt", "-C", "G@role:"+role+" and I@wears:"+role, "test.ping")
	}
	c.want(2, 0, "True", "salt", "b", "mine.send", "test.echo", "ore")
	c.want(1, 0, `b:\s+ore`, "salt", "a", "mine.get", "b", "test.echo")
	c.want(2, 0, `b:\s+True`, "salt", "a", "publish.publish", "b", "test.ping")
	c.want(2, 0, `^True\n$`, "salt-run", "cache.clear_all", "*")
	c.want(0, 0, `b:\s+-+\s+test.ping:\s+True`, "salt-run", "cache.mine", "b")
	c.want(2, 0, `wears:\s+r2`, "salt-run", "cache.pillar", "b")

	// A token is good at once on every member, and is revoked at once on every member.
	for i := range c.Members {
		c.write(fmt.Sprintf("m%d/master.d/token.conf", i), "token_file: "+c.dir+"/token")
	}
	c.want(0, 0, "True", "salt", "-T", "-a", "sharedsecret", "--username=ann", "--password=open-sesame", "a", "test.ping")
	c.want(1, 1, "ann may not", "salt", "-a", "sharedsecret", "a", "test.echo", "hi")
	c.want(2, 0, `^1\n$`, "salt-run", "auth.revoke", "ann")
	c.want(0, 1, "was revoked", "salt", "-a", "sharedsecret", "a", "test.ping")

	// A return of several messages, and a job that another member knows to be running.
	if out := c.want(2, 0, "", "salt", "--out=txt", "a", "cmd.run", "head -c 2500000 /dev/zero | tr '\\0' x"); strings.Count(out, "x") != 2500000 {
		t.Errorf("a large return came back with %d bytes", len(out))
	}
	jid := c.send(0, "b", "cmd.run", "until [ -e "+c.dir+"/release ]; do sleep 0.05; done; echo released")
	c.want(2, 0, "(?i)running", "salt-run", "jobs.lookup_jid", jid)
	c.write("release", "")
	c.await(2, "released", "salt-run", "jobs.lookup_jid", jid)

	// An edit of one member's nodegroups stops only the targets that use them.
	c.write("m0/master.d/groups.conf", "nodegroups: {g: 'b'}")
	c.want(0, 1, "nodegroups of .* differ from those of "+c.Peers[0], "salt", "-N", "g", "test.ping")
	c.write("m1/master.d/groups.conf", "nodegroups: {g: 'b'}")
	c.write("m2/master.d/groups.conf", "nodegroups: {g: 'b'}")
	c.await(0, `^b: True\n$`, "salt", "--out=txt", "-N", "g", "test.ping")

	// A second machine with a's id and key, at another member.
	clone, err := c.Members[2].AddMinion("clone", data.MapOf("id", "a"))
	must(t, err)
	key, err := os.ReadFile(filepath.Join(a.Dir, "var/lib/brine/minion/minion.pem"))
	must(t, err)
	must(t, os.MkdirAll(filepath.Join(clone.Dir, "var/lib/brine/minion"), 0o700))
	must(t, os.WriteFile(filepath.Join(clone.Dir, "var/lib/brine/minion/minion.pem"), key, 0o600))
	must(t, clone.Start())
	c.awaitLog(clone, "conflict: another machine")
	clone.Kill()

	a.Kill()
	c.await(1, `^- b\n$`, "salt-run", "manage.alived")
	c.want(2, 1, `Not connected`, "salt", "a", "test.ping")
	c.want(0, 0, "", "salt-key", "-d", "b", "-y")
	c.want(1, 2, "", "salt", "b", "test.ping")
	c.await(2, `Unaccepted Keys:\nb\n`, "salt-key", "-L") // Its session was closed, so it has asked again.
	b.Kill()
}

func TestLoneMasterGrowsIntoAClusterAndAMemberIsReplaced(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, nil)
	first := c.Members[0]
	must(t, first.Configure(data.MapOf("auto_accept", true)))
	must(t, first.StartMaster(t.Context()))
	c.want(0, 1, "not in a cluster", "salt-run", "cluster.status")
	gone := c.startMinion("gone", 0)
	c.startMinion("stays", 0)
	must(t, first.AwaitConnected(t.Context(), "gone", "stays"))
	c.want(0, 0, "", "salt", "gone", "grains.setval", "role", "old")
	jid := c.send(0, "gone", "test.echo", "from before")
	c.await(0, "from before", "salt-run", "jobs.lookup_jid", jid)
	gone.Kill()
	must(t, first.Master.Stop())

	must(t, c.Configure(0, nil))
	must(t, first.Master.Start())
	must(t, c.Members[1].Master.Start())
	c.await(0, "once all its members have: "+c.Peers[2]+" does not answer", "salt-key", "-L")
	c.start()
	hasItAll := func(member int) {
		c.await(member, "True", "salt", "stays", "test.ping")
		c.want(member, 1, `(?s)gone:.*Not connected`, "salt", "-G", "role:old", "test.ping")
		c.await(member, "from before", "salt-run", "jobs.lookup_jid", jid)
		c.await(member, `"user": "autosign", .*"keys": \{"gone"`, "salt-run", "audit.export", "kind=key")
	}
	hasItAll(2)

	c.Members[1].Master.Kill()
	c.await(2, c.Peers[1]+" does not answer", "salt-run", "cluster.status")
	must(t, os.RemoveAll(filepath.Dir(c.KeyPath(1))))
	c.want(1, 1, "needs the same key", "salt-master")
	must(t, c.CopyKey(0, 1))
	c.start()
	hasItAll(1)

	must(t, first.Master.Stop())
	must(t, first.Configure(nil))
	c.want(0, 1, "has been a member of a cluster", "salt-master")
}

func TestMismatchedMembersAreRefusedByName(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, nil)
	c.start()
	odd := c.Members[2].Master
	refused := func(reason string) {
		t.Helper()
		must(t, odd.Start())
		c.await(2, "no quorum.*"+strings.NewReplacer("THEM", c.Peers[0], "US", c.Peers[2]).Replace(reason), "salt", "*", "test.ping")
		c.await(0, strings.NewReplacer("THEM", c.Peers[2], "US", c.Peers[0]).Replace(reason), "salt-run", "cluster.status")
		must(t, odd.Stop())
	}
	must(t, odd.Stop())
	must(t, c.Configure(2, data.MapOf("keep_jobs_seconds", 60)))
	refused(`keep_jobs_seconds is "\d+" on THEM but "\d+" on US`)
	must(t, c.Configure(2, data.MapOf("cluster_id", "other")))
	refused(`cluster_id is "\w+" on THEM but "\w+" on US`)
	must(t, c.Configure(2, nil))
	stranger := newTestCluster(t, nil)
	must(t, os.Rename(stranger.KeyPath(0), c.KeyPath(2)))
	refused(`THEM has another master.pem than US`)
	c.await(1, "Accepted Keys", "salt-key", "-L")
}

func TestAMemberThatStallsOrStopsLeavesItsMinionsWithAnother(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, data.MapOf("auto_accept", true))
	c.start()
	c.startMinion("a", 0, 1)
	c.await(2, "True", "salt", "a", "test.ping")

	c.Members[0].Master.Signal(syscall.SIGSTOP)
	c.await(2, c.Peers[0]+" does not answer", "salt-run", "cluster.status")
	c.await(2, "True", "salt", "a", "test.ping")
	jid := c.send(2, "a", "cmd.run", "echo ran >> "+c.dir+"/ran; until [ -e "+c.dir+"/release ]; do sleep 0.05; done; cat "+c.dir+"/ran")
	c.Members[0].Master.Signal(syscall.SIGCONT)
	c.start()
	c.want(0, 0, "True", "salt", "a", "test.ping")

	must(t, c.Members[1].Master.Stop())
	c.write("release", "")
	c.await(0, `^a: ran\n$`, "salt-run", "--out=txt", "jobs.lookup_jid", jid)
}

func TestTheFirstAnswerAfterAQuorumReturnsIsOnFreshGrains(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, data.MapOf("auto_accept", true))
	c.start()
	c.write("minions/a/grains", "role: old")
	c.startMinion("a", 0)
	c.await(0, "True", "salt", "-G", "role:old", "test.ping")

	must(t, c.Members[1].Master.Stop())
	must(t, c.Members[2].Master.Stop())
	c.await(0, "no quorum", "salt", "a", "test.ping")
	c.write("minions/a/grains", "role: newer")
	must(t, c.Members[1].Master.Start())
	var first string
	c.until("there is a quorum", func() (string, bool) {
		first, _ = c.run(0, "salt", "--out=txt", "-G", "role:newer", "test.ping")
		return first, !strings.Contains(first, "no quorum")
	})
	if first != "a: True\n" {
		t.Errorf("the first answer was %q", first)
	}
}
