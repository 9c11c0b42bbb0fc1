package zmtp

import (
	"bytes"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"
)

// patience is a wait that no passing test uses up.
const patience = 30 * time.Second

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) *net.TCPListener {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	check(t, listener.SetDeadline(time.Now().Add(patience)))
	return listener
}

func accept(t *testing.T, listener net.Listener) net.Conn {
	conn, err := listener.Accept()
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func connected(t *testing.T) (client, server net.Conn) {
	listener := listen(t)
	client, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client, accept(t, listener)
}

func wantMessage(t *testing.T, c *Conn, want ...[]byte) {
	t.Helper()
	got, err := c.Read(4 << 20)
	check(t, err)
	if !slices.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("read %.40q, want %.40q", got, want)
	}
}

// A script is a peer that has already said all that it will.
type script struct {
	net.Conn
	says  io.Reader
	heard bytes.Buffer
}

func (s *script) Read(p []byte) (int, error)  { return s.says.Read(p) }
func (s *script) Write(p []byte) (int, error) { return s.heard.Write(p) }

// afterHello returns a ROUTER whose peer shakes hands, then says stream.
func afterHello(t testing.TB, stream string) (*Conn, *script) {
	peer := &script{says: strings.NewReader(string(hello("REQ")) + stream)}
	c, err := Open(peer, "ROUTER")
	check(t, err)
	peer.heard.Reset()
	return c, peer
}

func command(name, rest string) string { return string(appendCommand(nil, name, []byte(rest))) }

func TestHandshakeFaultsAreNamed(t *testing.T) {
	greeting := string(hello("REQ")[:greetingSize])
	for _, c := range []struct{ says, want string }{
		{"GET / HTTP/1.1\r\n", "no ZMTP"},
		{"\xff\x00\x00\x00\x00\x00\x00\x01\x00\x00", "ZMTP 1.0"},
		{greeting[:majorAt] + "\x01", "ZMTP 2.0"},
		{strings.Replace(greeting, "NULL\x00", "CURVE", 1), `mechanism "CURVE"`},
		{string(hello("SUB")), `"SUB" cannot talk to a ROUTER`},
		{greeting + command("READY", ""), `"" cannot talk`},
		{greeting + command("HELLO", ""), `"HELLO"`},
		{greeting + command("ERROR", "\x05no\x1bno"), `"no\x1bno"`},
		{greeting + "\x00\x01x", "before READY"},
		{greeting + command("READY", "\x0bSocket-Type\xff\xff\xff\xffREQ"), "cut short"},
		{greeting + command("READY", "\x0bSocket-Type\x00\x00"), "cut short"},
		{greeting + command("READY", "\xffS"), "cut short"},
		{greeting + "\x06\x7f\xff\xff\xff\xff\xff\xff\xff", "too large"},
	} {
		if _, err := Open(&script{says: strings.NewReader(c.says)}, "ROUTER"); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.says, err, c.want)
		}
	}
}

func TestPeerThatOnlyKnocksGivesEOF(t *testing.T) {
	for _, linger := range []int{-1, 0} { // a close, and a reset
		client, server := connected(t)
		check(t, errors.Join(client.(*net.TCPConn).SetLinger(linger), client.Close()))
		if _, err := Open(server, "ROUTER"); !errors.Is(err, io.EOF) {
			t.Errorf("linger %d: got %v, want EOF", linger, err)
		}
	}
	_, server := connected(t)
	check(t, server.SetDeadline(time.Unix(1, 0)))
	if _, err := Open(server, "ROUTER"); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a silent peer: got %v, want a timeout", err)
	}
}

func TestTruncationIsNeverACleanEnd(t *testing.T) {
	handshake := string(hello("DEALER"))
	whole := handshake + "\x01\x00" + "\x02\x00\x00\x00\x00\x00\x00\x01\x00" + strings.Repeat("x", 256)
	for size := range len(whole) + 1 {
		c, err := Open(&script{says: iotest.OneByteReader(strings.NewReader(whole[:size]))}, "ROUTER")
		if err == nil {
			_, err = c.Read(256)
		}
		want := io.ErrUnexpectedEOF
		switch size {
		case 0, len(handshake):
			want = io.EOF
		case len(whole):
			want = nil
		}
		if !errors.Is(err, want) {
			t.Errorf("after %d bytes: got %v, want %v", size, err, want)
		}
	}
}

