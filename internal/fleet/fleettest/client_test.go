package fleettest

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"strconv"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const versionHeader = "brine-version"

// A client speaks to a test's master without the link package, so it can break every rule.
type client struct {
	wire.LinkClient
	t       testing.TB
	id      string
	address string
	key     ed25519.PrivateKey
	conn    *grpc.ClientConn
	ctx     context.Context // carries the protocol's version
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

func tlsAs(t testing.TB, id string, key ed25519.PrivateKey) *tls.Config {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: id}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	return &tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
}

func (m *testMaster) dialWith(config *tls.Config) *client {
	dialer, address := &tls.Dialer{Config: config}, m.Address()
	conn, err := grpc.NewClient("passthrough:///test", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dialer.DialContext(ctx, "tcp", address) }))
	check(m.t, err)
	m.t.Cleanup(func() { _ = conn.Close() })
	ctx := metadata.AppendToOutgoingContext(patient(m.t), versionHeader, strconv.Itoa(wire.Version))
	return &client{LinkClient: wire.NewLinkClient(conn), t: m.t, address: address, conn: conn, ctx: ctx}
}

func (m *testMaster) dial(id string, key ed25519.PrivateKey) *client {
	c := m.dialWith(tlsAs(m.t, id, key))
	c.id, c.key = id, key
	return c
}

// enrolled returns a client with a new key that has reached the given state.
func (m *testMaster) enrolled(id string, state wire.KeyState) *client {
	m.t.Helper()
	c := m.dial(id, newKey())
	_, err := c.Enrol(c.ctx, &wire.EnrolRequest{Offer: state != wire.KeyState_KEY_ABSENT})
	check(m.t, err)
	if state == wire.KeyState_KEY_ACCEPTED || state == wire.KeyState_KEY_REJECTED {
		m.changeKey(id, wire.KeyState_KEY_PENDING, state)
	}
	reply, err := c.Enrol(c.ctx, &wire.EnrolRequest{})
	if err != nil || reply.GetState() != state {
		m.t.Fatalf("the key of %s is %v, %v; want %v", id, reply.GetState(), err, state)
	}
	return c
}

func (m *testMaster) accepted(id string) *client { return m.enrolled(id, wire.KeyState_KEY_ACCEPTED) }

// rawCodec sends bytes as they are, and discards replies.
type rawCodec struct{}

func (rawCodec) Marshal(v any) ([]byte, error) { return v.([]byte), nil }
func (rawCodec) Unmarshal([]byte, any) error   { return nil }
func (rawCodec) Name() string                  { return "proto" }

// begin starts a call of any method, and sends no body yet.
func (c *client) begin(method string) (grpc.ClientStream, error) {
	return c.conn.NewStream(c.ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method, grpc.ForceCodec(rawCodec{}))
}

// finish sends a call's messages, and returns how it ended: io.EOF if it succeeded.
func finish(stream grpc.ClientStream, messages ...[]byte) (err error) {
	for _, message := range messages {
		_ = stream.SendMsg(message) // RecvMsg gives the cause of a failure.
	}
	for err = stream.CloseSend(); err == nil; {
		err = stream.RecvMsg(nil)
	}
	return err
}

func (c *client) call(method string, messages ...[]byte) error {
	stream, err := c.begin(method)
	if err != nil {
		return err
	}
	return finish(stream, messages...)
}

func encode(t testing.TB, message proto.Message) []byte {
	encoded, err := proto.Marshal(message)
	check(t, err)
	return encoded
}

func wantCode(t testing.TB, what string, err error, want codes.Code) {
	t.Helper()
	if status.Code(err) != want {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

// A clientSession is a session whose every message the test writes.
type clientSession struct {
	wire.Link_SessionClient
	t testing.TB
}

func hello(t testing.TB, grains *data.Map) *wire.FromMinion {
	return &wire.FromMinion{Message: &wire.FromMinion_Hello{Hello: &wire.Hello{Grains: pack(t, grains)}}}
}

// direct connects as a minion's daemon does.
func (c *client) direct() *link.Conn {
	identity, err := link.NewIdentity(c.id, c.key)
	check(c.t, err)
	dialer := &link.Dialer{Identity: identity, Address: c.address, Direct: true, Pin: func(link.Claim) error { return nil }}
	conn, err := dialer.Dial(c.ctx)
	check(c.t, err)
	c.t.Cleanup(conn.Close)
	conn.SetSilenceLimit(patience)
	return conn
}

func (c *client) open(hello *wire.FromMinion) *clientSession {
	c.t.Helper()
	stream, err := c.direct().Session(c.ctx)
	check(c.t, err)
	check(c.t, stream.Send(hello))
	s := &clientSession{stream, c.t}
	if s.next().GetWelcome() == nil {
		c.t.Fatal("the session did not open with a welcome")
	}
	return s
}

func (s *clientSession) next() *wire.FromMaster {
	s.t.Helper()
	for {
		message, err := s.Recv()
		check(s.t, err)
		// Pillar comes whenever it is ready, and so does an empty sign of life.
		if message.GetPillar() == nil && message.GetMessage() != nil {
			return message
		} else if len(message.GetStored()) > 0 {
			return &wire.FromMaster{Stored: message.GetStored()}
		}
	}
}

func (s *clientSession) answer(ret *wire.Return) {
	check(s.t, s.Send(&wire.FromMinion{Message: &wire.FromMinion_Return{Return: ret}}))
}

// setGrains returns what came before the master's answer, and so all that it had queued.
func (s *clientSession) setGrains(packed []byte) (before []*wire.FromMaster, failure string) {
	check(s.t, s.Send(&wire.FromMinion{Message: &wire.FromMinion_Grains{Grains: &wire.GrainsUpdate{Grains: packed}}}))
	for {
		message := s.next()
		if stored := message.GetReply(); stored != nil {
			return before, stored.GetError()
		}
		before = append(before, message)
	}
}

func (s *clientSession) end() (err error) {
	for err == nil {
		_, err = s.Recv()
	}
	return err
}

func returnOf(t testing.TB, jid string, value data.Value) *wire.Return {
	return &wire.Return{Jid: jid, Result: &wire.Result{Value: pack(t, value)}}
}
