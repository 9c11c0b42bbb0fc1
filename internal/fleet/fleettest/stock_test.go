package fleettest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/stock/stocktest"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestAStockJobReachesOnlyItsTargets(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t)
	plain, filtering, strict := m.newStock("plain"), m.newStock("filtering"), m.newStock("strict")
	filtering.Filtering, filtering.Hash, filtering.MasterKey = true, "SHA224", nil
	strict.CheckPublishes = true
	all := []*stockMinion{plain, filtering, strict}
	m.runStock(all...)
	native := startMinion(t, "native", m.Address(), "db")
	m.awaitPresence("native", true)
	unbound := m.signedIn("unbound")
	listening, _ := unbound.subscribe()

	for _, s := range all {
		outcome := m.want(m.run(s.ID, "test.echo", "for-"+s.ID), kinds{s.ID: returned})[0]
		if got := outcome.GetResult().Decode().Value; got != "for-"+s.ID {
			t.Errorf("%s returned %v", s.ID, got)
		}
	}
	m.want(m.run("not unbound", "test.echo", "everyone"), kinds{"plain": returned, "filtering": returned, "strict": returned, "native": returned})
	native.wantRan("everyone")
	m.stop()
	if job, err := listening.Next(patient(t)); err == nil {
		t.Errorf("a subscriber that is no one's was sent %s", data.Repr(job))
	}
	for _, s := range all {
		if heard := s.heard.String(); strings.Count(heard, "for-") != 1 || !strings.Contains(heard, "for-"+s.ID) {
			t.Errorf("%s heard %q", s.ID, heard)
		}
	}
}

func TestAKilledStockMinionIsAbsentAtOnce(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t, "heartbeat_interval: 3600")
	m.joinStock("alive")
	m.joinStock("killed").kill()
	m.awaitPresence("killed", false)
	m.want(m.run("*", "test.echo", ""), kinds{"alive": returned, "killed": wire.Outcome_NOT_CONNECTED})

	_, subscriber := m.boundByHand("midway")
	watch := m.run("midway", "test.echo", "")
	_, err := subscriber.Next(patient(t))
	check(t, err)
	subscriber.Close()
	m.want(watch, kinds{"midway": lost})
}

func TestASubscriberThatIgnoresHeartbeatsIsGivenUp(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t, "heartbeat_interval: 1")
	subscriber, err := m.signedIn("silent").Subscribe(patient(t))
	check(t, err)
	defer subscriber.Close()
	check(t, subscriber.TCP.SetDeadline(time.Now().Add(patience)))
	if _, err := io.Copy(io.Discard, subscriber.TCP); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the master kept the connection")
	}
}

func TestAStockMinionsGrainsAreFreshWhenItsJobEnds(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t)
	var role atomic.Value
	role.Store("web")
	s := m.newStock("a")
	s.Grains = func() *data.Map { return data.MapOf("role", role.Load()) }
	s.Functions = map[string]func(context.Context, []data.Value) (data.Value, error){
		"custom.promote": func(_ context.Context, args []data.Value) (data.Value, error) { role.Store(args[0]); return true, nil }, //nolint:unparam // It is a function's type.
	}
	m.runStock(s)
	m.wantMatch("G@role:web and I@secret:of-a", "a")
	m.want(m.run("a", "custom.promote", "db"), kinds{"a": returned})
	m.wantMatch("G@role:db", "a")

	_, err := s.Pillar(patient(t), "grains", data.MapOf("role", "of-salt-call"))
	check(t, err)
	m.wantMatch("G@role:db", "a")
}

func TestAStockKeyGoesThroughItsStates(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t, "auto_accept: False")
	wantSignIn := func(s *stockMinion, want error) {
		t.Helper()
		if err := s.SignIn(patient(t)); !errors.Is(err, want) {
			t.Fatalf("%s signs in with %v, want %v", s.ID, err, want)
		}
	}
	stays, goes, rejected, impostor := m.newStock("stays"), m.newStock("goes"), m.newStock("rejected"), m.newStock("stays")
	impostor.Identity = otherRSA()
	for s, to := range map[*stockMinion]wire.KeyState{stays: wire.KeyState_KEY_ACCEPTED, goes: wire.KeyState_KEY_ACCEPTED, rejected: wire.KeyState_KEY_REJECTED} {
		wantSignIn(s, stocktest.ErrPending)
		m.changeKey(s.ID, wire.KeyState_KEY_PENDING, to)
	}
	wantSignIn(rejected, stocktest.ErrRejected)
	wantSignIn(impostor, stocktest.ErrRejected)
	m.runStock(stays, goes)

	known := goes.Credentials().Publish
	m.changeKey("goes", wire.KeyState_KEY_ACCEPTED, wire.KeyState_KEY_ABSENT)
	reply, err := m.sendBytes(stocktest.Pack(goes.Envelope(goes.Load("_file_envs"))))
	wantRefused(t, "a request under a deleted key", reply, err)
	m.want(m.run("*", "test.echo", ""), kinds{"stays": returned})
	if stays.Credentials().Publish == known {
		t.Error("a deleted minion still knows the publish key")
	}
}

