package link

import (
	"context"
	"io"
	"strconv"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// directClient is the minion's end of a direct connection. It makes one call at a time, and a call
// whose context ends takes the connection with it.
type directClient struct {
	frames
	beating atomic.Bool
}

// answerHeartbeat must not block: if both sides did, neither would read.
func (c *directClient) answerHeartbeat() {
	if !c.beating.Swap(true) {
		go func() {
			_ = c.beat() // Reading finds out.
			c.beating.Store(false)
		}()
	}
}

// Invoke implements grpc.ClientConnInterface.
func (c *directClient) Invoke(ctx context.Context, method string, request, reply any, _ ...grpc.CallOption) error {
	s := c.open(ctx, method)
	defer s.ended() // Or after a failed send, ctx would hold on to the connection.
	err := s.SendMsg(request)
	if err == nil {
		err = s.RecvMsg(reply)
	}
	if err == nil {
		if err = s.RecvMsg(reply); err == io.EOF { //nolint:errorlint // It is never wrapped.
			return nil
		}
	}
	if err == nil || err == io.EOF { //nolint:errorlint // The same.
		return errBadFrame
	}
	return err
}

// NewStream implements grpc.ClientConnInterface.
func (c *directClient) NewStream(ctx context.Context, _ *grpc.StreamDesc, method string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	return c.open(ctx, method), nil
}

func (c *directClient) open(ctx context.Context, method string) *directStream {
	return &directStream{
		stream:  frameStream{&c.frames, ctx},
		opening: appendFrame(nil, callFrame, strconv.Itoa(wire.Version)+" "+method),
		ended:   context.AfterFunc(ctx, func() { _ = c.conn.NetConn().Close() }),
	}
}

// A directStream is a call. As in gRPC, only one goroutine at a time may send on it.
type directStream struct {
	grpc.ClientStream // nil: there are no headers or trailers
	stream            frameStream
	opening           []byte // it goes with the first message
	ended             func() bool
}

func (s *directStream) Context() context.Context { return s.stream.ctx }
func (s *directStream) CloseSend() error         { return s.stream.write(appendFrame(s.opening, endFrame, "")) }

func (s *directStream) SendMsg(message any) error {
	if s.opening == nil {
		return s.stream.SendMsg(message)
	}
	encoded, err := appendMessage(s.opening, message)
	if s.opening = nil; err != nil {
		return err
	}
	return s.stream.write(encoded)
}

func (s *directStream) RecvMsg(into any) error {
	kind, payload, err := s.stream.read(wire.MaxMessage)
	if err == nil && kind == messageFrame {
		return decode(payload, into)
	}
	switch s.ended(); {
	case s.stream.ctx.Err() != nil:
		return status.FromContextError(s.stream.ctx.Err()).Err()
	case err != nil:
		return err
	case kind != endFrame || len(payload) == 0:
		return errBadFrame
	case codes.Code(payload[0]) == codes.OK:
		return io.EOF
	}
	return status.Error(codes.Code(payload[0]), wire.Text(string(payload[1:])))
}
