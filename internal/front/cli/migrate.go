package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/minion"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/front/convert"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type migrateFlags struct {
	config configFlags
	dryRun bool
}

func migrateCommand() *cobra.Command {
	f := &migrateFlags{}
	command := &cobra.Command{
		Use:   "migrate [flags] [master | minion | connected | state FOLDER]",
		Short: "Take over from Salt on this host",
		Long: `Take over from Salt on this host. Salt's files are only read, and it is safe to repeat.

  master        import Salt's keys, and its cached grains and mine data
  minion        prove a new key to the masters with Salt's key; this may run beside Salt's minion
  connected     succeed only if Brine's minion is running, and has a session with a master
  state FOLDER  write the state brine.convert, which converts minions remotely, into a file root

With no argument, it goes by which of Salt's keys the host has.`,
		RunE: f.run,
	}
	f.config.add(command.Flags(), "l")
	command.Flags().BoolVarP(&f.dryRun, "dry-run", "n", false, "say what would be done, and change nothing")
	return command
}

func (f *migrateFlags) run(command *cobra.Command, args []string) (err error) {
	if len(args) == 0 {
		if args, err = f.guessRole(command); err != nil {
			return err
		}
	}
	switch {
	case slices.Equal(args, []string{"master"}):
		err = f.master()
	case slices.Equal(args, []string{"minion"}):
		err = f.minion(command.Context())
	case slices.Equal(args, []string{"connected"}):
		return f.connected(command.Context())
	case len(args) == 2 && args[0] == "state":
		err = f.state(args[1])
	default:
		return usageError(command, "want master, minion, connected, or state and a folder")
	}
	if err == nil && f.dryRun {
		say("This was a dry run: nothing was changed.")
	}
	return err
}

func isThere(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return !errors.Is(err, os.ErrNotExist)
}

func saltPKI(cfg *config.Common) string { return data.Str(cfg.Opts.Value("pki_dir")) }

// guessRole will not choose for a host that is both, since the minion's turn comes once the master runs.
func (f *migrateFlags) guessRole(command *cobra.Command) ([]string, error) {
	var roles []string
	if isThere(f.config.dir, "master") || isThere(f.config.dir, "master.d") {
		cfg, err := config.LoadMaster(f.config.dir)
		if err != nil {
			return nil, err
		} else if isThere(saltPKI(&cfg.Common), "minions") {
			roles = append(roles, "master")
		}
	}
	if isThere(f.config.dir, "minion") || isThere(f.config.dir, "minion.d") {
		cfg, err := config.LoadMinion(f.config.dir, data.MapOf("minion_id_caching", false))
		if err != nil {
			return nil, err
		} else if isThere(saltPKI(&cfg.Common), "minion.pem") {
			roles = append(roles, "minion")
		}
	}
	switch len(roles) {
	case 0:
		return nil, fmt.Errorf("the configuration in %s leads to no keys of Salt's", f.config.dir)
	case 2:
		return nil, usageError(command, "this host has Salt's master and its minion; say which to migrate")
	}
	return roles, nil
}

// actAsDaemon leaves the files that are made to the user that the daemon runs as.
func (f *migrateFlags) actAsDaemon(cfg *config.Common, role string) error {
	f.config.warn(cfg)
	if f.dryRun && !isThere(cfg.StateDir, role) {
		return nil
	}
	if err := statedir.Own(cfg.StateDir); err != nil {
		return err
	}
	return becomeUser(cfg.User, cfg, role)
}

func (f *migrateFlags) minion(ctx context.Context) error {
	cfg, err := config.LoadMinion(f.config.dir, nil)
	if err != nil {
		return err
	}
	if err := f.actAsDaemon(&cfg.Common, "minion"); err != nil {
		return err
	}
	old, err := minion.SaltKey(cfg)
	if err != nil {
		return fmt.Errorf("cannot use Salt's key: %w", err)
	}
	say("The minion keeps the id %s, and the configuration and grains in %s.", cfg.ID, cfg.ConfigDir)
	say("Salt's key: %s", link.Fingerprint(old))
	if f.dryRun {
		for _, address := range cfg.Masters {
			say("Would prove a new key with it to the master at %s.", address)
		}
		return nil
	}
	key, failures, err := minion.Migrate(ctx, cfg)
	if err != nil {
		return err
	}
	say("Brine's key: %s", link.Fingerprint(key))
	for i, failure := range failures {
		if failure == nil {
			say("The master at %s accepts both.", cfg.Masters[i])
		} else {
			failures[i] = fmt.Errorf("the master at %s: %w", cfg.Masters[i], failure)
		}
	}
	return errors.Join(failures...)
}

func (f *migrateFlags) connected(ctx context.Context) error {
	cfg, err := config.LoadMinion(f.config.dir, nil)
	if err != nil {
		return err
	}
	addresses, err := minion.ConnectedTo(ctx, cfg)
	if err == nil && len(addresses) == 0 {
		return errors.New("the minion is not connected to a master; see its log")
	}
	for _, address := range addresses {
		say("The minion is connected to the master at %s.", address)
	}
	return err
}

func (f *migrateFlags) state(root string) error {
	paths, err := convert.Install(root, f.dryRun)
	for _, path := range paths {
		say("%s", path)
	}
	return err
}
