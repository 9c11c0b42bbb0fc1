package link

import (
	"context"
	"net"
	"sync/atomic"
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
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.accepted.Add(1)
	return &ownedConn{conn, l, context.AfterFunc(l.open, func() { _ = conn.Close() })}, nil
}

// Close implements net.Listener.
func (l *Listener) Close() error {
	l.closeAll()
	return l.Listener.Close()
}

type ownedConn struct {
	net.Conn
	owner  *Listener
	disown func() bool
}

func (c *ownedConn) Close() error {
	if c.disown() {
		c.owner.closed.Add(1)
	}
	return c.Conn.Close()
}
