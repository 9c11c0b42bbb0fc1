package link

import (
	"container/list"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// maxStrangers is above the largest fleet of one master, since all of that may be shaking hands at once.
	maxStrangers = 20_000

	// maxOfOneMinion keeps a minion from filling the room with connections that cannot be closed.
	maxOfOneMinion = 256

	// maxReservedFiles are for the store, the file server and commands.
	maxReservedFiles = 1024
)

// A Room bounds the connections to a master's ports, so that they never take its last open files or its memory.
//
// A connection is a stranger's until it has made a call with an accepted key. In a full room a newcomer takes the
// place of the oldest stranger from the address that has the most, so a flood pushes out only itself.
type Room struct {
	log      *slog.Logger
	capacity int

	logRefusal, logEviction rate.Sometimes

	mu        sync.Mutex
	taken     int
	strangers int
	arrivals  uint64
	byAddress map[string]*list.List // of strangers' seats, oldest first
	byMinion  map[string]int
}

// NewRoom returns a room for a process that may have so many files open.
func NewRoom(openFiles int, log *slog.Logger) *Room {
	return &Room{
		log: log, capacity: openFiles - min(openFiles/8, maxReservedFiles),
		logRefusal: rate.Sometimes{Interval: time.Minute}, logEviction: rate.Sometimes{Interval: time.Minute},
		byAddress: map[string]*list.List{}, byMinion: map[string]int{},
	}
}

// Owning is the package's Owning, for a listener whose connections need a place in the room.
func (r *Room) Owning(listener net.Listener) *Listener { return Owning(&roomListener{listener, r}) }

type roomListener struct {
	net.Listener
	room *Room
}

func (l *roomListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		newcomer := &seat{Conn: conn, room: l.room, address: AddressOf(conn), left: make(chan struct{})}
		if loser := l.room.enter(newcomer); loser != nil {
			_ = loser.Close()
			if l.room.report(loser, newcomer); loser == newcomer {
				continue
			}
		}
		return newcomer, nil
	}
}

func (r *Room) report(loser, newcomer *seat) {
	if loser == newcomer {
		r.logRefusal.Do(func() {
			r.log.Error("connections are refused, since minions hold all that the limit on open files leaves room for; raise that limit",
				"room", r.capacity, "address", loser.address)
		})
		return
	}
	r.logEviction.Do(func() {
		r.log.Warn("too many connections have no accepted key, so the oldest are closed",
			"limit", min(maxStrangers, r.capacity), "address", loser.address)
	})
}

// A seat is a connection in a room.
type seat struct {
	net.Conn
	room    *Room
	address string
	left    chan struct{} // closed with the connection

	// These are under the room's lock. A seat that has left has neither a place nor a minion.
	arrival uint64
	place   *list.Element // among the strangers
	minion  string
}

// NetConn returns the connection below.
func (s *seat) NetConn() net.Conn { return s.Conn }

// enter seats a stranger, and returns who must go, if anyone.
func (r *Room) enter(s *seat) (loser *seat) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.taken >= r.capacity || r.strangers >= maxStrangers {
		loser = s
		most := 0
		for _, seats := range r.byAddress {
			if oldest := seats.Front().Value.(*seat); seats.Len() > most || (seats.Len() == most && oldest.arrival < loser.arrival) {
				loser, most = oldest, seats.Len()
			}
		}
		r.unseat(loser) // Now, or another listener could choose the same.
	}
	if loser != s {
		r.arrivals++
		s.arrival = r.arrivals
		r.place(s, "")
	}
	return loser
}

// place seats s as a minion's, or with "" as a stranger's.
func (r *Room) place(s *seat, minion string) {
	r.taken++
	if minion != "" && r.byMinion[minion] < maxOfOneMinion {
		s.minion = minion
		r.byMinion[minion]++
		return
	}
	if r.byAddress[s.address] == nil {
		r.byAddress[s.address] = list.New()
	}
	s.place = r.byAddress[s.address].PushBack(s)
	r.strangers++
}

// unseat reports whether s was seated.
func (r *Room) unseat(s *seat) bool {
	switch seats := r.byAddress[s.address]; {
	case s.place != nil:
		if seats.Remove(s.place); seats.Len() == 0 {
			delete(r.byAddress, s.address)
		}
		r.strangers--
	case s.minion != "":
		if r.byMinion[s.minion]--; r.byMinion[s.minion] == 0 {
			delete(r.byMinion, s.minion)
		}
	default:
		return false
	}
	s.place, s.minion = nil, ""
	r.taken--
	return true
}

// belongTo makes the seat a minion's, or with "" a stranger's again.
func (s *seat) belongTo(minion string) {
	s.room.mu.Lock()
	defer s.room.mu.Unlock()
	if s.minion != minion && s.room.unseat(s) {
		s.room.place(s, minion)
	}
}

func (s *seat) Close() error {
	s.room.mu.Lock()
	s.room.unseat(s)
	select {
	case <-s.left:
	default:
		close(s.left)
	}
	s.room.mu.Unlock()
	return s.Conn.Close()
}
