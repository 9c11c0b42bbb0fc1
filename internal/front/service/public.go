package service

import (
	"context"

	"google.golang.org/grpc"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
)

// DialPublic returns a connection to the master that has no rights of its own, even for root: each call
// of Control, Bus, Wheel, Hooks and Access runs as the user whose token WithToken put in its context, and
// only Access.Login needs none. The master need not be running yet; while it is not, calls are codes.Unavailable.
//
// A refusal is codes.Unauthenticated or codes.PermissionDenied, a caller's mistake is codes.InvalidArgument
// or codes.NotFound, and a login that must wait after too many failures is codes.ResourceExhausted.
func DialPublic(cfg *config.Master) (*grpc.ClientConn, error) {
	return link.DialPublic(link.SocketIn(cfg.SockDir, "master"), cfg.ConfigDir)
}

// WithToken returns a context whose calls to the master run as the user of a token.
func WithToken(ctx context.Context, token string) context.Context { return link.WithToken(ctx, token) }
