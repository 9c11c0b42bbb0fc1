package link

import (
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// ConnectTimeout bounds finding and reaching a master, before the handshake.
const ConnectTimeout = 5 * time.Second

const firstPatience = 20 * time.Second

// A Dialer connects one minion to one master.
type Dialer struct {
	Identity *Identity
	Address  string // host and port; the name is resolved again on every attempt
	Pin      Pin
	Net      net.Dialer
	Direct   bool // it is to hold a session

	// Previous, which may be nil, returns the key of Salt's that Identity takes over from, or nil.
	Previous func() (*rsa.PrivateKey, error)

	// patience is the wait for a handshake, once known: the last session's limit on silence,
	// doubled each time that it runs out. A link that swallowed one attempt is then tried again
	// soon, while a master with a queue of handshakes is not made to start them over and over.
	patience atomic.Int64
}

// A Conn is a connection to a master. Once broken it stays so: dial again.
type Conn struct {
	wire.LinkClient
	Master  Claim  // as it was in the handshake
	Cluster string // the id of the master's cluster, if it has one; known after enrolling

	rotated atomic.Pointer[wire.KeyClaim] // what the master has announced since the handshake

	dialer *Dialer
	raw    *watchedConn
	direct *directClient // nil if all goes by gRPC
	events eventQueue

	mu     sync.Mutex
	client *grpc.ClientConn   // beside a direct connection, nil until it is needed
	key    *ownKey            // the one that client was made under
	former []*grpc.ClientConn // of earlier keys; their calls may still be under way
	closed bool
}

// Dial connects, and checks the master's key.
func (d *Dialer) Dial(ctx context.Context) (*Conn, error) {
	protocol := protocolName
	if d.Direct {
		protocol = directProtocol
	}
	patience := min(cmp.Or(time.Duration(d.patience.Load()), firstPatience), HandshakeTimeout)
	d.patience.Store(int64(patience))
	conn := &Conn{dialer: d, key: d.Identity.current()}
	conn.LinkClient = wire.NewLinkClient(conn.Calls())
	secured, err := d.connect(ctx, d.Address, protocol, patience, func(state tls.ConnectionState) (err error) {
		conn.Master, err = d.checkMaster(state)
		return err
	})
	if errors.Is(err, errSlowHandshake) {
		d.patience.Store(int64(2 * patience))
	}
	if err != nil {
		return nil, err
	}
	conn.raw = secured.NetConn().(*watchedConn)
	if d.Direct {
		conn.direct = &directClient{frames: frames{conn: secured}}
		conn.direct.alive = conn.direct.answerHeartbeat
	} else if conn.client, err = clientOn(secured, callOptions()...); err != nil {
		_ = conn.raw.Close()
		return nil, err
	}
	return conn, nil
}

func (d *Dialer) checkMaster(state tls.ConnectionState) (Claim, error) {
	_, claim, err := claimOf(state)
	if err == nil {
		err = d.Pin(claim)
	}
	if errors.Is(err, errNotRemembered) {
		return claim, nil
	}
	return claim, err
}

// Repin remembers the key that the master says it has rotated to.
func (c *Conn) Repin(claim *wire.KeyClaim) error {
	err := c.dialer.Pin(Claim{claim})
	if err == nil {
		c.rotated.Store(claim)
	}
	return err
}

// MasterKey returns the master's latest key.
func (c *Conn) MasterKey() []byte { return cmp.Or(c.rotated.Load(), c.Master.KeyClaim).GetKey() }

var errSlowHandshake = errors.New("the master did not finish the handshake")

// connect calls check after the handshake: only then has the other side proved its key.
func (d *Dialer) connect(ctx context.Context, address, protocol string, patience time.Duration, check func(tls.ConnectionState) error) (*tls.Conn, error) {
	dialer := d.Net
	dialer.Timeout, dialer.KeepAlive = ConnectTimeout, -1 // Heartbeats do the work of keep-alives.
	tcp, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	raw := &watchedConn{Conn: tcp}
	raw.limit.Store(int64(patience))
	secured := tls.Client(raw, d.Identity.tlsConfig(protocol))
	if err = secured.HandshakeContext(ctx); err == nil {
		err = check(secured.ConnectionState())
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("%w: %w", errSlowHandshake, err)
	}
	if err != nil {
		_ = tcp.Close()
		return nil, err
	}
	return secured, nil
}

// Succession returns proof for this master that the minion's key takes over from its previous one.
// It is nil if there was none.
func (c *Conn) Succession() (*wire.Endorsement, error) {
	d := c.dialer
	if d.Previous == nil {
		return nil, nil //nolint:nilnil // No proof is a good answer.
	}
	previous, err := d.Previous()
	if previous == nil {
		return nil, err
	}
	return Succession(previous, d.Identity.Name, d.Identity.Public(), c.Master.GetKey())
}

// SetSilenceLimit breaks the connection if nothing arrives for that long.
func (c *Conn) SetSilenceLimit(limit time.Duration) {
	c.dialer.patience.Store(int64(limit))
	c.raw.limit.Store(int64(limit))
	c.raw.extend()
}

// Close ends the connection and every call on it.
func (c *Conn) Close() {
	_ = c.raw.Close() // First, so that TLS does not wait to say goodbye on a dead link.
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for _, client := range append(c.former, c.client) {
		if client != nil {
			_ = client.Close()
		}
	}
}

var errConnectionEnded = errors.New("the connection has ended")

// clientOn speaks gRPC on a connection that is already authenticated, and never on another.
func clientOn(conn net.Conn, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	var used atomic.Bool
	return newClient(0, options, func(context.Context, string) (net.Conn, error) {
		if used.Swap(true) {
			return nil, errConnectionEnded
		}
		return conn, nil
	})
}

// newClient speaks gRPC on what dial has authenticated. It hangs up after idle, unless that is 0.
func newClient(idle time.Duration, options []grpc.DialOption, dial func(context.Context, string) (net.Conn, error)) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///brine", append(options,
		grpc.WithContextDialer(dial),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithIdleTimeout(idle),
		grpc.WithDisableRetry(),
		grpc.WithStaticStreamWindowSize(windowSize),
		grpc.WithStaticConnWindowSize(windowSize),
	)...)
}

// A watchedConn fails a read that waits longer than its limit.
type watchedConn struct {
	net.Conn
	limit atomic.Int64
}

func (c *watchedConn) Read(p []byte) (int, error) {
	c.extend()
	return c.Conn.Read(p)
}

func (c *watchedConn) extend() {
	_ = c.SetReadDeadline(time.Now().Add(time.Duration(c.limit.Load()))) // If it is closed, Read says so.
}

// versionStamp puts the protocol version on every call.
type versionStamp struct{}

func (versionStamp) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{versionHeader: strconv.Itoa(wire.Version)}, nil
}

func (versionStamp) RequireTransportSecurity() bool { return false }