// restart brings the master back on the same ports, with other settings.
func (m *testMaster) restart(publishPort int, settings ...string) {
	_, port, _ := net.SplitHostPort(m.Address())
	m.stop()
	m.write("master.d/z.conf", fmt.Sprintf("ret_port: %s\npublish_port: %d\n%s\n", port, publishPort, strings.Join(settings, "\n")))
	m.start()
}

func TestStockMinionsCarryOnAcrossARestart(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t)
	s, release := m.newStock("a"), make(chan struct{})
	s.Functions = map[string]func(context.Context, []data.Value) (data.Value, error){
		"test.wait": func(ctx context.Context, _ []data.Value) (data.Value, error) { //nolint:unparam // It is a function's type.
			select {
			case <-release:
			case <-ctx.Done():
			}
			return "done", nil
		},
	}
	m.runStock(s)
	watch := m.run("a", "test.wait", "")
	s.heard.await(t, watch.JID)
	m.restart(s.Credentials().PublishPort, "startup_grace: 60")
	m.want(m.run("a", "test.echo", ""), kinds{"a": returned}) // It is waited for.
	close(release)
	m.awaitLookup(watch.JID, kinds{"a": returned})
}

func TestProtocol2IsAChoiceAndNeverAStepBack(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t)
	old := func(id string, protocol int) *stockMinion {
		s := m.newStock(id)
		s.Protocol = protocol
		return s
	}
	wantRefusal := func(s *stockMinion, cause string) {
		t.Helper()
		if err := s.SignIn(patient(t)); err == nil {
			t.Fatalf("%s signed in", s.ID)
		}
		for line := range strings.Lines(m.log.String()) {
			if strings.Contains(line, "minion="+s.ID+" ") && strings.Contains(line, cause) {
				return
			}
		}
		t.Errorf("the log does not name %s with %q:\n%s", s.ID, cause, m.log.String())
	}
	wantRefusal(old("old", 2), "minimum_auth_version: 2")
	modern := m.signedIn("modern")
	modern.ask("_file_envs")
	modern.Protocol = 2 // It knows the publish key, which is all that protocol 2 asks.
	modern.Credentials().Request = modern.Credentials().Publish
	reply, err := m.sendBytes(stocktest.Pack(modern.Envelope(modern.Load("_file_envs"))))
	wantRefused(t, "a request in protocol 2", reply, err)

	m.restart(0, "minimum_auth_version: 2")
	wantRefusal(old("ancient", 1), "too old")
	wantRefusal(old("modern", 2), "has spoken 3")
	served := old("old", 2)
	m.runStock(served, m.newStock("modern"))
	m.want(m.run("*", "test.echo", ""), kinds{"old": returned, "modern": returned})
	served.wantAnswer("['base']", "_file_envs")
	for _, forged := range []*data.Map{
		served.Load("_pillar", "id", "modern", "grains", &data.Map{}),
		served.Load("_return", "id", "modern", "jid", "req", "fun", "test.ping"),
		served.Load("_minion_event", "id", "modern", "tag", "forged"),
		served.Load("_minion_event", "tok", otherRSA().Tok, "tag", "forged"),
	} {
		reply, err := m.sendBytes(stocktest.Pack(served.Envelope(forged)))
		wantRefused(t, data.Str(forged.Value("cmd")), reply, err)
	}

	// Once it has spoken 3, what it was given under 2 is of no use.
	m.signedIn("old").ask("_file_envs")
	reply, err = m.sendBytes(stocktest.Pack(served.Envelope(served.Load("_mine_flush"))))
	wantRefused(t, "protocol 2 after 3", reply, err)
}

func TestNothingListensForStockMinionsUnlessTheyAreOn(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0") // A master that tried to listen there would not start.
	check(t, err)
	defer taken.Close()
	port := taken.Addr().(*net.TCPAddr).Port
	withKey := startStockMaster(t)
	withKey.restart(port, "stock_minions: False")
	for _, m := range []*testMaster{startMaster(t, fmt.Sprint("publish_port: ", port), "auto_accept: True"), withKey} {
		if err := m.newStock("a").SignIn(patient(t)); err == nil || len(m.Keys.List()) > 0 {
			t.Errorf("a sign-in got %v, and left the keys %v", err, m.Keys.List())
		}
		m.log.await(t, "stock_minions: True")
	}
}
