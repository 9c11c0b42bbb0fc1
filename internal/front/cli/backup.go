//go:build linux

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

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
	var earlier master.BackupManifest
	if info, err := os.Stat(path); err == nil && (info.Size() > 0 || !info.Mode().IsRegular()) {
		if earlier, err = manifestOf(path); err != nil {
			return fmt.Errorf("only an earlier backup is replaced: %w", err)
		}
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
	var size int
	var damage error
	move := func(from, _ string) error {
		made, err := manifestOf(from)
		if err == nil && damage == nil && made.EndsBefore(earlier.Manifest) {
			damage = fmt.Errorf("%s is kept, because it has more history than this master: is the store lost, or another's? "+
				"The new backup is %[1]s.new; if all is well, move that over it", path)
			path += ".new"
		}
		if err != nil {
			return err
		}
		return os.Rename(from, path)
	}
	err = statedir.WriteWhole(path, move, func(out io.Writer) error {
		for {
			chunk, err := chunks.Recv()
			if status.Code(err) == codes.DataLoss { // The last good backup must stay.
				path += ".damaged"
				damage = fmt.Errorf("%s; the rest is saved to %s, and restoring that gives a sound store", status.Convert(err).Message(), path)
				err = io.EOF
			}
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
	if failure, ofFile := errors.AsType[*fs.PathError](err); ofFile { // It names a temporary file.
		return fmt.Errorf("cannot write %s: %w", path, failure.Err)
	} else if err = cmp.Or(err, damage); err == nil {
		say("Saved %d KiB to %s.", (size+1023)>>10, path)
	}
	return err
}

func manifestOf(path string) (master.BackupManifest, error) {
	backup, err := master.OpenBackup(path)
	if err != nil {
		return master.BackupManifest{}, err
	}
	return backup.Manifest, backup.Close()
}

func restoreCommand() *cobra.Command {
	return backupFileCommand(&cobra.Command{
		Use:   "restore [flags] FILE",
		Short: "Give a new master the keys, facts and history in a backup",
		Long:  "Give a new master the keys, facts and history in a backup. The master must be stopped, and have no store.",
	}, restore)
}

func restore(_ *cobra.Command, cfg *config.Master, path string) error {
	backup, err := master.OpenBackup(path)
	if err != nil {
		return err
	}
	defer backup.Close()
	if err := statedir.Own(cfg.StateDir); err != nil {
		return err
	}
	if err := becomeUser(cfg.User, &cfg.Common, "master"); err != nil {
		return err
	}
	if err := backup.Restore(cfg, slog.New(logHandler(os.Stderr, "error"))); err != nil {
		return fmt.Errorf("cannot restore %s: %w", path, err)
	}
	say("Restored the backup of %s to %s.", backup.Manifest.Made.Format(time.RFC3339), filepath.Join(cfg.StateDir, "master"))
	say("Start the master. Then delete or reject again any key that you have since that time.")
	return nil
}
