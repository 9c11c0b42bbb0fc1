package fleettest

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/minion"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestAnEditAfterTheTargetWasResolvedCounts(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	stays, leaves := m.join("stays", "db1"), m.join("leaves", "db1")
	resolved := m.resolve(compound("G@role:db*"))
	stays.editRole("db2")
	leaves.editRole("web")
	m.want(m.send(resolved, "test.echo", "job"), kinds{"stays": returned, "leaves": wire.Outcome_LEFT})
	stays.wantRan("job")
	leaves.wantRan()
	m.wantMatch("G@role:web", "leaves")
}

func (m *testMinion) saltCall(function, word string) (notices []string) {
	request := minion.CallRequest{Function: function, Args: fn.Args{Positional: []data.Value{word}}, SignInTimeout: patience}
	_, notices, err := minion.Call(patient(m.t), m.parts(), request, slog.New(slog.DiscardHandler))
	check(m.t, err)
	return notices
}

func TestEveryChangeOfGrainsReachesTheMaster(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	web1 := m.join("web1", "first")
	m.want(m.run("web1", "grains.role", "by_job"), kinds{"web1": returned})
	m.wantMatch("G@role:by_job", "web1")

	web1.editRole("first") // Between two polls, the grains end as they began.
	eventually(t, "the edit is seen", func() bool { return len(m.resolve(compound("G@role:first")).Match) == 1 })

	web1.saltCall("grains.role", "by_call")
	m.wantMatch("G@role:by_call", "web1")

	web1.stop()
	m.awaitPresence("web1", false)
	eventually(t, "salt-call reports for itself", func() bool { return len(web1.saltCall("grains.role", "alone")) == 0 })
	m.want(m.run("G@role:alone", "test.echo", ""), kinds{"web1": wire.Outcome_NOT_CONNECTED})
}

func TestAJobSurvivesARestartOfTheMaster(t *testing.T) {
	t.Parallel()
	m := startMaster(t, "minion_data_cache: False", "startup_grace: 600")
	path := startRelay(t, m.Address())
	web1 := m.joinAt(path.address, "web1", "db")
	jid := m.run("web1", "test.wait", "long").JID
	web1.ran.await(t, "long")
	path.refuseNew() // The old port is about to be free for any other test to take.
	m.stop()
	m.start()
	m.awaitLookup(jid, kinds{"web1": lost})

	waiting := m.run("web1", "test.echo", "waiting")
	path.lead(m.Address())
	m.wantMatch("G@role:db", "web1") // It waits for the facts.
	m.want(waiting, kinds{"web1": returned})
	m.awaitLookup(jid, kinds{"web1": wire.Outcome_RUNNING})
	close(web1.release)
	m.awaitLookup(jid, kinds{"web1": returned})
	web1.wantRan("long", "waiting")
}

func TestNoJobRunsTwiceOrUnrecordedOnALinkThatKeepsBreaking(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	path, random := startRelay(t, m.Address()), rand.New(rand.NewPCG(1, 2))
	web1 := m.joinAt(path.address, "web1", "db")
	var watches []*jobs.Watch
	for i := range 60 {
		watches = append(watches, m.run("G@role:db", "test.echo", strconv.Itoa(i)))
		if random.IntN(6) == 0 {
			time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
			path.lead(m.Address())
		} else if random.IntN(2) == 0 {
			m.awaitPresence("web1", true)
		}
	}
	outcomes := make([]wire.Outcome_Kind, len(watches))
	for i, watch := range watches {
		got, err := watch.Next(patient(t))
		check(t, err)
		outcomes[i] = got[0].GetKind()
	}
	ran := strings.Fields(web1.ran.String())
	for i, outcome := range outcomes {
		runs := len(slices.DeleteFunc(slices.Clone(ran), func(word string) bool { return word != strconv.Itoa(i) }))
		if runs > 1 || (outcome == returned && runs == 0) || (outcome == wire.Outcome_NOT_CONNECTED && runs > 0) {
			t.Errorf("job %d is %v, and ran %d times", i, outcome, runs)
		}
		if runs > 0 {
			m.awaitLookup(watches[i].JID, kinds{"web1": returned})
		}
	}
}

