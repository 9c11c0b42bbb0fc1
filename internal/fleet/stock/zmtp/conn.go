// Package zmtp speaks ZeroMQ's wire protocol, ZMTP 3.0 with the NULL mechanism, on one connection.
//
// It is written for a server whose peers have proved nothing yet: every length is checked before memory is
// spent on it. It has no queue, goroutine or timer; routing, subscriptions and deadlines are the caller's.
package zmtp

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"sync"
)

const (
	readBuffer = 512 // a master holds several connections for each minion, nearly all idle
	maxFrames  = 16  // Salt sends two
	maxContext = 16  // of a PING
	pingTTL    = 2   // bytes that lead a PING's context
	maxCopied  = 64 << 10
)

// ErrTooLarge reports a message over the reader's limit. The connection is of no further use.
var ErrTooLarge = errors.New("the message is too large")

// A Conn is a connection that has shaken hands. One goroutine may read while any number write.
type Conn struct {
	// OnPong, if set, is called from Read with the context of each PONG.
	OnPong func(context []byte)

	conn    net.Conn
	in      *bufio.Reader
	writing sync.Mutex
}

// Read returns the next message, whose frames together hold at most limit bytes. It returns io.EOF if the
// peer leaves between messages. After any error the connection must be closed.
//
// Read answers a PING, and so can wait on a write. It returns a SUBSCRIBE or CANCEL command of ZMTP 3.1
// as the message of 3.0: the byte 1 or 0, then the topic.
func (c *Conn) Read(limit int) (frames [][]byte, err error) {
	room := max(limit, 0)
	for {
		flags, size, err := c.readHeader()
		switch {
		case err != nil && len(frames) > 0:
			return nil, unexpectedEOF(err)
		case err != nil:
			return nil, err
		case flags&flagCommand != 0:
			// libzmq may put a PING or a PONG between the frames of a message.
			subscription, err := c.obey(flags, size)
			switch {
			case err != nil:
				return nil, err
			case subscription == nil:
				continue
			case len(frames) > 0:
				return nil, errors.New("a subscription arrived inside a message")
			case len(subscription) > room:
				return nil, fmt.Errorf("%w: over %d bytes", ErrTooLarge, limit)
			}
			return [][]byte{subscription}, nil
		case size > uint64(room):
			return nil, fmt.Errorf("%w: over %d bytes", ErrTooLarge, limit)
		case len(frames) == maxFrames:
			return nil, fmt.Errorf("%w: over %d frames", ErrTooLarge, maxFrames)
		}
		frame, err := c.readBody(int(size))
		if err != nil {
			return nil, err
		}
		frames, room = append(frames, frame), room-len(frame)
		if flags&flagMore == 0 {
			return frames, nil
		}
	}
}

// obey reads a command and acts on it, or returns the subscription that it stands for.
// Unknown commands are ignored, as libzmq ignores them.
func (c *Conn) obey(flags byte, size uint64) (subscription []byte, err error) {
	name, rest, err := c.readCommand(flags, size)
	if err != nil {
		return nil, err
	}
	switch name {
	case "SUBSCRIBE":
		return append([]byte{1}, rest...), nil
	case "CANCEL":
		return append([]byte{0}, rest...), nil
	case "PING":
		if len(rest) < pingTTL {
			return nil, errors.New("a ZMTP PING is cut short")
		}
		context := rest[pingTTL:min(len(rest), pingTTL+maxContext)]
		return nil, c.send(appendCommand(nil, "PONG", context))
	case "PONG":
		if c.OnPong != nil {
			c.OnPong(rest)
		}
	}
	return nil, nil
}

// Write sends one message, in one system call if the connection allows it.
func (c *Conn) Write(frames ...[]byte) error {
	if len(frames) == 0 {
		return errors.New("a ZMTP message needs a frame")
	}
	leading, last := frames[:len(frames)-1], frames[len(frames)-1]
	var head []byte
	for _, frame := range leading {
		head = append(appendHeader(head, flagMore, len(frame)), frame...)
	}
	head = appendHeader(head, 0, len(last))
	if len(last) > maxCopied { // A large job is not copied once for each of its targets.
		return c.send(head, last)
	}
	return c.send(append(head, last...))
}

// Ping asks the peer for a PONG that repeats context, which holds at most 16 bytes.
func (c *Conn) Ping(context []byte) error {
	if len(context) > maxContext {
		return fmt.Errorf("the context of a PING has %d bytes: want at most %d", len(context), maxContext)
	}
	// A time to live of zero: the peer is not to hang up if we then fall silent.
	return c.send(appendCommand(nil, "PING", append(make([]byte, pingTTL, pingTTL+maxContext), context...)))
}

func (c *Conn) send(parts ...[]byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := (*net.Buffers)(&parts).WriteTo(c.conn)
	return err
}
