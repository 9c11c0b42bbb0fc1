package fleettest

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// The kinds of frame on a direct connection.
const heartbeatFrame, callFrame, messageFrame, endFrame = 0, 1, 2, 3

func directHeader(kind byte, size int) []byte {
	return binary.BigEndian.AppendUint32([]byte{kind}, uint32(size))
}

func directFrame(kind byte, payload []byte) []byte {
	return append(directHeader(kind, len(payload)), payload...)
}

func directCall(version int, method string) []byte {
	return directFrame(callFrame, fmt.Appendf(nil, "%d %s", version, method))
}

// spewDirect returns the status with which the master ends the first call.
func (m *testMaster) spewDirect(c *client, content ...[]byte) codes.Code {
	config := tlsAs(m.t, c.id, c.key)
	config.NextProtos = []string{"brine-direct"}
	conn := m.spew(config, slices.Concat(content...))
	defer conn.Close()
	for header := make([]byte, 5); ; {
		if _, err := io.ReadFull(conn, header); err != nil {
			return codes.Unavailable
		}
		payload := make([]byte, binary.BigEndian.Uint32(header[1:]))
		if _, err := io.ReadFull(conn, payload); err == nil && header[0] == endFrame {
			return codes.Code(payload[0])
		}
	}
}

func TestADirectConnectionPassesTheSameGate(t *testing.T) {
	t.Parallel()
	const session = wire.Link_Session_FullMethodName
	m := startMaster(t)
	member, pending := m.accepted("member"), m.enrolled("pending", wire.KeyState_KEY_PENDING)
	opening := directFrame(messageFrame, goodBody(t, session))
	for name, c := range map[string]struct {
		from    *client
		content [][]byte
		want    codes.Code
	}{
		"enrolling":                  {pending, [][]byte{directCall(wire.Version, enrol), directFrame(messageFrame, nil)}, codes.OK},
		"a stranger's session":       {pending, [][]byte{directCall(wire.Version, session), opening}, codes.PermissionDenied},
		"an old version":             {member, [][]byte{directCall(wire.MinVersion-1, session), opening}, codes.FailedPrecondition},
		"another method":             {member, [][]byte{directCall(wire.Version, wire.Link_ReportGrains_FullMethodName)}, codes.Unimplemented},
		"a message with no call":     {member, [][]byte{opening}, codes.ResourceExhausted},
		"a call within a call":       {member, [][]byte{directCall(wire.Version, session), directCall(wire.Version, session)}, codes.InvalidArgument},
		"a stranger's large message": {pending, [][]byte{directCall(wire.Version, enrol), directHeader(messageFrame, 1<<20)}, codes.ResourceExhausted},
		"a message past the limit":   {member, [][]byte{directCall(wire.Version, session), directHeader(messageFrame, wire.MaxMessage+1)}, codes.ResourceExhausted},
		"a large heartbeat":          {member, [][]byte{directHeader(heartbeatFrame, 1<<30)}, codes.ResourceExhausted},
	} {
		if got := m.spewDirect(c.from, c.content...); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
	m.wantNoIntruder()
}

func TestALargeJobAndItsReturnCrossADirectConnection(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	m.join("web1", "db")
	word := strings.Repeat("large", 1<<20)
	if got := m.want(m.run("web1", "test.echo", word), kinds{"web1": returned})[0].GetResult().Decode().Value; got != word {
		t.Errorf("got %.100s", data.Repr(got))
	}
}

func FuzzDirectConnection(f *testing.F) {
	const session = wire.Link_Session_FullMethodName
	f.Add(slices.Concat(directCall(wire.Version, enrol), directFrame(messageFrame, nil)))
	f.Add(slices.Concat(directFrame(heartbeatFrame, nil), directCall(wire.Version, session), directFrame(messageFrame, goodBody(f, session)), directFrame(endFrame, nil)))
	shared := startMaster(f)
	shared.join("healthy", "db")
	key := shared.accepted("fuzzed").key
	f.Fuzz(func(t *testing.T, content []byte) {
		m := &testMaster{Master: shared.Master, t: t}
		config := tlsAs(t, "fuzzed", key)
		config.NextProtos = []string{"brine-direct"}
		m.spew(config, content)
		m.want(m.run("healthy and G@role:db", "test.echo", ""), kinds{"healthy": returned})
	})
}
