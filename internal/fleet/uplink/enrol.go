package uplink

import (
	"context"
	"errors"
	"net"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// ErrRejected reports that the master has rejected the key.
var ErrRejected = errors.New("the master has rejected this minion's key; delete it there with salt-key -d, then start the minion again")

var (
	errKeyPending = errors.New("the master has not yet accepted this minion's key; run salt-key -a there")
	errKeyDenied  = errors.New("the master has denied this minion's key, because another key holds its id")
	errKeyDeleted = errors.New("the master has deleted this minion's key")
)

// NewDialer returns a dialer that trusts the keys in master_finger, or else the first key that
// answers at address, which it remembers in pinDir.
func NewDialer(cfg *config.Minion, identity *link.Identity, address, pinDir string) *link.Dialer {
	dialer := &link.Dialer{Identity: identity, Address: address, Pin: link.PinFirstContact(pinDir, address)}
	if len(cfg.MasterFingers) > 0 {
		dialer.Pin = link.PinFingerprint(cfg.MasterFingers...)
	}
	if ip := net.ParseIP(cfg.SourceAddress); ip != nil {
		dialer.Net.LocalAddr = &net.TCPAddr{IP: ip}
	}
	return dialer
}

// Enrol asks how the key stands, and tells conn the master's heartbeat and cluster.
func Enrol(ctx context.Context, conn *link.Conn, request *wire.EnrolRequest) (wire.KeyState, error) {
	reply, err := conn.Enrol(ctx, request)
	if err == nil {
		conn.SetSilenceLimit(time.Duration(reply.GetSilenceLimitMs()) * time.Millisecond)
		conn.Cluster = reply.GetCluster()
	}
	return reply.GetState(), err
}

// SignIn makes one attempt to connect with an accepted key.
func SignIn(ctx context.Context, dialer *link.Dialer, request *wire.EnrolRequest) (*link.Conn, error) {
	conn, err := dialer.Dial(ctx)
	if err != nil {
		return nil, err
	}
	state, err := Enrol(ctx, conn, request)
	if err == nil {
		err = keyError(state)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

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

// isRefusal reports whether the master was reached and said no.
func isRefusal(err error) bool {
	switch status.Code(err) {
	case codes.AlreadyExists, codes.ResourceExhausted, codes.FailedPrecondition, codes.InvalidArgument, codes.PermissionDenied:
		return true
	}
	return errors.Is(err, ErrRejected) || errors.Is(err, errKeyDenied) || errors.Is(err, errKeyDeleted)
}