func TestLimitsHoldBeforeTheBodyArrives(t *testing.T) {
	for _, stream := range []string{
		"\x00\x0b",
		"\x01\x06sixsix\x00\x05",
		"\x02\xff\xff\xff\xff\xff\xff\xff\xff",
		"\x06\x00\x00\x00\x00\x00\x01\x00\x00",
		strings.Repeat("\x01\x00", maxFrames+1),
		command("SUBSCRIBE", "ten bytes."),
	} {
		c, _ := afterHello(t, stream)
		if _, err := c.Read(10); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%q: got %v, want ErrTooLarge", stream, err)
		}
	}
}

func TestDeclaredLengthCostsNoMemory(t *testing.T) {
	c, _ := afterHello(t, "\x02\x00\x00\x00\x00\x40\x00\x00\x00"+strings.Repeat("x", 10_000))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := c.Read(math.MaxInt)
	runtime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, io.ErrUnexpectedEOF) || spent > 1<<20 {
		t.Errorf("10 kB of a declared GiB: got %v, and %d bytes were allocated", err, spent)
	}
}

func TestCommandsBetweenMessages(t *testing.T) {
	c, peer := afterHello(t, command("SUBSCRIBE", "a")+command("NOVEL", "?")+command("CANCEL", "")+
		"\x01\x01a"+command("PING", "\x00\x09a context that is too long")+command("PONG", "mine")+"\x00\x01b")
	var pong string
	c.OnPong = func(context []byte) { pong = string(context) }
	wantMessage(t, c, []byte("\x01a"))
	wantMessage(t, c, []byte("\x00"))
	wantMessage(t, c, []byte("a"), []byte("b"))
	if want := command("PONG", "a context that i"); peer.heard.String() != want || pong != "mine" {
		t.Errorf("answered %q, want %q; OnPong had %q", peer.heard.String(), want, pong)
	}
}

func TestMalformedFramesAreRefused(t *testing.T) {
	for _, stream := range []string{
		"\x08\x00", "\x04\x00", "\x04\x02\x05P", "\x05\x05\x04PONG", command("PING", "\x00"), "\x01\x00" + command("CANCEL", ""),
	} {
		c, _ := afterHello(t, stream+"\x00\x00")
		if frames, err := c.Read(10); err == nil {
			t.Errorf("%q was read as %q", stream, frames)
		}
	}
}

func TestConcurrentWritesStayWhole(t *testing.T) {
	client, server := connected(t)
	_, err := client.Write(hello("SUB"))
	check(t, err)
	publisher, err := Open(tap{server, nil}, "PUB") // Wrapped, a large message takes two writes.
	check(t, err)
	subscriber, err := Open(client, "SUB")
	check(t, err)
	const writers = 20
	var all sync.WaitGroup
	defer all.Wait()
	for n := range byte(writers) {
		all.Go(func() {
			if err := publisher.Write([]byte{n}, bytes.Repeat([]byte{n}, 2*maxCopied)); err != nil {
				t.Error(err)
			}
		})
	}
	for range writers {
		frames, err := subscriber.Read(1 << 20)
		check(t, err)
		if len(frames) != 2 || !bytes.Equal(frames[1], bytes.Repeat(frames[0], 2*maxCopied)) {
			t.Fatalf("read %.20q", frames)
		}
	}
}

// FuzzPeer checks that whatever is read is within the limit, and reads the same once written again.
func FuzzPeer(f *testing.F) {
	f.Add(hello("REQ"))
	f.Add(append(hello("DEALER"), "\x01\x00\x02\x00\x00\x00\x00\x00\x00\x00\x02hi"...))
	f.Add(append(hello("REQ"), command("PING", "\x00\x00x")+command("SUBSCRIBE", "t")+command("ERROR", "\x01x")...))
	f.Fuzz(func(t *testing.T, stream []byte) {
		const limit = 300
		c, err := Open(&script{says: bytes.NewReader(stream)}, "ROUTER")
		if err != nil {
			return
		}
		for {
			frames, err := c.Read(limit)
			if err != nil {
				return
			}
			if len(frames) > maxFrames || len(bytes.Join(frames, nil)) > limit {
				t.Fatalf("read %q", frames)
			}
			writer, peer := afterHello(t, "")
			check(t, writer.Write(frames...))
			reader, _ := afterHello(t, peer.heard.String())
			wantMessage(t, reader, frames...)
		}
	})
}
