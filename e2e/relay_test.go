package e2e

import (
	"net"
	"strconv"
	"sync"
	"sync/atomic"
)

// relay starts a TCP relay to the master in use, and sets the variable NAME to its port. With an action,
// it does to that relay's connections what a faulty middlebox would:
//
//	blackhole         discard all traffic, on new connections too, and close nothing
//	drop-master-side  close the master's side of each connection, and hold the minion's open
//	heal              carry new connections again
func (w *world) relay(args []string) {
	r := w.relays[args[0]]
	switch {
	case len(args) == 1:
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		w.Check(err)
		r = &relay{listener: listener, master: w.fleet.Address()}
		r.accepting.Go(r.accept)
		w.relays[args[0]] = r
		w.Defer(r.close)
		w.Setenv(args[0], strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	case r == nil:
		w.Fatalf("there is no relay %s", args[0])
	case args[1] == "blackhole":
		r.discarding.Store(true)
		r.each(func(p *passage) { p.cut.Store(true) })
	case args[1] == "drop-master-side":
		r.each(func(p *passage) {
			p.cut.Store(true)
			_ = p.master.Close()
		})
	case args[1] == "heal":
		r.discarding.Store(false)
	default:
		w.Fatalf("unknown action %q", args[1])
	}
}

type relay struct {
	listener           net.Listener
	master             string
	discarding         atomic.Bool
	accepting, copying sync.WaitGroup

	mu       sync.Mutex
	passages []*passage
}

// A passage is one connection through a relay.
type passage struct {
	minion, master net.Conn
	cut            atomic.Bool // neither data nor a close gets through
}

func (r *relay) accept() {
	for {
		minion, err := r.listener.Accept()
		if err != nil {
			return
		}
		master, err := net.Dial("tcp", r.master)
		if err != nil {
			_ = minion.Close()
			continue
		}
		p := &passage{minion: minion, master: master}
		r.mu.Lock()
		p.cut.Store(r.discarding.Load())
		r.passages = append(r.passages, p)
		r.mu.Unlock()
		r.copying.Go(func() { p.carry(master, minion) })
		r.copying.Go(func() { p.carry(minion, master) })
	}
}

func (p *passage) carry(to, from net.Conn) {
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		if !p.cut.Load() {
			if _, writeErr := to.Write(buf[:n]); err != nil || writeErr != nil {
				_ = to.Close()
			}
		}
		if err != nil {
			return
		}
	}
}

func (r *relay) each(do func(*passage)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.passages {
		do(p)
	}
}

func (r *relay) close() {
	_ = r.listener.Close()
	r.accepting.Wait()
	r.each(func(p *passage) { _, _ = p.minion.Close(), p.master.Close() })
	r.copying.Wait()
}
