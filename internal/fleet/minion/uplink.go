package minion

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// The pause between attempts to reach a master doubles from the first to the last. The last stays
// well inside a restarted master's grace.
const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 3 * time.Second
	eagerRetry = 250 * time.Millisecond
)

// ErrRejected reports that the master has rejected the minion's key.
var ErrRejected = errors.New("the master has rejected this minion's key; delete it there with salt-key -d, then start the minion again")

var (
	errKeyPending = errors.New("the master has not yet accepted this minion's key; run salt-key -a there")
	errKeyDenied  = errors.New("the master has denied this minion's key, because another key holds its id")
	errKeyDeleted = errors.New("the master has deleted this minion's key")
	errNoSession  = errors.New("it is not connected")
)

// keyError explains a key's standing; it is nil for an accepted key.
func keyError(state wire.KeyState) error {
	switch state {
	case wire.KeyState_KEY_ACCEPTED:
		return nil
	case wire.KeyState_KEY_PENDING:
		return errKeyPending
	case wire.KeyState_KEY_REJECTED:
		return ErrRejected
	case wire.KeyState_KEY_DENIED:
		return errKeyDenied
	}
	return errKeyDeleted
}

// describe returns an error's text without gRPC's wrapping.
func describe(err error) string { return status.Convert(err).Message() }

// An uplink keeps one master's session open.
type uplink struct {
	agent     *Agent
	dialer    *link.Dialer
	log       *slog.Logger
	session   atomic.Pointer[session] // nil between sessions
	files     files.Source
	told      atomic.Pointer[grainsView] // the grains that were sent last
	delivered atomic.Pointer[delivery]

	// hadSession makes the next attempt only ask about the key. Offering it at once would put a
	// key back on the master's list the moment that an operator deleted it.
	hadSession bool
}

func (u *uplink) run(ctx context.Context) error {
	cfg := u.agent.cfg
	retry, refusal := firstRetry, cfg.AcceptanceWaitTime
	logged := ""
	for {
		began := time.Now()
		err := u.attempt(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // The minion is stopping, which is what ended the attempt.
		}
		if errors.Is(err, ErrRejected) && !cfg.RejectedRetry {
			return err
		}
		if u.hadSession && time.Since(began) > lastRetry {
			retry, refusal, logged = firstRetry, cfg.AcceptanceWaitTime, ""
		}
		if cause := describe(err); cause != logged {
			logged = cause
			u.log.Warn("not connected to the master; will keep trying", "cause", cause)
		}

		pause := retry/2 + rand.N(retry/2)
		retry = min(2*retry, lastRetry, max(cfg.AcceptanceWaitTime, firstRetry))
		if isRefusal(err) {
			pause = max(pause, refusal)
			refusal = max(cfg.AcceptanceWaitTime, min(refusal+cfg.AcceptanceWaitTime, cfg.AcceptanceWaitTimeMax))
		}
		if !u.rest(ctx, pause, isRefusal(err)) {
			return nil
		}
	}
}

// isRefusal reports whether the master was reached and said no.
func isRefusal(err error) bool {
	switch status.Code(err) {
	case codes.AlreadyExists, codes.ResourceExhausted, codes.FailedPrecondition, codes.InvalidArgument, codes.PermissionDenied:
		return true
	}
	return errors.Is(err, ErrRejected) || errors.Is(err, errKeyDenied) || errors.Is(err, errKeyDeleted)
}

// attempt connects, waits to be accepted, and serves a session until it ends.
func (u *uplink) attempt(ctx context.Context) error {
	conn, err := u.dialer.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	offer := !u.hadSession
	state, err := enrol(ctx, conn, u.agent.enrolRequest(offer))
	if err != nil {
		return err
	}
	u.hadSession = false
	if state == wire.KeyState_KEY_PENDING {
		u.log.Warn(errKeyPending.Error(), "fingerprint", link.Fingerprint(u.dialer.Identity.Public))
	}
	for state == wire.KeyState_KEY_PENDING {
		// The master answers the moment that the key is accepted. Offering again lets new
		// autosign rules apply.
		request := u.agent.enrolRequest(true)
		request.WaitMs = max(u.agent.cfg.AcceptanceWaitTime, time.Second).Milliseconds()
		if state, err = enrol(ctx, conn, request); err != nil {
			return err
		}
	}
	if err := keyError(state); err != nil {
		return err
	}
	u.hadSession = true
	return u.serve(ctx, conn)
}

func (h *host) enrolRequest(offer bool) *wire.EnrolRequest {
	request := &wire.EnrolRequest{Offer: offer, AutosignGrains: map[string]string{}}
	for _, name := range h.cfg.AutosignGrains {
		if value, ok := h.grains.current().values.GetText(name); ok {
			request.AutosignGrains[name] = wire.Text(data.Str(value))
		}
	}
	return request
}

func enrol(ctx context.Context, conn *link.Conn, request *wire.EnrolRequest) (wire.KeyState, error) {
	reply, err := conn.Enrol(ctx, request)
	if err == nil {
		conn.SetSilenceLimit(time.Duration(reply.GetSilenceLimitMs()) * time.Millisecond)
	}
	return reply.GetState(), err
}

// sync returns when the master has delivered a fresh pillar, after storing the grains if they are sent.
func (u *uplink) sync(ctx context.Context, withGrains bool) error {
	s := u.session.Load()
	if s == nil {
		return errNoSession
	}
	stored := make(chan error, 1)
	s.sendUpdate(withGrains, stored)
	select {
	case err := <-stored:
		return err
	case <-s.ended:
		return errNoSession
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (u *uplink) refreshPillar(ctx context.Context) error {
	u.agent.noticeEdits()
	return u.sync(ctx, !u.hasTold(u.agent.grains.current()))
}

// hasTold reports whether those are the last grains that the master was sent.
func (u *uplink) hasTold(grains *grainsView) bool {
	told := u.told.Load()
	return told != nil && bytes.Equal(told.hash, grains.hash)
}

// hasNews reports whether the master holds grains that are out of date.
func (u *uplink) hasNews() bool { return u.told.Load() != nil && !u.hasTold(u.agent.grains.current()) }

// rest waits before the next attempt. A minion with news cuts short its wait for a master that is
// away, so that one that starts again does not go on matching it on old grains.
func (u *uplink) rest(ctx context.Context, pause time.Duration, refused bool) bool {
	for end := time.Now().Add(pause); time.Now().Before(end); {
		if !sleep(ctx, time.After(min(time.Until(end), eagerRetry))) {
			return false
		}
		if !refused && u.hasNews() {
			break
		}
	}
	return true
}
