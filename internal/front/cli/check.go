//go:build linux

package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/front/check"
)

// The exit codes of brine check, beside exitUsage.
const (
	exitMasterLacks = 1
	exitMinionLacks = 2
)

type checkFlags struct {
	check.Options
	format, scope string
	strict, notes bool
}

func checkCommand() *cobra.Command {
	f := &checkFlags{}
	command := &cobra.Command{Use: "check [flags]", Short: "Report what Brine lacks of a Salt configuration and its trees; change nothing", RunE: f.run}
	flags := command.Flags()
	flags.StringVarP(&f.ConfigDir, "config-dir", "c", config.DefaultDir(), "the `folder` that holds the configuration")
	flags.StringVar(&f.CacheDir, "cache", "", "the cachedir of Salt's master, if this `folder` is not the configured one")
	flags.BoolVar(&f.NoRender, "no-render", false, "do not render the pillar and highstate of the cached minions")
	flags.BoolVar(&f.NoFetch, "no-fetch", false, "do not contact the remotes of gitfs and git pillars")
	flags.StringVar(&f.scope, "for", "", "report only on one `step`: master or minion")
	flags.BoolVar(&f.strict, "strict", false, "fail also for warnings, and for what is unchecked")
	flags.BoolVar(&f.notes, "notes", false, "list the notes too")
	flags.StringVar(&f.format, "out", "text", "the `format`: text or json")
	return command
}

func (f *checkFlags) run(command *cobra.Command, args []string) error {
	scopes := []check.Scope{check.Master, check.Minion}
	switch {
	case len(args) > 0:
		return usageError(command, "unexpected argument %q; name the configuration's folder with -c", args[0])
	case f.format != "text" && f.format != "json":
		return usageError(command, "--out: got %q, want text or json", f.format)
	case slices.Contains(scopes, check.Scope(f.scope)):
		scopes = []check.Scope{check.Scope(f.scope)}
	case f.scope != "":
		return usageError(command, "--for: got %q, want master or minion", f.scope)
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM) // So that the copies of git remotes are removed.
	defer stop()
	defer spaceCollections(96)()
	result, err := check.Run(ctx, f.Options)
	if err != nil {
		return &exitError{code: exitUsage, cause: err}
	}
	result.Findings = slices.DeleteFunc(result.Findings, func(found check.Finding) bool { return !slices.Contains(scopes, found.Scope) })
	if f.format == "json" {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(result)
	} else {
		_, err = fmt.Print(result.Text(scopes, f.notes))
	}
	failing := []check.Severity{check.Error}
	if f.strict {
		failing = append(failing, check.Warning, check.Unchecked)
	}
	switch {
	case err != nil:
		return &exitError{code: exitUsage, cause: err}
	case result.Count(check.Master, failing...) > 0:
		return exitWith(exitMasterLacks)
	case result.Count(check.Minion, failing...) > 0:
		return exitWith(exitMinionLacks)
	}
	return nil
}
