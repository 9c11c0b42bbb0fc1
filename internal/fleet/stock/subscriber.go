package stock

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/stock/zmtp"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	maxSubscription = 1 << 10

	// A write is given a second for each so many bytes, beyond the limit on silence.
	slowestLink = 64 << 10
)

// A subscriber is a connection on publish_port.
type subscriber struct {
	server  *Server
	conn    net.Conn
	socket  *zmtp.Conn
	address string

	ctx context.Context // ends with the connection
	end context.CancelCauseFunc

	topic     []byte      // to send before each publish; empty unless the minion filters
	unchecked atomic.Bool // the minion does not check signatures, which cost a millisecond each

	writing   sync.Mutex
	busyUntil time.Time // when what has been written should have arrived; under writing

	mu     sync.Mutex
	serial uint64
	pings  []ping
}

// A ping waits for its pong, which shows that all that was written before it has reached the minion's process.
type ping struct {
	serial   uint64
	answered func()
}

func (s *Server) serveSubscriber(conn net.Conn) {
	sub := &subscriber{server: s, conn: conn, address: link.AddressOf(conn)}
	sub.ctx, sub.end = context.WithCancelCause(s.life)
	context.AfterFunc(sub.ctx, func() { _ = conn.Close() })
	err := sub.subscribe()
	if err == nil {
		var reader sync.WaitGroup
		reader.Go(func() { sub.end(sub.read()) })
		defer reader.Wait()
		err = sub.serve()
	}
	if sub.ctx.Err() == nil {
		s.dropped(sub.address, err)
	}
	sub.end(err)
}

func (s *subscriber) subscribe() (err error) {
	_ = s.conn.SetDeadline(time.Now().Add(link.HandshakeTimeout)) // If it is closed, the handshake says so.
	if s.socket, err = zmtp.Open(s.conn, "PUB"); err != nil {
		return err
	}
	s.socket.OnPong = s.takePong
	frames, err := s.socket.Read(maxSubscription)
	if err != nil {
		return err
	}
	if len(frames[0]) == 0 || frames[0][0] != 1 {
		return errors.New("a subscriber sent something other than a subscription")
	}
	s.topic = frames[0][1:]
	return nil
}

var errSilent = errors.New("it does not answer heartbeats")

// read returns when the connection has ended. Heartbeats are answered by the minion's ZeroMQ, not by its Python.
func (s *subscriber) read() error {
	_ = s.conn.SetReadDeadline(time.Time{})
	s.beatLater()
	for {
		if _, err := s.socket.Read(maxSubscription); err != nil {
			return err
		}
	}
}

func (s *subscriber) beatLater() {
	interval := s.server.Config.HeartbeatInterval
	time.AfterFunc(interval, func() {
		if s.ctx.Err() != nil {
			return
		}
		s.writing.Lock() // The ping is behind what has been written.
		patience := link.SilenceLimit(interval) - interval + max(0, time.Until(s.busyUntil))
		s.writing.Unlock()
		silence := time.AfterFunc(patience, func() { s.end(errSilent) })
		s.ping(func() {
			silence.Stop()
			s.beatLater()
		})
	})
}

// ping calls answered, which must not block, unless the connection ends first.
func (s *subscriber) ping(answered func()) {
	s.write(0, func() error {
		s.mu.Lock()
		s.serial++
		serial := s.serial
		s.pings = append(s.pings, ping{serial, answered})
		s.mu.Unlock()
		return s.socket.Ping(binary.BigEndian.AppendUint64(nil, serial))
	})
}

func (s *subscriber) takePong(echo []byte) {
	if len(echo) != 8 {
		return
	}
	s.mu.Lock()
	var due []ping
	for len(s.pings) > 0 && s.pings[0].serial <= binary.BigEndian.Uint64(echo) {
		due, s.pings = append(due, s.pings[0]), s.pings[1:]
	}
	s.mu.Unlock()
	for _, p := range due {
		p.answered()
	}
}

// write ends the connection if it fails.
func (s *subscriber) write(size int, write func() error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if now := time.Now(); s.busyUntil.Before(now) {
		s.busyUntil = now
	}
	s.busyUntil = s.busyUntil.Add(time.Duration(size) * time.Second / slowestLink)
	_ = s.conn.SetWriteDeadline(s.busyUntil.Add(link.SilenceLimit(s.server.Config.HeartbeatInterval)))
	if err := write(); err != nil {
		s.end(err)
	}
}

// publish writes a job for the minion id, or with "" for whoever is there.
// Naming it means that even a wrong binding cannot run a job on the wrong host.
func (s *subscriber) publish(id string, job *data.Map) error {
	job.Update(data.MapOf("tgt", data.ListOf(id), "tgt_type", "list", "ret", ""))
	if id == "" {
		job.Update(data.MapOf("tgt", "*", "tgt_type", "glob"))
	}
	message, err := s.seal(job)
	if err != nil {
		return err
	}
	frames := [][]byte{message}
	if len(s.topic) > 0 {
		frames = [][]byte{s.topic, message}
	}
	s.write(len(message), func() error { return s.socket.Write(frames...) })
	return context.Cause(s.ctx)
}

func (s *subscriber) seal(job *data.Map) ([]byte, error) {
	key, _, err := s.server.sharedKey()
	if err != nil {
		return nil, err
	}
	packed, err := data.Pack(job)
	if err != nil {
		return nil, err
	}
	sealed := key.Seal("", packed)
	message := data.MapOf("enc", "aes", "load", sealed)
	if !s.unchecked.Load() {
		algorithms := s.server.key.publishing
		signature, err := s.server.sign(s.ctx, algorithms, sealed)
		if err != nil {
			return nil, err
		}
		message.Update(data.MapOf("sig", signature, "sig_algo", algorithms.SignName()))
	}
	return data.Pack(message)
}
