package link

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	// HandshakeTimeout is long because a whole fleet may be queued; giving up would add to the load.
	HandshakeTimeout = 60 * time.Second

	// strangerBudget is all that a connection may send while its calls are not those of an accepted minion.
	strangerBudget = 128 << 10

	versionHeader = "brine-version"
	windowSize    = 1 << 20
	writeBuffer   = 4 << 10
	maxStreams    = 128
	maxHeaders    = 4 << 10
)

// A Peer is the minion at the other end of a connection. It has proved that it holds Key;
// whether that key may use ID is for the master to say.
type Peer struct {
	ID      string
	Key     ed25519.PublicKey
	Address string // its IP address, for display only
	Claim   Claim  // what stands behind Key

	conn *serverConn
}

// WithPeer names the caller of a Link method for a minion that has proved its key in another
// protocol. Closing the peer closes conn.
func WithPeer(ctx context.Context, id string, key []byte, conn net.Conn) context.Context {
	return peer.NewContext(ctx, &peer.Peer{AuthInfo: &Peer{ID: id, Key: key, Address: AddressOf(conn), conn: &serverConn{Conn: conn}}})
}

// AddressOf returns the IP address at the other end of a connection.
func AddressOf(conn net.Conn) string {
	address, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
	return address
}

// AuthType implements credentials.AuthInfo.
func (*Peer) AuthType() string { return protocolName }

// Close ends the peer's connection at once.
func (p *Peer) Close() { _ = p.conn.Close() }

// SetTrusted lifts the limits on a stranger's connection, or puts them back.
func (p *Peer) SetTrusted(trusted bool) {
	changed := p.conn.trusted.Swap(trusted) != trusted
	if seat, seated := below[*seat](p.conn.Conn); seated && changed && trusted {
		seat.belongTo(p.ID)
	} else if seated && changed {
		seat.belongTo("")
	}
}

// OnUnanswered sets what is called, without blocking, when the peer is heard after the master has
// been quiet for a while. It must send something. gRPC's heartbeats go only to a peer that is silent, so
// one that keeps talking would otherwise hear nothing, and give the master up.
func (p *Peer) OnUnanswered(send func()) { p.conn.onUnanswered.Store(&send) }

// PeerOf returns the caller of a Link method.
func PeerOf(ctx context.Context) *Peer { return authInfo[*Peer](ctx) }

func authInfo[T credentials.AuthInfo](ctx context.Context) (info T) {
	if p, ok := peer.FromContext(ctx); ok {
		info, _ = p.AuthInfo.(T)
	}
	return info
}

// SilenceLimit is how long either side of a link may hear nothing before it gives the other up.
func SilenceLimit(heartbeat time.Duration) time.Duration { return 2 * heartbeat }

// A Server answers minions: on direct connections, and as a gRPC server on others.
type Server struct {
	*grpc.Server
	// Greet, if it is set, is given each peer before any of its calls. Unlike admit, it may block.
	Greet func(context.Context, *Peer)

	heartbeat time.Duration
	admit     func(p *Peer, method string) error
	direct    wire.LinkServer
	directs   sync.WaitGroup

	life context.Context
	stop context.CancelFunc
}

// Stop ends every call, and waits for them. The listener must close its connections, as one from Owning does.
func (s *Server) Stop() {
	s.stop()
	s.Server.Stop()
	s.directs.Wait()
}

func (s *Server) gate(p *Peer, version []string, method string) error {
	if err := checkVersion(version); err != nil {
		return err
	}
	return s.admit(p, method)
}

// NewServer returns a server of link, on which other services may be registered. admit sees every call before any of its body is read.
// A connection that does not open as TLS does is given to other, which may keep it for as long as it likes.
func NewServer(identity *Identity, heartbeat time.Duration, link wire.LinkServer, admit func(p *Peer, method string) error,
	other func(first byte, conn net.Conn),
) *Server {
	s := &Server{heartbeat: heartbeat, admit: admit, direct: link}
	s.life, s.stop = context.WithCancel(context.Background())
	tlsConfig := identity.tlsConfig(directProtocol, protocolName)
	turns := make(chan struct{}, runtime.GOMAXPROCS(0))
	s.Server = grpc.NewServer(
		// gRPC waits for this when it stops, and on io.EOF closes the connection and says nothing.
		grpc.Creds(handshaker(func(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
			peeked, err := peek(raw)
			if err != nil {
				return nil, nil, err
			}
			if peeked.first[0] != tlsHandshakeRecord {
				other(peeked.first[0], peeked)
				return nil, nil, io.EOF
			}
			conn, p, err := handshake(&serverConn{Conn: peeked, turns: turns, opened: time.Now(), maxQuiet: heartbeat / 2}, tlsConfig)
			if err != nil {
				return nil, nil, err
			}
			if s.Greet != nil {
				s.Greet(s.life, p)
			}
			if conn.ConnectionState().NegotiatedProtocol != directProtocol {
				return conn, p, nil
			}
			s.directs.Go(func() { // On a stack of its own, which the handshake has not grown.
				defer raw.Close()
				s.serveDirect(conn, p)
			})
			return nil, nil, credentials.ErrConnDispatched
		})),
		grpc.InTapHandle(func(ctx context.Context, call *tap.Info) (context.Context, error) {
			return ctx, s.gate(PeerOf(ctx), call.Header.Get(versionHeader), call.FullMethodName)
		}),
		grpc.KeepaliveParams(keepalive.ServerParameters{
			Time:              heartbeat,
			Timeout:           SilenceLimit(heartbeat) - heartbeat,
			MaxConnectionIdle: HandshakeTimeout,
		}),
		grpc.ConnectionTimeout(HandshakeTimeout),
		grpc.MaxRecvMsgSize(wire.MaxMessage),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.MaxHeaderListSize(maxHeaders),
		grpc.WaitForHandlers(true),
		// TLS already buffers reads, and growing windows would cost a ping for each message.
		grpc.ReadBufferSize(0),
		grpc.WriteBufferSize(writeBuffer),
		grpc.StaticStreamWindowSize(windowSize),
		grpc.StaticConnWindowSize(windowSize),
	)
	wire.RegisterLinkServer(s, link)
	return s
}

