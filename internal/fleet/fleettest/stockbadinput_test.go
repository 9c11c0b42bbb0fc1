package fleettest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/stock/stocktest"
	"github.com/brine-fleet/brine/internal/fleet/stock/zmtp"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestOneStockMinionCannotSpeakAsAnother(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t)
	began := m.eventPosition()
	victim, itsSubscriber := m.boundByHand("victim")
	session := m.Roster.Get("victim").Session
	watch := m.run("victim", "test.echo", "")
	job := victim.next(itsSubscriber)

	// The two even share an RSA key, and so a token: only the session key tells them apart.
	liar := m.signedIn("liar")
	_, probe := liar.subscribe()
	for _, load := range []*data.Map{
		liar.Load("_return", stocktest.ReturnFields(job, "forged", 0)...),
		liar.Load("_return", stocktest.ReturnFields(probe, data.MapOf("grains.items", data.MapOf("id", "victim")), 0)...),
		liar.Load("_pillar", "grains", &data.Map{}),
		liar.Load("_minion_event", "tag", "forged"),
		liar.Load("_mine", "data", data.MapOf("ip", "forged")),
		liar.Load("revoke_auth"),
	} {
		load.Set("id", "victim")
		underSharedKey := liar.Credentials().Publish.Seal("", stocktest.Pack(load))
		for _, change := range []*data.Map{
			{}, data.MapOf("id", "victim"), data.MapOf("id", "victim", "load", underSharedKey), data.MapOf("version", 2, "load", underSharedKey),
		} {
			envelope := liar.Envelope(load)
			envelope.Update(change)
			reply, err := m.sendBytes(stocktest.Pack(envelope))
			wantRefused(t, data.Str(load.Value("cmd")), reply, err)
		}
	}

	// In its own name it may say what it likes, and is only ever itself.
	liar.ask("_return", stocktest.ReturnFields(job, "forged", 0)...)
	liar.Grains = func() *data.Map { return data.MapOf("id", "victim") }
	check(t, liar.Answer(patient(t), probe))
	m.awaitPresence("liar", true)
	m.wantMatch("G@id:victim", "victim")
	m.wantMatch("I@secret:of-victim", "victim")

	victim.ask("_return", stocktest.ReturnFields(job, "real", 0)...)
	if got := m.want(watch, kinds{"victim": returned})[0].GetResult().Decode().Value; got != "real" || m.Roster.Get("victim").Session != session {
		t.Errorf("the victim returned %v, or lost its session", got)
	}
	m.awaitLookup(watch.JID, kinds{"victim": returned})
	check(t, victim.Fire(patient(t), "last", nil))
	for _, event := range m.eventsUntil(began, "last") {
		if strings.Contains(event.Tag+data.Repr(event.Data), "forged") {
			t.Errorf("%s was fired with %s", event.Tag, data.Repr(event.Data))
		}
	}
}

func TestOnlySignInIsTakenInClear(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t, "minimum_auth_version: 2")
	s := m.joinStock("a")
	for _, cmd := range []string{"publish", "runner", "wheel", "mk_token", "get_token", "ping", "_prep_auth_info", "_send_pub", "_pillar", "_file_envs", ""} {
		load := s.SignInLoad()
		load.Update(s.Load(cmd, "fun", "test.echo", "arg", data.ListOf("in-clear"), "tgt", "*"))
		for _, enc := range []string{"clear", "aes", "pub", ""} {
			reply, err := m.sendBytes(stocktest.Pack(data.MapOf("enc", enc, "load", load, "version", 3, "id", "a")))
			wantRefused(t, cmd+" with enc "+enc, reply, err)
		}
	}
	for _, change := range []*data.Map{
		data.MapOf("id", "../b"), data.MapOf("id", ""), data.MapOf("id", 7), data.MapOf("id", "b\x1b[2J"),
		data.MapOf("id", "b", "pub", "no key"), data.MapOf("id", "b", "pub", nil),
	} {
		load := s.SignInLoad()
		load.Update(change)
		reply, err := m.sendBytes(s.Clear(load))
		wantRefused(t, data.Repr(change), reply, err)
	}
	for field, want := range map[string]string{"enc_algo": "bad enc algo", "sig_algo": "bad sig algo"} {
		load := s.SignInLoad()
		load.Set(field, "ROT13")
		if reply, err := m.sendBytes(s.Clear(load)); err != nil || data.Repr(reply) != "{'enc': 'clear', 'load': {'ret': '"+want+"'}}" {
			t.Errorf("an unknown %s got %s, %v", field, data.Repr(reply), err)
		}
	}
	m.want(m.run("*", "test.echo", ""), kinds{"a": returned})
	if len(m.Keys.List()) != 1 || strings.Contains(s.heard.String(), "in-clear") {
		t.Errorf("the keys are %v, and the minion heard %q", m.Keys.List(), s.heard.String())
	}
}

// elsewhere is a second address of loopback, for a peer on another host.
var elsewhere = net.IPv4(127, 0, 0, 2)

// dialFrom connects to ret_port as a REQ socket.
func (m *testMaster) dialFrom(source net.IP) *stocktest.Socket {
	m.t.Helper()
	conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: source}}).Dial("tcp", m.Address())
	check(m.t, err)
	m.t.Cleanup(func() { _ = conn.Close() })
	check(m.t, conn.SetDeadline(time.Now().Add(patience)))
	socket, err := zmtp.Open(conn, "REQ")
	check(m.t, err)
	return &stocktest.Socket{Conn: socket, TCP: conn}
}

