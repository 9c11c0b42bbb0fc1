package stock

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/stock/zmtp"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	// A request is not known to be a minion's until all of it has come. So one past smallRequest is
	// read only from an address where a minion has signed in, and only so many at once.
	smallRequest = 128 << 10

	// requestTimeout is when a minion gives a request up.
	requestTimeout = 60 * time.Second
)

// A requester is a connection on ret_port. It stands for no one: each request proves itself.
type requester struct {
	net.Conn
	server  *Server
	address string

	received int    // of the message that is being read
	endTurn  func() // not nil if that message is large, and holds a turn

	download download // only the request that is being answered uses it
}

// NetConn returns the connection below.
func (c *requester) NetConn() net.Conn { return c.Conn }

// ServeRequests answers a connection on ret_port until it ends, and closes it.
func (s *Server) ServeRequests(conn net.Conn) {
	defer conn.Close()
	link.KeepAlive(conn)
	c := &requester{Conn: conn, server: s, address: link.AddressOf(conn)}
	// A minion keeps an idle connection for ever, and closing that could lose a request.
	eviction := time.AfterFunc(link.HandshakeTimeout, func() {
		if !s.accounts.anySignedInAt(c.address) {
			_ = conn.Close()
		}
	})
	defer eviction.Stop()
	s.dropped(c.address, c.serve())
}

// dropped logs why a connection ended, unless it was simply closed.
func (s *Server) dropped(address string, err error) {
	if _, isNetwork := errors.AsType[*net.OpError](err); err != nil && !isNetwork && !errors.Is(err, io.EOF) && s.life.Err() == nil {
		s.complaints.warn(address, "dropped a connection in Salt's protocol", "address", address, "cause", wire.Clip(err.Error(), wire.MaxNotice))
	}
}

func (c *requester) serve() error {
	_ = c.SetDeadline(time.Now().Add(link.HandshakeTimeout)) // If it is closed, the handshake says so.
	socket, err := zmtp.Open(c, "ROUTER")
	if err != nil {
		return err
	}
	// Reading goes on during an answer, since a minion closes the connection of a request that it gives up.
	ctx, abandon := context.WithCancel(c.server.life)
	defer abandon()
	defer c.download.close()
	answered := make(chan error, 1)
	answered <- nil
	for {
		_ = c.SetReadDeadline(time.Time{})
		frames, err := socket.Read(wire.MaxMessage)
		if err != nil {
			abandon()
		}
		endTurn := c.endMessage()
		if err = cmp.Or(<-answered, err); err != nil {
			endTurn()
			return err
		}
		go func() {
			defer endTurn()
			answered <- c.answer(ctx, socket, frames)
		}()
	}
}

// answer closes the connection if it fails.
func (c *requester) answer(ctx context.Context, socket *zmtp.Conn, frames [][]byte) error {
	last := len(frames) - 1 // Those before it are the way back.
	reply, err := c.server.reply(ctx, c, frames[last])
	if err == nil {
		frames[last] = reply
		_ = c.SetWriteDeadline(time.Now().Add(requestTimeout))
		err = socket.Write(frames...)
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The minion has given the request up.
	} else if err != nil {
		_ = c.Close()
	}
	return err
}

var errStrangerTooLarge = errors.New("a large request came from an address where no minion has signed in")

func (c *requester) Read(p []byte) (int, error) {
	if c.received > smallRequest && c.endTurn == nil {
		if !c.server.accounts.anySignedInAt(c.address) {
			return 0, errStrangerTooLarge
		}
		var err error
		if c.endTurn, err = c.server.largeTurns.take(c.server.life, c.address); err != nil {
			return 0, err
		}
		_ = c.SetReadDeadline(time.Now().Add(requestTimeout))
	}
	n, err := c.Conn.Read(p)
	c.received += n
	return n, err
}

// endMessage hands over the turn of the message that has been read.
func (c *requester) endMessage() (endTurn func()) {
	if endTurn = c.endTurn; endTurn == nil {
		endTurn = func() {}
	}
	c.received, c.endTurn = 0, nil
	return endTurn
}
