package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/builtin"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/minion"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/uplink"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A daemonBody runs until ctx ends, and calls ready once it has claimed its state and is listening.
type daemonBody func(ctx context.Context, log *slog.Logger, ready func()) error

func minionCommand() *cobra.Command {
	return daemonCommand("minion", func(dir string) (*config.Common, daemonBody, error) {
		cfg, err := config.LoadMinion(dir, data.MapOf("__cli", "salt-minion"))
		if err != nil {
			return nil, nil, err
		}
		return &cfg.Common, func(ctx context.Context, log *slog.Logger, ready func()) error {
			parts := builtin.Minion(cfg)
			parts.Pace = footprint{}
			daemon, err := minion.Open(ctx, parts, log)
			if err != nil {
				return err
			}
			useOneProcessor()
			ready()
			hurry, cancel := secondSignal()
			defer cancel()
			return rejection(daemon.Run(ctx, hurry))
		}, nil
	})
}

// secondSignal returns a context that ends when the daemon has been told twice to stop.
func secondSignal() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer cancel()
		for range cap(signals) {
			select {
			case <-signals:
			case <-ctx.Done():
			}
		}
	}()
	return ctx, cancel
}

// rejection gives a rejected key its exit code.
func rejection(err error) error {
	if errors.Is(err, uplink.ErrRejected) {
		return &exitError{code: exitRejected, cause: err}
	}
	return err
}

type daemonFlags struct {
	config configFlags
	supervisor
	user, pidFile string
}

func daemonCommand(role string, load func(dir string) (*config.Common, daemonBody, error)) *cobra.Command {
	f := &daemonFlags{}
	command := &cobra.Command{Use: role + " [flags]", Short: "Run the " + role, RunE: func(command *cobra.Command, args []string) error {
		if len(args) > 0 {
			return usageError(command, "unexpected argument %q", args[0])
		}
		return f.supervise(command, func(ctx context.Context, ready func()) error {
			cfg, body, err := load(f.config.dir)
			if err != nil {
				return err
			}
			return f.serve(ctx, role, cfg, body, ready)
		})
	}}
	flags := command.Flags()
	f.config.add(flags, "l")
	f.addSupervisorFlags(flags)
	flags.StringVarP(&f.user, "user", "u", "", "run as this `user`")
	flags.StringVar(&f.pidFile, "pid-file", "", "write the process id to this `file`")
	return command
}

func (f *daemonFlags) serve(ctx context.Context, role string, cfg *config.Common, body daemonBody, ready func()) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	// Caught rather than ignored, since commands would inherit that. Edits need no signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)

	log, fileLog, err := f.config.openLogs(cfg)
	if err != nil {
		return err
	}
	for _, warning := range cfg.Warnings {
		log.Warn(warning)
	}
	if err := statedir.Own(cfg.StateDir); err != nil {
		return err
	}
	user, pid := cmp.Or(f.user, cfg.User), &pidFile{path: cmp.Or(f.pidFile, cfg.PidFile)}
	if user != "" && user != "root" && os.Geteuid() == 0 {
		pid.openAsRoot()
	}
	if err := becomeUser(user, cfg, role); err != nil {
		return err
	}

	err = body(ctx, log, func() {
		// Only now: a second daemon, which is refused, must leave the first one's file alone.
		if err := pid.write(); err != nil {
			log.Warn("cannot write the pid file", "error", err)
		}
		ready()
		if _, err := systemd.SdNotify(true, systemd.SdNotifyReady); err != nil {
			log.Warn("cannot tell systemd that the daemon is ready", "error", err)
		}
	})
	pid.remove()
	if err != nil {
		fileLog.Error(fmt.Sprintf("the %s has stopped", role), "error", err) // Standard error gets it from report.
		return err
	}
	log.Info(fmt.Sprintf("the %s has stopped", role))
	return nil
}
