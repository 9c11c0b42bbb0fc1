package fleettest

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Nodegroups says which master was asked.
func (m *mockMaster) Nodegroups(context.Context, *wire.Empty) (*wire.Packed, error) {
	return &wire.Packed{Value: pack(m.t, data.MapOf("asked", m.address))}, nil
}

// startMocks starts a master for each cluster id. They share one key, and one queue of sessions.
func startMocks(t *testing.T, clusters ...string) (mocks []*mockMaster, addresses []string) {
	identity, err := link.NewIdentity("master", newKey())
	check(t, err)
	sessions := make(chan *mockSession)
	for _, cluster := range clusters {
		m := (&mockMaster{t: t, identity: identity, state: wire.KeyState_KEY_ACCEPTED, cluster: cluster, sessions: sessions}).start()
		mocks, addresses = append(mocks, m), append(addresses, m.address)
	}
	return mocks, addresses
}

func startMinionOf(t *testing.T, addresses []string, settings ...string) *testMinion {
	m := newMinion(t, "web1", addresses[0], "db", settings...)
	check(t, os.Mkdir(filepath.Join(m.dir, "minion.d"), 0o700))
	writeFile(t, m.dir, "minion.d/masters.conf", fmt.Sprintf("master: [%s]\n", strings.Join(addresses, ", ")))
	m.start()
	return m
}

func TestAJobFollowsTheMinionToAnotherMember(t *testing.T) {
	t.Parallel()
	members, addresses := startMocks(t, "east", "east", "east")
	web1 := startMinionOf(t, addresses)
	first := members[0].welcome(0)
	eventually(t, "every member has been met", func() bool {
		return !slices.ContainsFunc(members, func(m *mockMaster) bool { return m.calls.Load() == 0 })
	})
	first.sendJob(jobOf(t, "test.ask", "long"))
	web1.ran.await(t, "long")

	survivor := members[(slices.Index(members, first.master)+2)%len(members)]
	for _, m := range members {
		m.noQuorum.Store(m != survivor)
	}
	first.hangUp()
	second := survivor.welcome(0)
	if second.master != survivor || !slices.Equal(second.hello.GetRunning(), []string{"long"}) {
		t.Fatalf("the next session is with %s, and lists %v", second.master.address, second.hello.GetRunning())
	}

	// The job asks, and ends, between sessions.
	survivor.noQuorum.Store(true)
	second.hangUp()
	web1.log.await(t, `master=`+survivor.address+` cause="no quorum"`)
	close(web1.release)
	first.master.noQuorum.Store(false)
	got := first.master.welcome(0).wantReturn("long").GetResult().Decode().Value
	if want := data.MapOf("asked", first.master.address); !data.Equal(got, want) {
		t.Errorf("the job returned %v, want %v", got, want)
	}
	web1.wantRan("long")
}

func TestAKeyAloneDoesNotMakeACluster(t *testing.T) {
	t.Parallel()
	mocks, addresses := startMocks(t, "east", "east", "west", "", "")
	startMinionOf(t, addresses)
	var clusters []string
	for range 4 {
		s := mocks[0].welcome(0)
		clusters = append(clusters, s.master.cluster)
		// To each of them this is a new job.
		s.sendJob(jobOf(t, "test.echo", "same"))
		s.acknowledge(s.wantReturn("same").GetJid())
	}
	if slices.Sort(clusters); !slices.Equal(clusters, []string{"", "", "east", "west"}) {
		t.Errorf("there are sessions with %q", clusters)
	}
}

func TestFailoverKeepsWaitingForABusyMaster(t *testing.T) {
	t.Parallel()
	mocks, _ := startMocks(t, "", "")
	mocks[1].noQuorum.Store(true)
	// Nothing accepts on this listener until the minion has gone on to the second master.
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	web1 := startMinionOf(t, []string{busy.Addr().String(), mocks[1].address}, "master_type: failover")
	web1.log.await(t, "no quorum")
	go func() { _ = mocks[0].server.Serve(link.Owning(busy)) }()
	if s := mocks[0].welcome(0); s.master != mocks[0] {
		t.Errorf("the session is with %s", s.master.address)
	}
	if strings.Contains(web1.log.String(), "master="+busy.Addr().String()+" cause") {
		t.Errorf("the first attempt was given up:\n%s", web1.log.String())
	}
}

func TestRandomMasterVariesTheFirstChoice(t *testing.T) {
	t.Parallel()
	mocks, addresses := startMocks(t, "", "")
	chosen := map[*mockMaster]bool{}
	eventually(t, "each master has been chosen", func() bool {
		web1 := startMinionOf(t, addresses, "master_type: failover", "random_master: True")
		defer web1.stop()
		chosen[mocks[0].welcome(0).master] = true
		return len(chosen) == len(mocks)
	})
}