func checkVersion(offered []string) error {
	version := 0
	if len(offered) == 1 {
		version, _ = strconv.Atoi(offered[0])
	}
	if version < wire.MinVersion {
		return status.Errorf(codes.FailedPrecondition, "protocol version %d is too old: the master needs %d or later", version, wire.MinVersion)
	}
	return nil
}

func handshake(raw *serverConn, tlsConfig *tls.Config) (*tls.Conn, *Peer, error) {
	conn := tls.Server(raw, tlsConfig)
	err := conn.Handshake()
	raw.endTurn()
	raw.turns = nil
	if err != nil {
		return nil, nil, err
	}
	id, claim, err := claimOf(conn.ConnectionState())
	if err == nil {
		err = config.ValidID(id)
	}
	return conn, &Peer{ID: id, Key: claim.GetKey(), Claim: claim, Address: AddressOf(raw), conn: raw}, err
}

// A serverConn limits what a stranger can cost.
//
// During the handshake it computes only while it holds a turn, so a reconnecting fleet queues
// instead of starving live sessions. It never holds a turn while waiting for the network, so a
// slow client delays no one else.
type serverConn struct {
	net.Conn
	turns    chan struct{} // nil after the handshake
	hasTurn  bool
	received int
	trusted  atomic.Bool

	// These two are for a direct connection.
	patience time.Duration // for each read; 0 leaves the deadline alone
	onClose  atomic.Pointer[context.CancelFunc]

	opened       time.Time
	wroteAt      atomic.Int64 // since opened
	maxQuiet     time.Duration
	onUnanswered atomic.Pointer[func()]
}

var errStrangerBudget = errors.New("a peer without an accepted key sent too much")

func (c *serverConn) Close() error {
	if cancel := c.onClose.Load(); cancel != nil {
		(*cancel)()
	}
	return c.Conn.Close()
}

func (c *serverConn) Read(p []byte) (int, error) {
	if c.patience > 0 {
		_ = c.SetReadDeadline(time.Now().Add(c.patience)) // If it is closed, Read says so.
	}
	if c.trusted.Load() {
		n, err := c.Conn.Read(p)
		if send := c.onUnanswered.Load(); send != nil && n > 0 && time.Since(c.opened)-time.Duration(c.wroteAt.Load()) > c.maxQuiet {
			c.wroteAt.Store(int64(time.Since(c.opened)))
			(*send)()
		}
		return n, err
	}
	if c.received > strangerBudget {
		return 0, errStrangerBudget
	}
	c.endTurn()
	n, err := c.Conn.Read(p)
	c.received += n
	if c.turns != nil && err == nil {
		if err := c.takeTurn(); err != nil {
			return 0, err
		}
	}
	return n, err
}

// takeTurn gives up once the connection has lost its seat, or a flood would queue without end.
func (c *serverConn) takeTurn() error {
	var left chan struct{}
	if seat, seated := below[*seat](c.Conn); seated {
		left = seat.left
	}
	select {
	case c.turns <- struct{}{}:
		c.hasTurn = true
		return nil
	case <-left:
		return net.ErrClosed
	}
}

func (c *serverConn) Write(p []byte) (int, error) {
	c.wroteAt.Store(int64(time.Since(c.opened)))
	return c.Conn.Write(p)
}

func (c *serverConn) endTurn() {
	if c.hasTurn {
		c.hasTurn = false
		<-c.turns
	}
}

// A handshaker is the server half of credentials.TransportCredentials.
type handshaker func(net.Conn) (net.Conn, credentials.AuthInfo, error)

func (h handshaker) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return h(raw)
}

func (handshaker) ClientHandshake(context.Context, string, net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return nil, nil, errors.ErrUnsupported
}
func (handshaker) Info() credentials.ProtocolInfo            { return credentials.ProtocolInfo{} }
func (h handshaker) Clone() credentials.TransportCredentials { return h }
func (handshaker) OverrideServerName(string) error           { return nil }
