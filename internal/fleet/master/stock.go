package master

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/stock"
	"github.com/brine-fleet/brine/internal/fleet/stock/zmtp"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// stockSide is where stock Salt minions reach the master.
type stockSide struct {
	server     atomic.Pointer[stock.Server] // nil while they are not served
	turnedAway sync.Once
}

func (m *Master) openStock() error {
	cfg := m.Config
	if !cfg.ServesStock() {
		return nil
	}
	publishing, err := listen(cfg, "publish_port", cfg.PublishPort)
	if err != nil {
		return err
	}
	server, err := stock.New(stock.Parts{
		Config: cfg, Master: stockMaster{&linkServer{master: m, stopping: m.life}, &eventServer{master: m}, m},
		Transfers: m.Transfers, StandIns: m.parts.StandIns, Log: m.log, Publishing: m.ports.Owning(publishing),
	})
	if err != nil {
		return errors.Join(err, publishing.Close())
	}
	m.stock.server.Store(server)
	return nil
}

func (m *Master) serveSubscribers() {
	if server := m.stock.server.Load(); server != nil {
		server.ServeSubscribers()
	}
}

func (m *Master) closeStock() {
	if server := m.stock.server.Load(); server != nil {
		server.Close()
	}
}

// serveOtherProtocol takes a connection on ret_port that is not TLS.
func (m *Master) serveOtherProtocol(first byte, conn net.Conn) {
	switch server := m.stock.server.Load(); {
	case first != zmtp.Signature:
	case server != nil:
		server.ServeRequests(conn)
	default:
		m.stock.turnedAway.Do(func() {
			m.log.Warn("a Salt minion is turned away; to serve those, set stock_minions: True", "address", link.AddressOf(conn))
		})
	}
}

// keyAccepted is told of each id's accepted key, which is nil when it no longer has one.
func (m *Master) keyAccepted(id string, key []byte) {
	m.Roster.SetKey(id, key)
	if server := m.stock.server.Load(); server != nil {
		server.Forget(id)
	}
}

// stockMaster implements stock.Master.
type stockMaster struct {
	*linkServer
	*eventServer
	m *Master
}

func (s stockMaster) CurrentNodegroups() *data.Map { return s.m.Nodegroups() }

func (s stockMaster) Admit(ctx context.Context, proved int) (highest int, err error) {
	p := link.PeerOf(ctx)
	if err = s.m.admit(p, wire.Link_Session_FullMethodName); err == nil {
		err = s.m.Keys.SetProtocol(p.ID, p.Key, proved)
	}
	return s.m.Keys.Protocol(p.ID), err
}

func (s stockMaster) Expect(ctx context.Context, patience time.Duration) {
	m, until := s.m, time.Now().Add(patience)
	if minion := m.minionAt(link.PeerOf(ctx)); minion != nil && m.Roster.Expect(minion.ID, minion.Key, until) {
		time.AfterFunc(patience, func() {
			if m.life.Err() == nil && m.Roster.EndRestart(minion.ID, minion.Key, until) {
				m.Jobs.Connected(minion.ID, minion.Key)
			}
		})
	}
}

func (s stockMaster) Return(ctx context.Context, ret *wire.Return) error {
	minion, jid := s.m.minionAt(link.PeerOf(ctx)), ret.GetJid()
	if _, wellFormed := jobs.StartTime(jid); minion == nil || !wellFormed {
		return nil // No job waits for it.
	}
	stored := make(chan error, 1)
	s.m.Jobs.Return(minion.ID, minion.Key, ret, func(err error) { stored <- err })
	err := <-stored
	if session := s.m.sessions.get(minion.ID); session != nil && err == nil {
		session.returned(jid)
	}
	return err
}

func (s stockMaster) FreshPillar(ctx context.Context) ([]byte, error) {
	p := link.PeerOf(ctx)
	if err := s.m.pillars.refresh(p.ID).wait(ctx); err != nil {
		return nil, err
	}
	minion := s.m.minionAt(p)
	if minion == nil || minion.Pillar == nil {
		return nil, roster.ErrNotAccepted
	}
	return data.Pack(minion.Pillar)
}

func (s stockMaster) Revoke(ctx context.Context) error {
	p := link.PeerOf(ctx)
	current := s.m.Keys.Current(p.ID, s.m.Keys.Owner(p.ID, p.Key))
	_, err := s.m.ChangeKeys([]*wire.Key{{Id: p.ID, State: wire.KeyState_KEY_ACCEPTED, Public: current}}, wire.KeyState_KEY_ABSENT, "peer:"+p.ID)
	return err
}
