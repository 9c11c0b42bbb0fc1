package link

import (
	"fmt"
	"log/slog"
	"net"
	"testing"
)

// A doorway hands a Room connections from any address, with no network.
type doorway struct {
	net.Listener
	arriving chan *visitor
	seating  *Listener
}

type visitor struct {
	net.Conn
	ip     string
	closed bool
}

func (v *visitor) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(v.ip)} }
func (v *visitor) Close() error         { v.closed = true; return nil }

func (d *doorway) Accept() (net.Conn, error) {
	select {
	case v := <-d.arriving:
		return v, nil
	default:
		return nil, net.ErrClosed
	}
}

func newDoorway(openFiles int) *doorway {
	d := &doorway{arriving: make(chan *visitor, 1)}
	d.seating = NewRoom(openFiles, slog.New(slog.DiscardHandler)).Owning(d)
	return d
}

// enter connects from ip. Unless id is "", it then shows that minion's accepted key.
func (d *doorway) enter(t *testing.T, ip, id string) (*visitor, net.Conn) {
	v := &visitor{ip: ip}
	d.arriving <- v
	conn, err := d.seating.Accept()
	if err == nil && id != "" {
		PeerOf(WithPeer(t.Context(), id, nil, &peekedConn{Conn: conn})).SetTrusted(true)
	}
	return v, conn
}

func TestAFloodPushesOutOnlyItself(t *testing.T) {
	d := newDoorway(1 << 20)
	session, _ := d.enter(t, "192.0.2.1", "web1")
	pending, _ := d.enter(t, "192.0.2.2", "")
	var flood []*visitor
	for range maxStrangers + 99 {
		v, _ := d.enter(t, "192.0.2.1", "")
		flood = append(flood, v)
	}
	for i, v := range flood {
		if v.closed != (i < 100) {
			t.Fatalf("connection %d of the flood: closed is %v", i, v.closed)
		}
	}
	if newcomer, _ := d.enter(t, "192.0.2.3", ""); session.closed || pending.closed || newcomer.closed || !flood[100].closed {
		t.Errorf("closed: the session %v, the pending minion %v, the newcomer %v, the flood's oldest %v", session.closed, pending.closed, newcomer.closed, flood[100].closed)
	}
}

func TestMinionsInAFullRoomKeepTheirPlaces(t *testing.T) {
	d := newDoorway(16)
	var last net.Conn
	for i := range 14 {
		_, last = d.enter(t, "192.0.2.1", fmt.Sprint("web", i))
	}
	if extra, _ := d.enter(t, "192.0.2.2", ""); !extra.closed {
		t.Error("a connection took one of the reserved files")
	}
	_ = last.Close()
	if next, _ := d.enter(t, "192.0.2.2", ""); next.closed {
		t.Error("a place that was left is not free")
	}
	if open, _ := d.seating.Connections(); open != 14 {
		t.Errorf("%d connections are open, want 14", open)
	}
}

func TestOneMinionCannotFillTheRoom(t *testing.T) {
	d := newDoorway(2 * maxOfOneMinion)
	first, _ := d.enter(t, "192.0.2.1", "greedy")
	for range 4 * maxOfOneMinion {
		d.enter(t, "192.0.2.1", "greedy")
	}
	if other, _ := d.enter(t, "192.0.2.2", "web1"); other.closed || first.closed {
		t.Errorf("closed: another minion %v, its own first connection %v", other.closed, first.closed)
	}
}
