// Package syndic is salt-syndic: it joins the master beside it to higher ones.
//
// It only carries messages. What they mean is for the two masters, so either it or its master can
// restart alone, and nothing is lost that the masters do not hold.
package syndic

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/minion"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/uplink"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// Run holds a link to each higher master until ctx ends, or every one has rejected the key.
// As in Salt, the id and key are those of the minion in the same configuration folder.
func Run(ctx context.Context, master *config.Master, self *config.Minion, log *slog.Logger, ready func()) error {
	dir := filepath.Join(master.StateDir, "syndic")
	release, err := statedir.Claim(dir)
	if err != nil {
		return err
	}
	defer release()
	identity, err := minion.LoadIdentity(self.ID, self.StateDir)
	if err != nil {
		return err
	}
	ready()

	socket := link.SocketIn(master.SockDir, "master")
	var uplinks errgroup.Group
	for _, address := range master.SyndicMasters {
		u := &uplink.Uplink{
			Dialer: uplink.NewDialer(self, identity, address, dir), Config: self, Log: log.With("master", address),
			Request: func() *wire.EnrolRequest { return &wire.EnrolRequest{Syndic: true} },
		}
		u.Serve = func(ctx context.Context, above *link.Conn) error { return join(ctx, above, socket, u.Log) }
		uplinks.Go(func() error { return u.Run(ctx) })
	}
	return uplinks.Wait()
}

// join passes messages both ways until either side ends.
func join(ctx context.Context, above *link.Conn, socket string, log *slog.Logger) error {
	below, err := link.DialLocal(socket)
	if err != nil {
		return fmt.Errorf("the master beside this syndic is not running: %w", err)
	}
	defer below.Close()
	passing, ctx := errgroup.WithContext(ctx)
	down, err := wire.NewBranchClient(below).Serve(ctx)
	if err != nil {
		return err
	}
	up, err := wire.NewTreeClient(above.Calls()).Join(ctx)
	if err != nil {
		return err
	}
	// The first to end gives the cause, and its cancellation ends the other. A send that fails is
	// seen, with its cause, by the receive on that side.
	passing.Go(func() error {
		for {
			message, err := up.Recv()
			if err != nil {
				return err
			}
			if message.GetWelcome() != nil {
				log.Info("joined the higher master")
			}
			if key := message.GetMasterKey(); key == nil {
				_ = down.Send(message)
			} else if err := above.Repin(key); err != nil {
				return err
			}
		}
	})
	passing.Go(func() error {
		for {
			message, err := down.Recv()
			if err != nil {
				return fmt.Errorf("the master beside this syndic has stopped: %s", status.Convert(err).Message())
			}
			_ = up.Send(message)
		}
	})
	return passing.Wait()
}
