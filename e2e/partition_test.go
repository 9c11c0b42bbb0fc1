package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A namespace is a private network, which lasts as long as the test.
type namespace struct {
	t   *testing.T
	pid string // of the process that holds it
}

func newNamespace(t *testing.T) namespace {
	t.Helper()
	for _, program := range []string{"ip", "nft", "nsenter"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs", program)
		}
	}
	holder := exec.Command("sleep", "3600")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if err := holder.Start(); err != nil {
		t.Skip("needs root, to make a network namespace:", err)
	}
	t.Cleanup(func() {
		_ = holder.Process.Kill()
		_ = holder.Wait()
	})
	n := namespace{t, strconv.Itoa(holder.Process.Pid)}
	n.run("ip link set lo up")
	return n
}

func (n namespace) prefix() []string { return []string{"nsenter", "--net", "--target", n.pid} }

// within calls do in the namespace, where the sockets that it opens then stay.
func (n namespace) within(do func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, homeErr := os.Open("/proc/thread-self/ns/net")
	there, err := os.Open("/proc/" + n.pid + "/ns/net")
	if err = cmp.Or(homeErr, err); err == nil {
		err = unix.Setns(int(there.Fd()), unix.CLONE_NEWNET)
	}
	if err == nil {
		do()
		err = unix.Setns(int(home.Fd()), unix.CLONE_NEWNET)
	}
	if err = errors.Join(err, home.Close(), there.Close()); err != nil {
		panic(err) // The thread may be left in the wrong network.
	}
}

func (n namespace) run(lines ...string) {
	n.t.Helper()
	for _, line := range lines {
		words := slices.Concat(n.prefix(), strings.Fields(line))
		if out, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
			n.t.Fatalf("%s: %v: %s", line, err, out)
		}
	}
}

// A splitCluster has each member in a namespace of its own, and its minions in one that joins those.
type splitCluster struct {
	*testCluster
	hub    namespace
	spaces [3]namespace
}

const everyHost, everyMember = "10.0.0.0/24", "10.0.0.1-10.0.0.3"

func memberHost(member int) string { return fmt.Sprint("10.0.0.", member+1) }

// newSplitNetwork starts no daemon.
func newSplitNetwork(t *testing.T, settings *data.Map) *splitCluster {
	t.Helper()
	hub := newNamespace(t)
	c := &splitCluster{hub: hub}
	hub.run("ip link add hub type bridge", "ip address add 10.0.0.100/24 dev hub", "ip link set hub up")
	var hosts []string
	for i := range c.spaces {
		c.spaces[i], hosts = newNamespace(t), append(hosts, memberHost(i))
		hub.run(fmt.Sprintf("ip link add to%d type veth peer name wire netns %s", i, c.spaces[i].pid), fmt.Sprintf("ip link set to%d master hub up", i))
		c.spaces[i].run("ip address add "+hosts[i]+"/24 dev wire", "ip link set wire up")
	}
	c.testCluster = newTestCluster(t, settings, hosts...)
	for i, member := range c.Members {
		member.Master.Prefix = c.spaces[i].prefix()
	}
	return c
}

func newSplitCluster(t *testing.T) *splitCluster {
	t.Helper()
	c := newSplitNetwork(t, data.MapOf("auto_accept", true))
	c.start()
	for i := range c.Members {
		minion, err := c.AddMinion(fmt.Sprint("on", i), i, (i+1)%3, (i+2)%3)
		must(t, err)
		minion.Prefix = c.hub.prefix()
		must(t, minion.Start())
	}
	c.awaitAll(0)
	return c
}

func (c *splitCluster) awaitAll(member int) {
	c.t.Helper()
	c.await(member, `^on0: True\non1: True\non2: True\n$`, "salt", "--static", "--out=txt", "*", "test.ping")
}

// cut silently drops what passes between a member and these addresses, in the directions "in" and "out".
func (c *splitCluster) cut(member int, addresses string, directions ...string) {
	rules := []string{"nft add table ip cut"}
	for _, way := range directions {
		rules = append(rules, fmt.Sprintf("add chain ip cut %s { type filter hook %[1]sput priority 0 ; } ; add rule ip cut %[1]s ip %s %s drop",
			way, map[string]string{"in": "saddr", "out": "daddr"}[way], addresses))
	}
	c.spaces[member].run(strings.Join(rules, " ; "))
}

