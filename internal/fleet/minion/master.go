package minion

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/uplink"
)

// A request waits up to moveTimeout for the minion to move to another member of a cluster.
const (
	moveTimeout = 10 * time.Second
	movePoll    = 20 * time.Millisecond
)

// ErrRejected reports that every master has rejected the minion's key.
var ErrRejected = uplink.ErrRejected

var (
	errNoSession = errors.New("it is not connected")
	errNoAnswer  = errors.New("it did not answer in time")
)

// describe returns an error's text without gRPC's wrapping.
func describe(err error) string { return status.Convert(err).Message() }

// A master is one source of jobs, pillar and files: a lone master, or a whole cluster.
// It outlives its sessions, and has at most one at a time.
type master struct {
	agent *Agent
	name  string // in the journal; empty for an address that has never answered

	route     atomic.Pointer[route]   // the way to it that was used last
	session   atomic.Pointer[session] // nil between sessions
	movable   atomic.Bool             // it is a cluster, and the minion has other addresses to try
	files     files.Source
	told      atomic.Pointer[grainsView] // the grains that were sent last
	delivered atomic.Pointer[delivery]
	start     startNotice
}

func (a *Agent) newMaster(name string, r *route) *master {
	m := &master{agent: a, name: name}
	m.route.Store(r)
	m.files = a.remoteFiles(m.conn, func() *link.Dialer { return m.route.Load().dialer })
	return m
}

func (m *master) address() string { return m.route.Load().dialer.Address }

func (m *master) conn() (*link.Conn, error) { return m.connOtherThan(nil) }

// connOtherThan returns the session's connection, unless that is the one that has just failed.
func (m *master) connOtherThan(failed *link.Conn) (*link.Conn, error) {
	for end := time.Now().Add(moveTimeout); ; time.Sleep(movePoll) {
		if s := m.session.Load(); s != nil && s.link != failed {
			return s.link, nil
		}
		if !m.movable.Load() || m.agent.stopping.Load() || time.Now().After(end) {
			return nil, errNoSession
		}
	}
}

// sync returns when the master has delivered a fresh pillar, after storing the grains if they are sent.
func (m *master) sync(ctx context.Context, withGrains bool) error {
	s := m.session.Load()
	if s == nil {
		return errNoSession
	}
	stored := make(chan error, 1)
	s.sendUpdate(withGrains, stored)
	return s.awaitReply(ctx, stored)
}

func (m *master) refreshPillar(ctx context.Context) error {
	m.agent.noticeEdits()
	return m.sync(ctx, !m.hasTold(m.agent.grains.current()))
}

// hasTold reports whether those are the last grains that the master was sent.
func (m *master) hasTold(grains *grainsView) bool {
	told := m.told.Load()
	return told != nil && bytes.Equal(told.hash, grains.hash)
}

// hasNews reports whether the master holds grains that are out of date.
func (m *master) hasNews() bool { return m.told.Load() != nil && !m.hasTold(m.agent.grains.current()) }
