package minion

import (
	"context"

	"google.golang.org/grpc"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/transfer"
	"github.com/brine-fleet/brine/internal/fleet/uplink"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// remoteFiles returns a master's file server. Large files come over a connection of their own.
func (h *host) remoteFiles(current func() (*link.Conn, error), dialer func() *link.Dialer) files.Source {
	return transfer.NewClient(h.cfg.CacheDir,
		func() (grpc.ClientConnInterface, error) {
			conn, err := current()
			if err != nil {
				return nil, cannotAsk(err)
			}
			return conn.Calls(), nil
		},
		func(ctx context.Context) (grpc.ClientConnInterface, func(), error) {
			conn, err := uplink.SignIn(ctx, dialer(), &wire.EnrolRequest{})
			if err != nil {
				return nil, nil, cannotAsk(err)
			}
			return conn.Calls(), conn.Close, nil
		})
}