func (c *splitCluster) mend(member int) { c.spaces[member].run("nft flush ruleset") }

// noting returns a command that leaves a line in the file name, each time that a minion runs it.
func (c *splitCluster) noting(name string) string {
	return "echo {{ grains.id }} >> " + filepath.Join(c.dir, name) + "; "
}

func (c *splitCluster) ran(name string) []string {
	text, _ := os.ReadFile(filepath.Join(c.dir, name)) // There is none if it ran nowhere.
	return slices.Sorted(strings.FieldsSeq(string(text)))
}

// during has a fault strike the member that leads the job log, while it has a long job out and every
// member is sending short ones. It returns that member.
func (c *splitCluster) during(name string, fault func(victim int)) (victim int) {
	t := c.t
	t.Helper()
	victim = c.leaderOf("JOBS")
	survivor, release := (victim+1)%3, filepath.Join(c.dir, name+".release")
	long := c.send(victim, "*", "cmd.run", c.noting(name)+"until [ -e "+release+" ]; do sleep 0.05; done; echo finished", "template=jinja")
	c.until("the long job has started", func() (string, bool) { return fmt.Sprint(c.ran(name)), len(c.ran(name)) == 3 })

	const each = 6
	type sent struct{ name, output string }
	short := make(chan sent, 3*each)
	for member := range c.Members {
		go func() {
			for n := range each {
				job := fmt.Sprint(name, member, n)
				out, _ := c.run(member, "salt", "--show-jid", "--out=txt", "*", "cmd.run", c.noting(job)+"echo short", "template=jinja")
				short <- sent{job, out}
			}
		}()
	}
	jobs := []sent{<-short, <-short, <-short}
	fault(victim)
	must(t, os.WriteFile(release, nil, 0o644))
	for len(jobs) < cap(short) {
		jobs = append(jobs, <-short)
	}

	c.awaitAll(survivor)
	c.await(survivor, `^on0: finished\non1: finished\non2: finished\n$`, "salt-run", "--out=txt", "jobs.lookup_jid", long)
	for _, job := range append(jobs, sent{name: name}) {
		ran := c.ran(job.name)
		if len(slices.Compact(slices.Clone(ran))) != len(ran) {
			t.Errorf("%s ran more than once: %v", job.name, ran)
		}
		for _, id := range ran {
			if jid := clusterJid.FindString(job.output); jid != "" {
				c.await(survivor, id+": short", "salt-run", "--out=txt", "jobs.lookup_jid", jid)
			}
			if strings.Contains(job.output, id+": Minion did not return. [Not connected]") || strings.Contains(job.output, "was not sent") {
				t.Errorf("%s ran on %s, although salt printed:\n%s", job.name, id, job.output)
			}
		}
	}
	return victim
}

func TestKillingOrIsolatingAMemberLosesNoReturnAndRunsNothingTwice(t *testing.T) {
	t.Parallel()
	c := newSplitCluster(t)
	refuses := func(member int) {
		t.Helper()
		c.await(member, "no quorum: "+c.Peers[member]+" has only 1 of the cluster's 3 members, and needs 2: .* does not answer",
			"salt", "*", "cmd.run", c.noting("refused"), "template=jinja")
		c.want(member, 1, "no quorum", "salt-key", "-D", "-y")
		c.want(member, 1, `(?s)no quorum.*healthy:\s+False|healthy:\s+False.*no quorum`, "salt-run", "cluster.status")
		c.mend(member)
		c.start()
		c.awaitAll(member)
	}
	c.during("killed", func(victim int) { c.Members[victim].Master.Kill() })
	c.start()
	refuses(c.during("isolated", func(victim int) { c.cut(victim, everyHost, "in", "out") }))
	// Its minions can still reach it, so it must send them away.
	refuses(c.during("outvoted", func(victim int) { c.cut(victim, everyMember, "in", "out") }))
	if ran := c.ran("refused"); len(ran) > 0 {
		t.Errorf("a job that was refused ran on %v", ran)
	}
}
