package uplink

import (
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/saltdata"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// ErrRejected reports that the master has rejected the key.
var ErrRejected = errors.New("the master has rejected this minion's key; delete it there with salt-key -d, then start the minion again")

var (
	errKeyPending = errors.New("the master has not yet accepted this minion's key; run salt-key -a there")
	errKeyDenied  = errors.New("the master has denied this minion's key, because another key holds its id")
	errKeyDeleted = errors.New("the master has deleted this minion's key")
)

// NewDialer returns a dialer that trusts the keys in master_finger, or else the first key that
// answers at address, which it remembers in pinDir. On a host that has run Salt, Salt's pin of the
// master counts, and Salt's key proves the new one.
func NewDialer(cfg *config.Minion, identity *link.Identity, address, pinDir string) *link.Dialer {
	saltPin := SaltFile(cfg, "minion_master.pub")
	if cfg.IsSyndic {
		saltPin = SaltFile(cfg, "syndic_master.pub")
	}
	dialer := &link.Dialer{Identity: identity, Address: address, Pin: link.PinFirstContact(pinDir, address, saltPin)}
	dialer.Previous = func() (*rsa.PrivateKey, error) { return saltdata.ReadPrivateKey(SaltFile(cfg, "minion.pem")) }
	if len(cfg.MasterFingers) > 0 {
		dialer.Pin = link.PinFingerprint(pinDir, address, cfg.MasterFingers...)
	}
	if ip := net.ParseIP(cfg.SourceAddress); ip != nil {
		dialer.Net.LocalAddr = &net.TCPAddr{IP: ip}
	}
	return dialer
}

// SaltFile returns the path of a file in the minion's pki_dir.
func SaltFile(cfg *config.Minion, name string) string {
	return filepath.Join(data.Str(cfg.Opts.Value("pki_dir")), name)
}

// Enrol asks how the key stands, and tells conn the master's heartbeat and cluster.
func Enrol(ctx context.Context, conn *link.Conn, request *wire.EnrolRequest) (wire.KeyState, error) {
	proof, unproved := conn.Succession()
	if unproved == nil {
		request.Succession = proof
	}
	reply, err := conn.Enrol(ctx, request)
	if unproved != nil && reply.GetState() == wire.KeyState_KEY_DENIED {
		return reply.GetState(), fmt.Errorf("%w, and Salt's key cannot prove this one: %w", errKeyDenied, unproved)
	}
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
