package link

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// A minion's daemon enrols and holds its session on a direct connection: one call at a time, in
// length-prefixed frames. For a job that costs half of what gRPC does, whose four goroutines for
// each connection pass every message along. Its other calls go by gRPC, on a connection that is
// open only while it is used.
const directProtocol = "brine-direct"

// A frame is its kind, the length of its payload in four bytes, and the payload.
type frameKind byte

const (
	heartbeatFrame frameKind = iota // from the master on a timer, and from the minion in answer
	callFrame                       // opens a call: the protocol's version, a space, and the method
	messageFrame
	endFrame // from the minion, that it will send no more; from the master, the call's status code and message

	frameHeader = 5
	maxControl  = 8 << 10 // for every kind but a message
	readStep    = 32 << 10
)

// frames is one end of a direct connection. One goroutine may read while any number write.
type frames struct {
	conn *tls.Conn
	// alive, if it is set, is told of each heartbeat, and of each step through a long message that holds them up.
	alive func()

	header  [frameHeader]byte
	writing sync.Mutex
}

var errBadFrame = status.Error(codes.InvalidArgument, "the other side sent a frame out of turn")

// read returns the next frame that is not a heartbeat.
func (f *frames) read(maxMessage int) (frameKind, []byte, error) {
	for {
		if _, err := io.ReadFull(f.conn, f.header[:]); err != nil {
			return 0, nil, broken(err)
		}
		kind, size, limit := frameKind(f.header[0]), int64(binary.BigEndian.Uint32(f.header[1:])), maxControl
		if kind == messageFrame {
			limit = maxMessage
		}
		if size > int64(limit) {
			return 0, nil, status.Errorf(codes.ResourceExhausted, "a message has %d bytes, and the limit is %d", size, limit)
		}
		payload := make([]byte, size)
		for read := 0; read < len(payload); read += readStep {
			if read > 0 && f.alive != nil {
				f.alive()
			}
			if _, err := io.ReadFull(f.conn, payload[read:min(read+readStep, len(payload))]); err != nil {
				return 0, nil, broken(err)
			}
		}
		if kind != heartbeatFrame {
			return kind, payload, nil
		} else if f.alive != nil {
			f.alive()
		}
	}
}

// broken gives a connection's failure as gRPC would. A caller takes io.EOF for a call's clean end.
func broken(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return status.Error(codes.Unavailable, "the other side closed the connection")
	}
	return status.Error(codes.Unavailable, err.Error())
}

func appendFrame(to []byte, kind frameKind, payload string) []byte {
	return append(binary.BigEndian.AppendUint32(append(to, byte(kind)), uint32(len(payload))), payload...)
}

func appendMessage(to []byte, message any) ([]byte, error) {
	m, ok := message.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("cannot send a %T", message)
	}
	size := proto.Size(m)
	to = append(make([]byte, 0, len(to)+frameHeader+size), to...)
	to = binary.BigEndian.AppendUint32(append(to, byte(messageFrame)), uint32(size))
	return proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(to, m)
}

func decode(payload []byte, into any) error {
	if err := proto.Unmarshal(payload, into.(proto.Message)); err != nil {
		return status.Error(codes.Internal, err.Error())
	}
	return nil
}

// write sends whole frames.
func (f *frames) write(encoded []byte) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	if _, err := f.conn.Write(encoded); err != nil {
		return broken(err)
	}
	return nil
}

func (f *frames) beat() error { return f.write(appendFrame(nil, heartbeatFrame, "")) }

// A frameStream is what the two ends of a call have in common.
type frameStream struct {
	*frames
	ctx context.Context
}

func (s frameStream) Context() context.Context { return s.ctx }

func (s frameStream) SendMsg(message any) error {
	encoded, err := appendMessage(nil, message)
	if err != nil {
		_ = s.conn.NetConn().Close() // As in gRPC, it ends the call.
		return err
	}
	return s.write(encoded)
}
