package master

import (
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	// maxRestartWait bounds how long a minion can have its jobs wait for it.
	maxRestartWait = time.Hour
	// restartPoll is how often a restarting minion is looked for at the other members of a cluster.
	restartPoll = 250 * time.Millisecond
)

// takeRestarting notes an announcement. A minion that takes one back gets the jobs that it put off.
func (s *session) takeRestarting(notice *wire.Restarting) {
	s.restartWait = time.Duration(min(max(0, notice.GetWithinMs()), maxRestartWait.Milliseconds())) * time.Millisecond
	if s.restartWait == 0 {
		s.master.Jobs.Connected(s.peer.ID, s.owner)
	}
}

// disconnect lets go of a session that has ended. A minion that announced a restart keeps its jobs, and is expected.
func (s *session) disconnect(masterStopping bool) {
	m, id, key := s.master, s.peer.ID, s.owner
	if s.restartWait == 0 || masterStopping {
		m.Roster.Disconnect(id, key, masterStopping)
		m.Jobs.Disconnected(id, key)
		return
	}
	until := time.Now().Add(s.restartWait)
	m.Roster.AwaitRestart(id, key, until)
	m.Jobs.Restarting(id, key)
	m.watchRestart(id, key, until)
}

// watchRestart looks at a minion's jobs again when it is late, or has gone to another member.
func (m *Master) watchRestart(id string, key []byte, until time.Time) {
	pause := time.Until(until)
	if m.member != nil {
		pause = min(pause, restartPoll)
	}
	time.AfterFunc(pause, func() {
		switch minion := m.Roster.Get(id); {
		case m.life.Err() != nil || minion == nil || minion.Session != nil:
		case minion.BackBy.Equal(until) && time.Now().Before(until):
			m.watchRestart(id, key, until)
		default:
			if m.Roster.EndRestart(id, key, until) {
				m.log.Warn("a minion has not come back from its restart", "minion", id)
			}
			m.Jobs.Connected(id, key)
		}
	})
}