func TestBothSidesGiveUpASilentLink(t *testing.T) {
	t.Parallel()
	m := startMaster(t, "heartbeat_interval: 1")
	path := startRelay(t, m.Address())
	web1 := m.joinAt(path.address, "web1", "db")
	path.silent.Store(true)
	m.awaitPresence("web1", false)
	web1.log.await(t, "not connected to the master")
}

func TestACloneIsRefusedAndReported(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	original, clone := m.join("web1", "db"), newMinion(t, "web1", m.Address(), "clone")
	state := filepath.Join(clone.parts().Config.StateDir, "minion")
	key, err := os.ReadFile(filepath.Join(original.parts().Config.StateDir, "minion", "minion.pem"))
	check(t, err)
	check(t, os.MkdirAll(state, 0o700))
	writeFile(t, state, "minion.pem", string(key))
	clone.start()
	clone.log.await(t, "conflict")
	if notices := m.resolve(compound("web1")).Notices; len(notices) != 1 || !strings.Contains(notices[0], "conflict") {
		t.Errorf("notices = %q", notices)
	}
	m.want(m.run("G@role:db", "test.echo", "job"), kinds{"web1": returned})
	original.wantRan("job")
	clone.wantRan()

	session := m.Roster.Get("web1").Session
	m.enrolled("web1", wire.KeyState_KEY_DENIED)
	m.changeKey("web1", wire.KeyState_KEY_DENIED, wire.KeyState_KEY_ABSENT)
	if keys := m.Keys.List(); len(keys) != 1 || m.Roster.Get("web1").Session != session {
		t.Errorf("deleting the denied key disturbed the accepted one: %v", keys)
	}
}

func TestASessionThatFailsAPingIsReplaced(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	c := m.accepted("web1")
	dead := c.open(hello(t, data.MapOf("role", "before")))
	watch := m.run("web1", "test.echo", "for the dead")
	fresh := m.dial("web1", c.key).open(hello(t, data.MapOf("role", "after")))
	m.want(watch, kinds{"web1": lost})
	m.wantMatch("G@role:after", "web1")
	if sent, _ := fresh.setGrains(pack(t, &data.Map{})); len(sent) > 0 || dead.end() == nil {
		t.Errorf("the new session was sent %v", sent)
	}
}

func TestABrokenEditLeavesTheLastGoodNodegroups(t *testing.T) {
	t.Parallel()
	m := startMaster(t, "nodegroups: {group: a}")
	m.accepted("a")
	m.accepted("b")
	m.configure("nodegroups: {group: a or b}")
	m.wantMatch("N@group", "a", "b")
	for _, broken := range []string{"nodegroups: {group: a or}", "nodegroups: ["} {
		m.configure(broken)
		if r := m.resolve(compound("N@group")); len(r.Match) != 2 || !strings.Contains(strings.Join(r.Notices, ""), "last good") {
			t.Errorf("after %q: %v, with notices %q", broken, r.Match, r.Notices)
		}
	}
	m.configure("nodegroups: {group: b}")
	if r := m.resolve(compound("N@group")); len(r.Match) != 1 || len(r.Notices) > 0 {
		t.Errorf("after the repair: %v, with notices %q", r.Match, r.Notices)
	}
}

func TestARunnerThatPublishesItselfIsStopped(t *testing.T) {
	t.Parallel()
	m, depth := &testMaster{t: t, dir: t.TempDir()}, 0
	fn.Add(&m.runners, "test.again", "Call itself.", func(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
		if depth++; depth == 100 {
			return true, nil
		}
		result, _, err := env.Fleet().Runner(ctx, "test.again", fn.Args{}, 0)
		return result.Value, err
	})
	m.configure()
	m.start()
	if _, _, err := m.RunnerEnv().Fleet().Runner(patient(t), "test.again", fn.Args{}, 0); err == nil || !strings.Contains(err.Error(), "nested") {
		t.Errorf("after %d calls: %v", depth, err)
	}
}
