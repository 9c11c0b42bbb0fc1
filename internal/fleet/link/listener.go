package link

import (
	"context"
	"net"
)

// Owning returns a listener that, when it is closed, closes the connections that it accepted.
// A gRPC server that is stopping otherwise waits for each client that is silent in its handshake.
func Owning(listener net.Listener) net.Listener {
	open, closeAll := context.WithCancel(context.Background())
	return &owningListener{listener, open, closeAll}
}

type owningListener struct {
	net.Listener
	open     context.Context
	closeAll context.CancelFunc
}

func (l *owningListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &ownedConn{conn, context.AfterFunc(l.open, func() { _ = conn.Close() })}, nil
}

func (l *owningListener) Close() error {
	l.closeAll()
	return l.Listener.Close()
}

type ownedConn struct {
	net.Conn
	disown func() bool
}

func (c *ownedConn) Close() error {
	c.disown()
	return c.Conn.Close()
}
