//go:build linux

package cli

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/front/api"
	"github.com/brine-fleet/brine/internal/front/service"
)

func apiCommand() *cobra.Command {
	command := daemonCommand("api", func(dir string) (*config.Common, daemonBody, error) {
		master, err := config.LoadMaster(dir)
		if err != nil {
			return nil, nil, err
		}
		settings, err := config.LoadAPI(master)
		if err != nil {
			return nil, nil, err
		}
		cfg := master.Common
		cfg.PidFile, cfg.LogFile, cfg.Warnings = settings.PidFile, settings.LogFile, slices.Concat(cfg.Warnings, settings.Warnings)
		// These are given to the daemon's user, who need not be the master's.
		cfg.SockDir, cfg.CacheDir = filepath.Join(cfg.StateDir, "api"), filepath.Join(cfg.StateDir, "api")
		return &cfg, func(ctx context.Context, log *slog.Logger, ready func()) error {
			conn, err := service.DialPublic(master)
			if err != nil {
				return err
			}
			defer conn.Close()
			server, err := api.New(settings, conn, log)
			if err != nil {
				return err
			}
			listener, err := api.Listen(settings, log)
			if err != nil {
				return err
			}
			log.Info("the api is ready", "address", listener.Addr().String(), "tls", !settings.DisableSSL)
			ready()
			return server.Serve(ctx, listener)
		}, nil
	})
	command.Short = "Serve the REST interface"
	return command
}
