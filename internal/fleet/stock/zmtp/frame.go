package zmtp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

const (
	flagMore = 1 << iota
	flagLong
	flagCommand
)

const (
	maxCommand = 4 << 10 // READY is the largest, with an identity of up to 255 bytes
	firstChunk = 4 << 10 // the memory that a declared length is taken on trust for
)

func (c *Conn) readHeader() (flags byte, size uint64, err error) {
	if flags, err = c.in.ReadByte(); err != nil {
		return 0, 0, err
	}
	if flags&^(flagMore|flagLong|flagCommand) != 0 {
		return 0, 0, fmt.Errorf("a ZMTP frame has the unknown flags %#02x", flags)
	}
	width := 1
	if flags&flagLong != 0 {
		width = 8
	}
	for range width {
		b, err := c.in.ReadByte()
		if err != nil {
			return 0, 0, unexpectedEOF(err)
		}
		size = size<<8 | uint64(b)
	}
	return flags, size, nil
}

// readBody grows its buffer in step with what has arrived, so that declaring a length costs us nothing.
func (c *Conn) readBody(size int) ([]byte, error) {
	body := make([]byte, min(size, firstChunk))
	for filled := 0; ; {
		if _, err := io.ReadFull(c.in, body[filled:]); err != nil {
			return nil, unexpectedEOF(err)
		}
		if filled = len(body); filled == size {
			return body, nil
		}
		grown := make([]byte, filled+min(size-filled, filled))
		copy(grown, body)
		body = grown
	}
}

// readCommand reads the body of a command frame. The peer's ERROR command becomes an error.
func (c *Conn) readCommand(flags byte, size uint64) (name string, rest []byte, err error) {
	if flags&flagMore != 0 {
		return "", nil, errors.New("a ZMTP command has more than one frame")
	}
	if size > maxCommand {
		return "", nil, fmt.Errorf("%w: a command of %d bytes", ErrTooLarge, size)
	}
	body, err := c.readBody(int(size))
	if err != nil {
		return "", nil, err
	}
	name, rest, ok := cutName(body)
	if !ok {
		return "", nil, errors.New("a ZMTP command is cut short")
	}
	if name == "ERROR" {
		reason, _, _ := cutName(rest)
		return "", nil, fmt.Errorf("the peer reports a ZMTP error: %q", reason)
	}
	return name, rest, nil
}

func appendHeader(b []byte, flags byte, size int) []byte {
	if size > math.MaxUint8 {
		return binary.BigEndian.AppendUint64(append(b, flags|flagLong), uint64(size))
	}
	return append(b, flags, byte(size))
}

func appendCommand(b []byte, name string, rest []byte) []byte {
	b = appendHeader(b, flagCommand, 1+len(name)+len(rest))
	return append(appendName(b, name), rest...)
}

// appendName adds a string led by its length in one byte, and cutName takes one off.
func appendName(b []byte, name string) []byte {
	return append(append(b, byte(len(name))), name...)
}

func cutName(b []byte) (name string, rest []byte, ok bool) {
	if len(b) == 0 || int(b[0]) >= len(b) {
		return "", nil, false
	}
	end := 1 + int(b[0])
	return string(b[1:end]), b[end:], true
}

// unexpectedEOF keeps io.EOF for a peer that leaves between messages.
func unexpectedEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
