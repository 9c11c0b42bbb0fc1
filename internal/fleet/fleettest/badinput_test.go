package fleettest

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	someJID      = "20240101000000000000"
	http2Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
)

func frame(kind, flags byte, payload []byte) []byte {
	header := binary.BigEndian.AppendUint32(nil, uint32(len(payload))<<8|uint32(kind))
	return slices.Concat(header, []byte{flags, 0, 0, 0, 1}, payload)
}

// partialCall is the start of an HTTP/2 connection, and of a message that claims to have size bytes.
func partialCall(method string, size uint32) []byte {
	var headers []byte
	for i, field := range []string{
		":method", "POST", ":scheme", "http", ":path", method, ":authority", "test",
		"content-type", "application/grpc", versionHeader, strconv.Itoa(wire.Version),
	} {
		if i%2 == 0 {
			headers = append(headers, 0) // a literal name and value
		}
		headers = append(append(headers, byte(len(field))), field...)
	}
	const dataFrame, headersFrame, endOfHeaders = 0, 1, 4
	return slices.Concat([]byte(http2Preface), frame(headersFrame, endOfHeaders, headers), frame(dataFrame, 0, binary.BigEndian.AppendUint32([]byte{0}, size)))
}

// spew sends bytes to the master, over TLS if config is not nil, and leaves the connection open.
func (m *testMaster) spew(config *tls.Config, content []byte) net.Conn {
	conn, err := net.Dial("tcp", m.Address())
	check(m.t, err)
	if config != nil {
		conn = tls.Client(conn, config)
	}
	m.t.Cleanup(func() { _ = conn.Close() })
	check(m.t, conn.SetDeadline(time.Now().Add(patience)))
	_, _ = conn.Write(content) // The master may hang up first.
	return conn
}

func TestBadClientsCostOnlyTheirOwnConnections(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	healthy := m.join("healthy", "db")
	session := m.Roster.Get("healthy").Session
	stranger, member := tlsAs(t, "stranger", newKey()), tlsAs(t, "member", m.accepted("member").key)
	noise := make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)

	for i := range 10 { // more of each than there are turns to handshake
		m.spew(nil, nil)
		m.spew(nil, []byte("\x16\x03\x01\x02\x00\x01")) // the start of a TLS hello
		m.spew(nil, noise)
		m.spew(stranger, []byte(http2Preface[:i]))
		m.spew(stranger, append([]byte(http2Preface), noise[i:]...))
		m.spew(stranger, partialCall(enrol, wire.MaxMessage))
		m.spew(member, partialCall(wire.Link_Session_FullMethodName, 100))
		_ = m.spew(member, partialCall(wire.Link_RecordCall_FullMethodName, 100)).Close()
	}
	var reply transcript
	go func(conn net.Conn) { _, _ = io.Copy(&reply, conn) }(m.spew(member, partialCall(wire.Link_Session_FullMethodName, wire.MaxMessage+1)))
	reply.await(t, "\x00\x00\x04\x03\x00\x00\x00\x00\x01") // That call is reset, without a wait for its body.
	wantCode(t, "a stranger's large message", m.dialWith(stranger).call(enrol, make([]byte, 4<<20)), codes.Unavailable)

	newcomer := m.join("newcomer", "db")
	m.want(m.run("G@role:db", "test.echo", "alive"), kinds{"healthy": returned, "newcomer": returned})
	healthy.wantRan("alive")
	if m.Roster.Get("healthy").Session != session {
		t.Error("the healthy minion had to reconnect")
	}
	healthy.stop()
	newcomer.stop()
	m.stop() // It must not wait for the silent ones.
}

func TestWhatAMinionMakesTheMasterKeepIsBounded(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	long := strings.Repeat("é", 50_000)
	opening := hello(t, data.MapOf("role", "db"))
	opening.GetHello().Version = long
	opening.GetHello().Running = slices.Concat([]string{long}, slices.Repeat([]string{someJID}, 20_000), []string{"20250101000000000000"})
	s := m.accepted("a").open(opening)
	a := m.Roster.Get("a")
	if len(a.Version) > wire.MaxName || a.Session.Running(long) || a.Session.Running("20250101000000000000") || !a.Session.Running(someJID) {
		t.Errorf("too much of the hello is kept; its version has %d bytes", len(a.Version))
	}

	for kind, ret := range map[wire.Outcome_Kind]*wire.Return{
		returned: {Result: &wire.Result{Outputter: long, Notices: append(make([]string, 50_000), long)}},
		lost:     {Unfinished: long},
	} {
		watch := m.run("a", "test.echo", "")
		ret.Jid = watch.JID
		s.answer(ret)
		if size := len(encode(t, m.want(watch, kinds{"a": kind})[0])); size > 2*wire.MaxNotice {
			t.Errorf("a %v outcome takes %d bytes", kind, size)
		}
	}

	if _, failure := s.setGrains(pack(t, data.MapOf("role", "db", "padding", make([]byte, wire.MaxGrains)))); !strings.Contains(failure, "limit") {
		t.Errorf("oversized grains got %q", failure)
	}
	m.wantMatch("G@role:db") // The old ones are known to be wrong.

	s.answer(returnOf(t, long, true))
	wantCode(t, "a return with a long jid", s.end(), codes.InvalidArgument)
}

func TestAJobTooLargeToDeliverIsRefused(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	_, err := m.Start(m.resolve(compound("*")), []*wire.Call{{Positional: make([]byte, wire.MaxValue)}}, "tester", 0)
	if err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzMasterHandlers(f *testing.F) {
	for _, method := range methodsOf(wire.Link_ServiceDesc) {
		f.Add(goodBody(f, method))
		f.Add(bytes.TrimSuffix(goodBody(f, method), []byte("er")))
	}
	for _, message := range []*wire.FromMinion{
		{Message: &wire.FromMinion_Return{Return: returnOf(f, someJID, true)}},
		{Message: &wire.FromMinion_Return{}},
		{Message: &wire.FromMinion_Started{Started: ">"}},
		{Message: &wire.FromMinion_Stale{Stale: someJID}},
		{Message: &wire.FromMinion_Pong{Pong: 7}},
		{Message: &wire.FromMinion_Grains{Grains: &wire.GrainsUpdate{Grains: []byte("\xdf\xff\xff\xff\xff")}}},
	} {
		f.Add(encode(f, message))
	}
	shared := startMaster(f, "order_masters: True", "file_recv: True", "file_recv_max_size: 1", "minion_event_rate: 0")
	shared.join("healthy", "db")
	key := shared.accepted("fuzzed").key
	f.Fuzz(func(t *testing.T, message []byte) {
		m := &testMaster{Master: shared.Master, t: t}
		c := m.dial("fuzzed", key)
		ends := []error{c.call(wire.Link_Session_FullMethodName, goodBody(t, wire.Link_Session_FullMethodName), message)}
		for _, method := range methodsOf(wire.Link_ServiceDesc, wire.Files_ServiceDesc, wire.Events_ServiceDesc, wire.Tree_ServiceDesc) {
			ends = append(ends, c.call(method, message))
		}
		if slices.ContainsFunc(ends, func(err error) bool { return status.Code(err) == codes.DeadlineExceeded }) {
			t.Errorf("a call hung: %v", ends)
		}
		m.want(m.run("healthy and G@role:db", "test.echo", ""), kinds{"healthy": returned})
	})
}
