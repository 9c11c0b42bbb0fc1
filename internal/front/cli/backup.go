//go:build linux

package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// backupFileCommand returns a command that takes a master's configuration and one file.
func backupFileCommand(command *cobra.Command, run func(command *cobra.Command, cfg *config.Master, path string) error) *cobra.Command {
	var flags configFlags
	flags.add(command.Flags(), "l")
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "-" {
			return usageError(command, "want the name of one file")
		}
		cfg, err := config.LoadMaster(flags.dir)
		if err != nil {
			return err
		}
		flags.warn(&cfg.Common)
		return run(command, cfg, args[0])
	}
	return command
}

func backupCommand() *cobra.Command {
	return backupFileCommand(&cobra.Command{
		Use:   "backup [flags] FILE",
		Short: "Save the running master's keys, facts and history",
		Long: `Save the running master's keys, facts and history. FILE is replaced only once the backup is whole.
It holds the master's private key: keep it as safe as the master.`,
	}, backUp)
}

func backUp(command *cobra.Command, cfg *config.Master, path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file", path)
	}
	conn, err := dialMaster(cfg)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM) // so that no part is left behind
	defer stop()
	chunks, err := wire.NewControlClient(conn).Backup(ctx, &wire.Empty{})
	if err != nil {
		return err
	}
	size := 0
	err = statedir.WriteWhole(path, os.Rename, func(out io.Writer) error {
		for {
			chunk, err := chunks.Recv()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err == nil {
				_, err = out.Write(chunk.GetData())
			}
			if size += len(chunk.GetData()); err != nil {
				return err
			}
		}
	})
	if err == nil {
		say("Saved %d KiB to %s.", (size+1023)>>10, path)
	}
	return err
}

func restoreCommand() *cobra.Command {
	return backupFileCommand(&cobra.Command{
		Use:   "restore [flags] FILE",
		Short: "Give a new master the keys, facts and history in a backup",
		Long:  "Give a new master the keys, facts and history in a backup. The master must be stopped, and have no store.",
	}, restore)
}

func restore(_ *cobra.Command, cfg *config.Master, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		err = statedir.Own(cfg.StateDir)
	}
	if err == nil {
		err = becomeUser(cfg.User, &cfg.Common, "master")
	}
	if err != nil {
		return err
	}
	manifest, err := master.Restore(cfg, file, info.Size(), slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})))
	if err != nil {
		return fmt.Errorf("cannot restore %s: %w", path, err)
	}
	say("Restored the backup of %s to %s.", manifest.Made.Format(time.RFC3339), filepath.Join(cfg.StateDir, "master"))
	say("Start the master. Then delete or reject again any key that you have since that time.")
	return nil
}
