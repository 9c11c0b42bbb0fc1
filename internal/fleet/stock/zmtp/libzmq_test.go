package zmtp

import (
	"bytes"
	"crypto/rand"
	"net"
	"os/exec"
	"testing"
	"time"
)

// Debian's Python, which is the one that python3-zmq is for.
const python = "/usr/bin/python3"

// libzmqPeer starts testdata/peer.py, and returns the connection of its REQ socket, which awaits a reply.
func libzmqPeer(t *testing.T, kind string) *Conn {
	t.Helper()
	if exec.CommandContext(t.Context(), python, "-c", "import zmq").Run() != nil {
		t.Skip("needs python3-zmq")
	}
	listener := listen(t)
	peer := exec.CommandContext(t.Context(), python, "testdata/peer.py", kind, "tcp://"+listener.Addr().String())
	peer.Stderr = t.Output()
	check(t, peer.Start())
	t.Cleanup(func() { _ = peer.Wait() }) // It reports the kill.
	router, err := Open(accept(t, listener), "ROUTER")
	check(t, err)
	wantMessage(t, router, nil, []byte("hello"))
	return router
}

func TestLibzmqRequestsOfEverySize(t *testing.T) {
	t.Parallel()
	router := libzmqPeer(t, "REQ")
	for _, size := range []int{0, 1, 255, 256, firstChunk, firstChunk + 1, maxCopied, maxCopied + 1, 3 << 20} {
		body := make([]byte, size)
		rand.Read(body)
		check(t, router.Write(nil, body))
		wantMessage(t, router, nil, body)
		check(t, router.Write(nil, body, []byte("last")))
		wantMessage(t, router, nil, body, []byte("last"))
	}
}

// A tap reports each PONG that is written to a connection.
type tap struct {
	net.Conn
	ponged chan struct{}
}

func (c tap) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("\x04PONG")) {
		select {
		case c.ponged <- struct{}{}:
		default:
		}
	}
	return c.Conn.Write(p)
}

func TestLibzmqSubscriber(t *testing.T) {
	t.Parallel()
	router, listener := libzmqPeer(t, "SUB"), listen(t)
	check(t, router.Write(nil, []byte("tcp://"+listener.Addr().String())))
	ponged, theirPongs, cancelled := make(chan struct{}, 1), make(chan string, 1), make(chan [][]byte, 1)
	publisher, err := Open(tap{accept(t, listener), ponged}, "PUB")
	check(t, err)
	publisher.OnPong = func(context []byte) { theirPongs <- string(context) }
	wantMessage(t, publisher, []byte("\x01wanted"))
	go func() {
		frames, _ := publisher.Read(100)
		cancelled <- frames
	}()

	receive(t, ponged)
	check(t, publisher.Ping([]byte("0123456789abcdef")))
	if context := receive(t, theirPongs); context != "0123456789abcdef" {
		t.Errorf("the PONG has the context %q", context)
	}
	job := bytes.Repeat([]byte("job"), 1000)
	check(t, publisher.Write([]byte("other"), []byte("filtered out")))
	check(t, publisher.Write([]byte("wanted"), job))
	wantMessage(t, router, nil, []byte("wanted"), job)
	if frames := receive(t, cancelled); len(frames) != 1 || string(frames[0]) != "\x00wanted" {
		t.Errorf("read %q, want the end of the subscription", frames)
	}
}

func receive[T any](t *testing.T, from <-chan T) (item T) {
	t.Helper()
	select {
	case item = <-from:
	case <-time.After(patience):
		t.Fatalf("gave up waiting for a %T", item)
	}
	return item
}
