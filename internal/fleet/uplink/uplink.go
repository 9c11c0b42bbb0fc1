// Package uplink keeps a minion or a syndic connected to a master: it dials, waits for the key to
// be accepted, and tries again with back-off for as long as it takes.
package uplink

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// The pause between attempts to reach a master doubles from the first to the last. The last stays
// well inside a restarted master's grace.
const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 3 * time.Second
	eagerRetry = 250 * time.Millisecond
)

// Turns lets several uplinks take turns, where only one of them is wanted at a time.
type Turns interface {
	// Await returns when an attempt may begin, or ctx has ended.
	Await(ctx context.Context)
	// Pass says that the attempt is over, or is waiting for an operator.
	Pass()
}

// An Uplink keeps a connection to one address open.
type Uplink struct {
	Dialer *link.Dialer
	Config *config.Minion // for acceptance_wait_time, its maximum, and rejected_retry
	Log    *slog.Logger

	// Request returns a new request to enrol. Its Offer and WaitMs are filled in.
	Request func() *wire.EnrolRequest
	// Serve uses a connection whose key is accepted, which is closed when it returns.
	// It returns nil if it gave the connection up by choice.
	Serve func(context.Context, *link.Conn) error

	// Eager, which may be nil, cuts short the wait for a master that is away.
	Eager func() bool
	// Turns may be nil.
	Turns Turns

	// wasAccepted makes the next attempt only ask about the key. Offering it at once would put a
	// key back on the master's list the moment that an operator deleted it.
	wasAccepted bool
}

// Run returns nil when ctx ends, or ErrRejected unless rejected_retry is set.
func (u *Uplink) Run(ctx context.Context) error {
	cfg := u.Config
	retry, refusal := firstRetry, cfg.AcceptanceWaitTime
	logged := ""
	for {
		if u.Turns != nil {
			u.Turns.Await(ctx)
		}
		began := time.Now()
		err := u.attempt(ctx)
		u.pass()
		if ctx.Err() != nil {
			return nil //nolint:nilerr // The daemon is stopping, which is what ended the attempt.
		}
		if errors.Is(err, ErrRejected) && !cfg.RejectedRetry {
			return err
		}
		if err == nil || u.wasAccepted && time.Since(began) > lastRetry {
			retry, refusal, logged = firstRetry, cfg.AcceptanceWaitTime, ""
		}
		if cause := status.Convert(err).Message(); cause != logged {
			logged = cause
			u.Log.Warn("not connected to the master; will keep trying", "cause", cause)
		}

		pause := retry/2 + rand.N(retry/2)
		retry = min(2*retry, lastRetry, max(cfg.AcceptanceWaitTime, firstRetry))
		if isRefusal(err) {
			pause += refusal
			refusal = max(cfg.AcceptanceWaitTime, min(refusal+cfg.AcceptanceWaitTime, cfg.AcceptanceWaitTimeMax))
		}
		if !u.rest(ctx, pause, isRefusal(err)) {
			return nil
		}
	}
}

func (u *Uplink) pass() {
	if u.Turns != nil {
		u.Turns.Pass()
	}
}

// attempt connects, waits to be accepted, and serves the connection until it ends.
func (u *Uplink) attempt(ctx context.Context) error {
	conn, err := u.Dialer.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	request := u.Request()
	request.Offer = !u.wasAccepted
	state, err := Enrol(ctx, conn, request)
	if err != nil {
		return err
	}
	u.wasAccepted = false
	if state == wire.KeyState_KEY_PENDING {
		u.Log.Warn(errKeyPending.Error(), "fingerprint", link.Fingerprint(u.Dialer.Identity.Public()))
		u.pass()
	}
	for state == wire.KeyState_KEY_PENDING {
		// The master answers the moment that the key is accepted. Offering again lets new
		// autosign rules apply.
		request := u.Request()
		request.Offer, request.WaitMs = true, max(u.Config.AcceptanceWaitTime, time.Second).Milliseconds()
		if state, err = Enrol(ctx, conn, request); err != nil {
			return err
		}
	}
	if err := keyError(state); err != nil {
		return err
	}
	u.wasAccepted = true
	return u.Serve(ctx, conn)
}

// rest waits before the next attempt, and reports false if ctx ended first.
func (u *Uplink) rest(ctx context.Context, pause time.Duration, refused bool) bool {
	for end := time.Now().Add(pause); time.Now().Before(end); {
		select {
		case <-time.After(min(time.Until(end), eagerRetry)):
		case <-ctx.Done():
			return false
		}
		if !refused && u.Eager != nil && u.Eager() {
			break
		}
	}
	return true
}
