package fleettest

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A relay is the network between a minion and a master, at an address that never changes.
type relay struct {
	address string
	silent  atomic.Bool // traffic is discarded, and neither side hears that the other has closed

	mu     sync.Mutex
	master string
	conns  []net.Conn
}

func startRelay(t testing.TB, master string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r := &relay{address: listener.Addr().String(), master: master}
	t.Cleanup(func() {
		_ = listener.Close()
		r.lead("")
	})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			r.carry(conn)
		}
	}()
	return r
}

// lead cuts every connection, and takes new ones to master.
func (r *relay) lead(master string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.master, r.conns = master, nil
}

func (r *relay) refuseNew() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.master = ""
}

func (r *relay) carry(near net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	far, err := net.Dial("tcp", r.master)
	if err != nil {
		_ = near.Close()
		return
	}
	r.conns = append(r.conns, near, far)
	for to, from := range map[net.Conn]net.Conn{near: far, far: near} {
		go func() {
			if _, _ = io.Copy(gate{to, r}, from); !r.silent.Load() {
				_ = to.Close()
			}
		}()
	}
}

type gate struct {
	to    io.Writer
	relay *relay
}

func (g gate) Write(p []byte) (int, error) {
	if g.relay.silent.Load() {
		return len(p), nil
	}
	return g.to.Write(p)
}
