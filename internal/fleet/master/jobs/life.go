package jobs

import (
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A phase is how far a job has got on one minion.
type phase uint8

const (
	unsent  phase = iota // the minion is expected back after its own restart, or the master's
	sent                 // not yet acknowledged
	running              // acknowledged
	returned
	notConnected
	lost
	left
	notStarted

	// In these two, of a rollout, this master awaits nothing for now.
	held   // it has not been released
	adrift // it has, by another member or before a restart
)

func (p phase) final() bool { return p >= returned }

// An event is something that the master learns about a job on one minion.
type event uint8

const (
	connected     event = iota // it has a session
	absent                     // it has none, and is not expected
	started                    // it acknowledged the job
	finished                   // it sent the return
	unfinished                 // it says that the job will never return
	stillMatches               // it held other grains and ran nothing; they match too
	matchesNoMore              // the same, but they do not
	neverSent                  // a relay says that it has no session
	released                   // the log says that a rollout has released it
	timePassed
	postponed  // it ran nothing, since it is about to stop
	restarting // its session has ended, and it has said that it will be back
)

// An action is what the master must do about an event.
type action uint8

const (
	nothing       action = iota
	send                 // send the job, with the hash of the grains that were matched
	sendUnchecked        // send it without
	conclude             // store the outcome and report it
	attach               // store a return that came after the minion was reported lost
)

// A life is a job on one minion, as a state machine with no I/O and no clock.
// It concludes exactly once, and it sends again only after the minion says that it ran nothing,
// or comes back from a restart without the job.
type life struct {
	phase    phase
	checked  bool      // the job that is out carries a hash of grains
	relayed  bool      // another master sends it, and checks the grains
	repeat   bool      // it may have been sent before, so it cannot be said never to have run
	away     bool      // it was out when its minion left to restart
	deadline time.Time // for the acknowledgement
}

// step applies an event. timeout is how long a minion has to acknowledge a job.
func (l *life) step(e event, now time.Time, timeout time.Duration) action {
	out := l.phase == sent || l.phase == running
	switch {
	case l.phase == unsent && e == connected:
		l.phase, l.deadline, l.away = sent, now.Add(timeout), false
		return send
	case l.phase == unsent && e == absent:
		return l.end(notConnected)
	case out && e == neverSent:
		return l.end(notConnected)
	case (out || l.phase == unsent && l.repeat) && e == started:
		l.phase, l.away = running, false
	case l.phase == sent && e == postponed:
		l.phase = unsent
	case l.phase == sent && e == restarting: // Its journal keeps it from running twice.
		l.phase, l.repeat, l.away = unsent, true, true
	case l.phase == running && e == restarting:
		l.away = true
	case l.phase == sent && e == timePassed && !now.Before(l.deadline):
		return l.end(lost)
	case l.phase == sent && l.checked && e == stillMatches:
		l.checked, l.deadline = false, now.Add(timeout)
		return sendUnchecked
	case (l.phase == sent && l.checked || out && l.relayed) && e == matchesNoMore:
		return l.end(left)
	case out && e == finished:
		return l.end(returned)
	case out && (e == absent || e == unfinished):
		return l.end(lost)
	case (l.phase == lost || l.phase == adrift) && e == finished:
		l.phase = returned
		return attach
	case l.phase == adrift && e == unfinished:
		l.phase = lost
		return attach
	case l.phase == held && e == released:
		l.phase = adrift
	}
	return nothing
}

func (l *life) end(final phase) action {
	if l.phase = final; l.repeat && final != returned {
		l.phase = lost
	}
	return conclude
}

func (p phase) kind() wire.Outcome_Kind {
	switch p {
	case returned:
		return wire.Outcome_RETURNED
	case notConnected:
		return wire.Outcome_NOT_CONNECTED
	case lost:
		return wire.Outcome_LOST
	case left:
		return wire.Outcome_LEFT
	case notStarted:
		return wire.Outcome_NOT_STARTED
	}
	return wire.Outcome_RUNNING
}

// phaseOf is the phase of a job that an earlier master left behind. With no outcome, it is lost.
func phaseOf(kind wire.Outcome_Kind) phase {
	for _, p := range []phase{returned, notConnected, left, notStarted} {
		if p.kind() == kind {
			return p
		}
	}
	return lost
}
