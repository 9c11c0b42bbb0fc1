package zmtp

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
)

// Signature is the first byte of a greeting, by which a listener can tell ZMTP from TLS.
const Signature = 0xff

// The layout of a greeting.
const (
	signatureEnd = 9
	majorAt      = 10
	mechanismAt  = 12
	mechanismEnd = 32
	greetingSize = 64
)

const socketTypeProperty = "Socket-Type"

// partners lists the socket types that each one may talk to.
var partners = map[string][]string{
	"ROUTER": {"REQ", "DEALER"},
	"REQ":    {"ROUTER"},
	"DEALER": {"ROUTER"},
	"PUB":    {"SUB", "XSUB"},
	"SUB":    {"PUB"},
	"XSUB":   {"PUB"},
}

// Open shakes hands as a socket of the given type; both ends do the same. It returns io.EOF if the peer
// leaves without a word, as a minion does to see whether the port is open.
//
// The caller sets deadlines on conn, and closes it.
func Open(conn net.Conn, socketType string) (*Conn, error) {
	c := &Conn{conn: conn, in: bufio.NewReaderSize(conn, readBuffer)}
	_, writeErr := conn.Write(hello(socketType))
	// What the peer sent explains a failed write better than the write's own error does.
	if err := c.readGreeting(); err != nil {
		return nil, err
	}
	if writeErr != nil {
		return nil, writeErr
	}
	peer, err := c.readReady()
	if err != nil {
		return nil, unexpectedEOF(err)
	}
	if !slices.Contains(partners[socketType], peer) {
		return nil, fmt.Errorf("a ZeroMQ socket of type %.20q cannot talk to a %s socket", peer, socketType)
	}
	return c, nil
}

// hello returns the greeting and the READY command. With the NULL mechanism neither waits for the peer's.
func hello(socketType string) []byte {
	greeting := make([]byte, greetingSize)
	greeting[0], greeting[signatureEnd], greeting[majorAt] = Signature, 0x7f, 3
	copy(greeting[mechanismAt:], "NULL")

	metadata := appendName(nil, socketTypeProperty)
	metadata = binary.BigEndian.AppendUint32(metadata, uint32(len(socketType)))
	return appendCommand(greeting, "READY", append(metadata, socketType...))
}

// readGreeting judges each part as it arrives, because an older peer never sends the rest.
func (c *Conn) readGreeting() error {
	greeting, err := c.in.Peek(1)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, net.ErrClosed):
		return err
	case err != nil:
		return io.EOF // A peer that closes with our greeting unread resets the connection.
	case greeting[0] != Signature:
		return errors.New("the peer speaks ZMTP 1.0, or no ZMTP at all: want 3.0 or later")
	}
	if greeting, err = c.in.Peek(signatureEnd + 1); err != nil {
		return unexpectedEOF(err)
	}
	if greeting[signatureEnd]&1 == 0 {
		return errors.New("the peer speaks ZMTP 1.0: want 3.0 or later")
	}
	if greeting, err = c.in.Peek(majorAt + 1); err != nil {
		return unexpectedEOF(err)
	}
	if greeting[majorAt] < 3 {
		return errors.New("the peer speaks ZMTP 2.0: want 3.0 or later")
	}
	if greeting, err = c.in.Peek(greetingSize); err != nil {
		return unexpectedEOF(err)
	}
	if mechanism := bytes.TrimRight(greeting[mechanismAt:mechanismEnd], "\x00"); string(mechanism) != "NULL" {
		return fmt.Errorf("the peer asks for the ZMTP security mechanism %q: want NULL", mechanism)
	}
	_, err = c.in.Discard(greetingSize)
	return err
}

// readReady returns the peer's socket type.
func (c *Conn) readReady() (string, error) {
	flags, size, err := c.readHeader()
	if err != nil {
		return "", err
	}
	if flags&flagCommand == 0 {
		return "", errors.New("the peer sent a message before READY")
	}
	name, metadata, err := c.readCommand(flags, size)
	if err != nil {
		return "", err
	}
	if name != "READY" {
		return "", fmt.Errorf("the peer sent the ZMTP command %.20q: want READY", name)
	}
	socketType := ""
	for len(metadata) > 0 {
		property, rest, ok := cutName(metadata)
		if !ok || len(rest) < 4 || uint64(binary.BigEndian.Uint32(rest)) > uint64(len(rest)-4) {
			return "", errors.New("the peer's ZMTP metadata is cut short")
		}
		end := 4 + int(binary.BigEndian.Uint32(rest))
		if strings.EqualFold(property, socketTypeProperty) {
			socketType = string(rest[4:end])
		}
		metadata = rest[end:]
	}
	return socketType, nil
}
