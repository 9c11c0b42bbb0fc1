package e2e

import (
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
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
		r, err := newRelay(w.fleet.Address(), func(do func()) { do() })
		w.Check(err)
		w.relays[args[0]] = r
		w.Defer(r.close)
		w.Setenv(args[0], strconv.Itoa(r.listener.Addr().(*net.TCPAddr).Port))
	case r == nil:
		w.Fatalf("there is no relay %s", args[0])
	case args[1] == "blackhole":
		r.blackhole()
	case args[1] == "drop-master-side":
		r.dropMasterSide()
	case args[1] == "heal":
		r.heal()
	default:
		w.Fatalf("unknown action %q", args[1])
	}
}

type relay struct {
	listener            net.Listener
	master              string
	within              func(func()) // runs a function in the relay's network
	discarding          atomic.Bool
	stalled             sync.RWMutex // nothing is passed on while it is locked
	accepting, carrying sync.WaitGroup

	mu       sync.Mutex
	passages map[*passage]bool // nil once it is closed
}

// A passage is one connection through a relay.
type passage struct {
	minion, master net.Conn
	cut            atomic.Bool // neither data nor a close gets through
}

func newRelay(master string, within func(func())) (r *relay, err error) {
	r = &relay{master: master, within: within, passages: map[*passage]bool{}}
	if within(func() { r.listener, err = net.Listen("tcp", "127.0.0.1:0") }); err == nil {
		r.accepting.Go(r.accept)
	}
	return r, err
}

func (r *relay) blackhole() {
	r.discarding.Store(true)
	r.each(func(p *passage) { p.cut.Store(true) })
}

func (r *relay) heal() { r.discarding.Store(false) }

func (r *relay) dropMasterSide() { r.each(func(p *passage) { p.drop(p.master) }) }
func (r *relay) dropMinionSide() { r.each(func(p *passage) { p.drop(p.minion) }) }

func (p *passage) drop(side net.Conn) {
	p.cut.Store(true)
	_ = side.Close()
}

// stall holds all traffic until resume, which delivers it late, as TCP does after a partition.
func (r *relay) stall()  { r.stalled.Lock() }
func (r *relay) resume() { r.stalled.Unlock() }

func (r *relay) accept() {
	for {
		minion, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.carrying.Go(func() { r.serve(&passage{minion: minion}) })
	}
}

func (r *relay) serve(p *passage) {
	defer p.minion.Close()
	var err error
	if r.within(func() { p.master, err = net.DialTimeout("tcp", r.master, 5*time.Second) }); err != nil {
		return
	}
	defer p.master.Close()
	r.mu.Lock()
	open := r.passages != nil
	if p.cut.Store(r.discarding.Load()); open {
		r.passages[p] = true
	}
	r.mu.Unlock()
	if open {
		var both sync.WaitGroup
		both.Go(func() { r.carry(p, p.master, p.minion) })
		r.carry(p, p.minion, p.master)
		both.Wait()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.passages, p)
}

func (r *relay) carry(p *passage, to, from net.Conn) {
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		r.stalled.RLock()
		cut := p.cut.Load()
		r.stalled.RUnlock()
		if !cut {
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
	for p := range r.passages {
		do(p)
	}
}

func (r *relay) close() {
	_ = r.listener.Close()
	r.accepting.Wait()
	r.mu.Lock()
	for p := range r.passages {
		_, _ = p.minion.Close(), p.master.Close()
	}
	r.passages = nil
	r.mu.Unlock()
	r.carrying.Wait()
}
