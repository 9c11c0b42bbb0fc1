package link

import (
	"context"
	"crypto/tls"
	"io"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// lingerTime lets a peer read why it was refused. Closing with its bytes unread would reset the connection.
const lingerTime = time.Second

// A directCall is the master's end of a call on a direct connection.
type directCall struct {
	grpc.ServerStream // nil: there are no headers or trailers
	stream            frameStream
	peer              *Peer
	patience          time.Duration // for the peer's next bytes
}

func (c *directCall) Context() context.Context  { return c.stream.ctx }
func (c *directCall) SendMsg(message any) error { return c.stream.SendMsg(message) }

func (c *directCall) RecvMsg(into any) error {
	limit := strangerBudget
	if c.peer.conn.trusted.Load() {
		limit = wire.MaxMessage
	}
	c.peer.conn.patience = c.patience
	switch kind, payload, err := c.stream.read(limit); {
	case err != nil:
		return err
	case kind == messageFrame:
		return decode(payload, into)
	case kind == endFrame:
		return io.EOF
	}
	return errBadFrame
}

// serveDirect answers calls until a session ends, or any call fails.
func (s *Server) serveDirect(conn *tls.Conn, p *Peer) {
	ctx, cancel := context.WithCancel(peer.NewContext(s.life, &peer.Peer{AuthInfo: p}))
	defer cancel()
	p.conn.onClose.Store(&cancel)
	_ = conn.SetDeadline(time.Time{}) // If it is closed, Read says so.
	call := &directCall{stream: frameStream{&frames{conn: conn}, ctx}, peer: p}
	s.beatLater(call)
	for more := true; more; {
		p.conn.patience = HandshakeTimeout
		kind, opening, err := call.stream.read(0)
		switch {
		case err != nil:
		case kind == callFrame:
			more, err = s.answerDirect(call, string(opening))
		default:
			err = errBadFrame
		}
		if status.Code(err) == codes.Unavailable && ctx.Err() != nil {
			return
		}
		if more = more && err == nil; !more {
			_ = conn.SetWriteDeadline(time.Now().Add(lingerTime))
		}
		outcome := status.Convert(err)
		if call.stream.write(appendFrame(nil, endFrame, string(rune(outcome.Code()))+wire.Clip(outcome.Message(), maxControl-1))) != nil {
			return
		}
	}
	p.conn.patience = 0
	_ = conn.SetReadDeadline(time.Now().Add(lingerTime))
	_, _ = io.CopyN(io.Discard, conn, strangerBudget)
}

// answerDirect reports whether another call may follow.
func (s *Server) answerDirect(call *directCall, opening string) (more bool, err error) {
	version, method, _ := strings.Cut(opening, " ")
	if err := s.gate(call.peer, []string{version}, method); err != nil {
		return false, err
	}
	call.patience = SilenceLimit(s.heartbeat)
	switch method {
	case wire.Link_Session_FullMethodName:
		return false, s.direct.Session(&grpc.GenericServerStream[wire.FromMinion, wire.FromMaster]{ServerStream: call})
	case wire.Link_Enrol_FullMethodName:
		request := &wire.EnrolRequest{}
		if err := call.RecvMsg(request); err != nil {
			return false, err
		}
		reply, err := s.direct.Enrol(call.Context(), request)
		if err != nil {
			return false, err
		}
		return true, call.SendMsg(reply)
	}
	return false, status.Error(codes.Unimplemented, "a direct connection carries only Enrol and Session")
}

func (s *Server) beatLater(call *directCall) {
	time.AfterFunc(s.heartbeat, func() {
		if call.stream.beat() == nil {
			s.beatLater(call)
		} else {
			call.peer.Close() // A call that is not reading would not find out.
		}
	})
}