// partialRequest is the start of a request that claims to have size bytes.
func partialRequest(size uint64, sent int) []byte {
	return append(binary.BigEndian.AppendUint64([]byte{1, 0, 2}, size), make([]byte, sent)...)
}

func wantHangUp(t testing.TB, what string, conn net.Conn, content []byte) {
	t.Helper()
	check(t, conn.SetDeadline(time.Now().Add(patience)))
	_, _ = conn.Write(content) // The master may hang up first.
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the master kept a connection after %s", what)
	}
}

// wantWell checks that a minion still has its first session, and can send a large return.
func (m *testMaster) wantWell(s *stockMinion) {
	m.t.Helper()
	m.want(m.run(s.ID, "test.echo", strings.Repeat("x", 300<<10)), kinds{s.ID: returned})
	if s.SignIns() != 1 || strings.Count(s.heard.String(), "saltutil.running") != 1 {
		m.t.Errorf("%s had to sign in, or be bound, again", s.ID)
	}
}

func TestBadStockMessagesCostOnlyTheirOwnConnections(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t)
	healthy, member := m.joinStock("healthy"), m.signedIn("member")
	request := stocktest.Pack(member.Envelope(member.Load("_file_envs")))
	for i := range 10 { // These stay open, and silent.
		m.spew(nil, []byte("\xff\x00\x00\x00\x00\x00\x00\x00\x00\x7f\x03")[:i+1])
		_, _ = m.dialFrom(nil).TCP.Write(partialRequest(wire.MaxMessage, 1000*i))
		member.subscribe()
	}
	for size := 0; size < len(request); size += 17 {
		reply, err := m.sendBytes(request[:size])
		wantRefused(t, "a truncated request", reply, err)
	}
	sealed := func(plain []byte) []byte {
		return stocktest.Pack(data.MapOf("enc", "aes", "load", member.Credentials().Request.Seal("", plain), "version", 3, "id", "member"))
	}
	for _, bad := range [][]byte{{0xc0}, {0xc1}, {0xdf, 0xff, 0xff, 0xff, 0xff}, {0xdb, 0xff, 0xff, 0xff, 0xff}, bytes.Repeat([]byte{0x91}, 60_000)} {
		for _, message := range [][]byte{bad, sealed(bad)} {
			reply, err := m.sendBytes(message)
			wantRefused(t, "bad msgpack", reply, err)
		}
	}
	wantHangUp(t, "an oversized request", m.dialFrom(nil).TCP, partialRequest(wire.MaxMessage+1, 0))
	wantHangUp(t, "endless frames", m.dialFrom(nil).TCP, bytes.Repeat([]byte{1, 0}, 100))
	wantHangUp(t, "a stranger's large request", m.dialFrom(elsewhere).TCP, partialRequest(1<<20, 200<<10))
	subscriber, _ := member.subscribe()
	wantHangUp(t, "an oversized subscription", subscriber.TCP, partialRequest(1<<20, 0))

	m.wantWell(healthy)
	m.joinStock("newcomer")
	m.stop() // It must not wait for the silent ones.
}

func TestStalledLargeRequestsHoldUpNoOtherHost(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t)
	healthy, member := m.joinStock("healthy"), m.newStock("member")
	_, err := m.dialFrom(elsewhere).Exchange(patient(t), member.Clear(member.SignInLoad()))
	check(t, err)
	for range 20 {
		socket := m.dialFrom(elsewhere)
		go func() { _, _ = socket.TCP.Write(partialRequest(1<<20, 200<<10)) }() // It ends with the connection.
	}
	m.wantWell(healthy)
	m.wantWell(healthy) // By now they have all been read as far as they will be.
}

func TestReplayedStockMessagesDoNothing(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t)
	began, s := m.eventPosition(), m.joinStock("a")
	load := s.Load("_minion_event", "tag", "once")
	request := stocktest.Pack(s.Envelope(load))
	reply, err := m.sendBytes(request)
	check(t, err)
	if result, err := s.Open(load, reply); result != true {
		t.Fatalf("the first time gave %v, %v", result, err)
	}
	for range 5 {
		reply, err = m.dialFrom(elsewhere).Exchange(patient(t), request)
		wantRefused(t, "a replay", reply, err)
		// Anyone can repeat a sign-in, and only the minion can read the answer.
		_, err = m.dialFrom(elsewhere).Exchange(patient(t), s.Clear(s.SignInLoad()))
		check(t, err)
	}
	m.wantWell(s)

	s.kill()
	m.restart(0)
	check(t, s.SignIn(patient(t)))
	reply, err = m.sendBytes(request)
	wantRefused(t, "a replay after a restart", reply, err)
	check(t, s.Fire(patient(t), "last", nil))
	if all := m.eventsUntil(began, "last"); len(slices.DeleteFunc(all, func(e events.Event) bool { return e.Tag != "once" })) != 1 {
		t.Error("the event was not fired exactly once")
	}
}

func TestASubscriberThatDoesNotReadSlowsNoOne(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t, "heartbeat_interval: 3600")
	healthy := m.joinStock("healthy")
	_, subscriber := m.boundByHand("stuck")
	check(t, subscriber.TCP.(*net.TCPConn).SetReadBuffer(4<<10))
	for range 6 { // More than the kernel will hold.
		m.run("stuck", "test.echo", strings.Repeat("x", 900<<10))
	}
	watch := m.run("*", "test.echo", "")
	m.wantWell(healthy)
	subscriber.Close()
	m.want(watch, kinds{"healthy": returned, "stuck": lost})
}
