//go:build linux

package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/syndic"
	"github.com/brine-fleet/brine/internal/front/service"
)

// A master's heap is mostly sessions and facts, which live long, so doubling it between collections
// would cost much memory. At 40, collections are over a quarter of a large job's time.
const masterGCPercent = 75

func masterCommand() *cobra.Command {
	return daemonCommand("master", func(dir string) (*config.Common, daemonBody, error) {
		cfg, err := config.LoadMaster(dir)
		if err != nil {
			return nil, nil, err
		}
		return &cfg.Common, func(ctx context.Context, log *slog.Logger, ready func()) error {
			setGCPercent(masterGCPercent)
			err := service.RunMaster(ctx, cfg, log, ready)
			if errors.Is(err, service.ErrStuck) && ctx.Err() == nil {
				log.Error("the master runs its program again", "cause", err)
				return errors.Join(err, execAgain())
			}
			return err
		}, nil
	})
}

// execAgain returns only if it fails. The process keeps its id, so its supervisor need not know.
func execAgain() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return syscall.Exec(program, os.Args, os.Environ())
}

func syndicCommand() *cobra.Command {
	return daemonCommand("syndic", func(dir string) (*config.Common, daemonBody, error) {
		master, err := config.LoadMaster(dir)
		if err != nil {
			return nil, nil, err
		}
		self, err := config.LoadSyndic(master)
		if err != nil {
			return nil, nil, err
		}
		cfg := master.Common
		cfg.PidFile, cfg.LogFile, cfg.User = master.SyndicPidFile, master.SyndicLogFile, self.User
		return &cfg, func(ctx context.Context, log *slog.Logger, ready func()) error {
			return rejection(syndic.Run(ctx, master, self, log, ready))
		}, nil
	})
}
