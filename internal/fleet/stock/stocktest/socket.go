package stocktest

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/stock/zmtp"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const maxMessage = 1 << 30

// A Socket is one ZeroMQ connection to a master.
type Socket struct {
	*zmtp.Conn
	TCP net.Conn // for bytes that are no message
}

// Dial connects as a socket of the type REQ or SUB. ctx bounds only the connecting.
func Dial(ctx context.Context, address, socketType string) (*Socket, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	s := &Socket{TCP: conn}
	err = s.within(ctx, func() (err error) {
		s.Conn, err = zmtp.Open(conn, socketType)
		return err
	})
	return s, err
}

// Close hangs up.
func (s *Socket) Close() { _ = s.TCP.Close() }

// within closes the socket if work fails or ctx ends first, as Salt discards one that has timed out.
func (s *Socket) within(ctx context.Context, work func() error) error {
	stop := context.AfterFunc(ctx, s.Close)
	err := work()
	if !stop() {
		return ctx.Err()
	}
	if err != nil {
		s.Close()
	}
	return err
}

// Exchange sends a request of any bytes, and returns the unpacked reply.
func (s *Socket) Exchange(ctx context.Context, request []byte) (reply data.Value, err error) {
	err = s.within(ctx, func() error {
		if err := s.Write(nil, request); err != nil {
			return err
		}
		frames, err := s.Read(maxMessage)
		if err != nil {
			return err
		}
		if len(frames) != 2 || len(frames[0]) != 0 {
			return fmt.Errorf("a REQ socket would drop the reply %.40q", frames)
		}
		reply, err = data.Unpack(frames[1])
		return err
	})
	return reply, err
}

// Exchange is Socket.Exchange on a connection of its own.
func Exchange(ctx context.Context, address string, request []byte) (data.Value, error) {
	s, err := Dial(ctx, address, "REQ")
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.Exchange(ctx, request)
}

// Pack is data.Pack for a value that the caller built, and that must be fit to send.
func Pack(v data.Value) []byte {
	packed, err := data.Pack(v)
	if err != nil {
		panic(err)
	}
	return packed
}

// Bytes returns a msgpack str or bin, which minions take alike.
func Bytes(v data.Value) []byte {
	if text, ok := v.(string); ok {
		return []byte(text)
	}
	raw, _ := v.([]byte)
	return raw
}

func newNonce() string {
	var random [16]byte
	rand.Read(random[:])
	return hex.EncodeToString(random[:])
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
