package link

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// Owning returns a listener that, when it is closed, closes the connections that it accepted.
// A gRPC server that is stopping otherwise waits for each client that is silent in its handshake.
func Owning(listener net.Listener) *Listener {
	open, closeAll := context.WithCancel(context.Background())
	return &Listener{Listener: listener, open: open, closeAll: closeAll}
}

// A Listener owns its connections, and counts them.
type Listener struct {
	net.Listener
	open     context.Context
	closeAll context.CancelFunc

	// admit, if it is set, may turn a connection away. Its release, which may be nil, is called when that ends.
	admit func(net.Conn) (release func(), admitted bool)

	accepted, closed atomic.Uint64
}

// Connections returns how many are open, and how many there have been.
func (l *Listener) Connections() (open int, total uint64) {
	closed := l.closed.Load()
	total = l.accepted.Load()
	return int(total - closed), total
}

// Accept implements net.Listener.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		owned, admitted := &ownedConn{Conn: conn, owner: l}, true
		if l.admit != nil {
			owned.release, admitted = l.admit(conn)
		}
		if admitted {
			l.accepted.Add(1)
			owned.disown = context.AfterFunc(l.open, func() { _ = conn.Close() })
			return owned, nil
		}
		_ = conn.Close()
	}
}

// Close implements net.Listener.
func (l *Listener) Close() error {
	l.closeAll()
	return l.Listener.Close()
}

type ownedConn struct {
	net.Conn
	owner   *Listener
	disown  func() bool
	release func()
}

// NetConn returns the connection below.
func (c *ownedConn) NetConn() net.Conn { return c.Conn }

func (c *ownedConn) Close() error {
	if c.disown() {
		c.owner.closed.Add(1)
		if c.release != nil {
			c.release()
		}
	}
	return c.Conn.Close()
}

// below finds a connection of some type under those that wrap it.
func below[T net.Conn](conn net.Conn) (found T, ok bool) {
	for {
		wrapper, wraps := conn.(interface{ NetConn() net.Conn })
		if found, ok = conn.(T); ok || !wraps {
			return found, ok
		}
		conn = wrapper.NetConn()
	}
}

// KeepAlive has the kernel probe a connection of a Listener, for a protocol that has no heartbeats.
func KeepAlive(conn net.Conn) {
	if conn, ok := below[*net.TCPConn](conn); ok {
		_ = conn.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: 5 * time.Minute}) // If it is closed, Read says so.
	}
}

// tlsHandshakeRecord is the first byte that a TLS client sends.
const tlsHandshakeRecord = 22

// A peekedConn gives back the byte that was read to tell its protocol.
type peekedConn struct {
	net.Conn
	first []byte
}

func peek(conn net.Conn) (*peekedConn, error) {
	peeked := &peekedConn{conn, make([]byte, 1)}
	_, err := io.ReadFull(conn, peeked.first)
	return peeked, err
}

// NetConn returns the connection below.
func (c *peekedConn) NetConn() net.Conn { return c.Conn }

func (c *peekedConn) Read(p []byte) (int, error) {
	if len(c.first) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.first)
	c.first = c.first[n:]
	return n, nil
}
