package link

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// callsIdle is how long the gRPC connection beside a direct one stays open with no call.
const callsIdle = 10 * time.Second

func callOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithPerRPCCredentials(versionStamp{}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(wire.MaxMessage)),
		grpc.WithReadBufferSize(0),
		grpc.WithWriteBufferSize(writeBuffer),
		// By default a handshake has 20 s, and a failure is repeated to callers for up to two minutes.
		grpc.WithConnectParams(grpc.ConnectParams{
			MinConnectTimeout: HandshakeTimeout,
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: time.Second},
		}),
	}
}

// Calls returns the connection, for the master's other services.
func (c *Conn) Calls() grpc.ClientConnInterface { return router{c} }

// A router gives each call to the connection that carries it.
type router struct{ conn *Conn }

func (r router) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	carrier, err := r.conn.carrier(method)
	if err != nil {
		return err
	}
	return r.conn.explain(ctx, carrier.Invoke(ctx, method, request, reply, options...))
}

func (r router) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	carrier, err := r.conn.carrier(method)
	if err != nil {
		return nil, err
	}
	stream, err := carrier.NewStream(ctx, desc, method, options...)
	return stream, r.conn.explain(ctx, err)
}

// explain tells a call that Close cut short that the master is away, rather than that it was cancelled.
func (c *Conn) explain(ctx context.Context, err error) error {
	if status.Code(err) == codes.Canceled && ctx.Err() == nil {
		return status.Error(codes.Unavailable, errConnectionEnded.Error())
	}
	return err
}

func (c *Conn) carrier(method string) (_ grpc.ClientConnInterface, err error) {
	if c.direct != nil && (method == wire.Link_Enrol_FullMethodName || method == wire.Link_Session_FullMethodName) {
		return c.direct, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, status.Error(codes.Unavailable, errConnectionEnded.Error())
	}
	if key := c.dialer.Identity.current(); key != c.key { // The master takes no new calls under the old one.
		c.key, c.client, c.former = key, nil, append(c.former, c.client)
	}
	if c.client == nil {
		c.client, err = newClient(callsIdle, callOptions(), c.dialBeside)
	}
	return c.client, err
}

// dialBeside connects to the very address and master that the first connection has.
func (c *Conn) dialBeside(ctx context.Context, _ string) (net.Conn, error) {
	secured, err := c.dialer.connect(ctx, c.raw.RemoteAddr().String(), protocolName, HandshakeTimeout, func(state tls.ConnectionState) error {
		if claim, err := c.dialer.checkMaster(state); err != nil || !bytes.Equal(claim.Origin(), c.Master.Origin()) {
			return errors.New("another master answers at the address of this session's")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	secured.NetConn().(*watchedConn).limit.Store(c.raw.limit.Load())
	return secured, nil
}
