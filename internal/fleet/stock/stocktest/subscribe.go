package stocktest

import (
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Subscriber is a minion's connection to the publish port.
type Subscriber struct {
	*Socket
	minion *Minion
}

// topics are those that the minion subscribes to.
func (m *Minion) topics() []string {
	if !m.Filtering {
		return []string{""}
	}
	hash := sha1.Sum([]byte(m.ID))
	return []string{"broadcast", hex.EncodeToString(hash[:])}
}

// Subscribe connects to the publish port that the latest sign-in named.
func (m *Minion) Subscribe(ctx context.Context) (*Subscriber, error) {
	host, _, err := net.SplitHostPort(m.Address)
	if err != nil {
		return nil, err
	}
	socket, err := Dial(ctx, net.JoinHostPort(host, strconv.Itoa(m.Credentials().PublishPort)), "SUB")
	if err != nil {
		return nil, err
	}
	for _, topic := range m.topics() {
		if err := socket.Write(append([]byte{1}, topic...)); err != nil {
			socket.Close()
			return nil, err
		}
	}
	return &Subscriber{socket, m}, nil
}

// Next returns the load of the next publish that a minion would take, whatever its target. A publish
// that it cannot open makes it sign in again.
func (s *Subscriber) Next(ctx context.Context) (*data.Map, error) {
	for m := s.minion; ; {
		var frames [][]byte
		if err := s.within(ctx, func() (err error) { frames, err = s.Read(maxMessage); return err }); err != nil {
			return nil, noAnswer{err}
		}
		if m.OnFrames != nil {
			m.OnFrames(frames)
		}
		subscribed := slices.ContainsFunc(m.topics(), func(topic string) bool { return bytes.HasPrefix(frames[0], []byte(topic)) })
		if !subscribed {
			continue
		}
		if job, err := m.openPublish(ctx, frames[len(frames)-1]); job != nil || err != nil {
			return job, err
		}
	}
}

// openPublish returns nil for a publish that is to be dropped.
func (m *Minion) openPublish(ctx context.Context, frame []byte) (*data.Map, error) {
	envelope, err := data.UnpackMap(frame)
	if err != nil || !data.Equal(envelope.Value("enc"), "aes") {
		return nil, fmt.Errorf("the publish %.40q is malformed", frame)
	}
	sealed, used := Bytes(envelope.Value("load")), m.Credentials()
	if m.CheckPublishes && m.algorithms().Verify(used.Master, sealed, Bytes(envelope.Value("sig"))) != nil {
		return nil, errors.New("a publish lacks the master's signature")
	}
	if packed, err := used.Publish.Open("", sealed); err == nil {
		return data.UnpackMap(packed)
	}
	if err := m.signInAgain(ctx, used); err != nil {
		return nil, err
	}
	if packed, err := m.Credentials().Publish.Open("", sealed); err == nil {
		return data.UnpackMap(packed)
	}
	return nil, nil
}
