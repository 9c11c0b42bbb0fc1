// Package cli is Brine's command line: its subcommands, which are also Salt's commands.
package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brine-fleet/brine/internal/lang/spelling"
	"github.com/brine-fleet/brine/internal/lang/version"
)

// A subcommand is also a Salt command, if the program is called by that name.
type subcommand struct {
	saltName string // empty if Salt has none
	build    func() *cobra.Command
}

func subcommands() []subcommand {
	return []subcommand{
		{"salt-master", masterCommand},
		{"salt-minion", minionCommand},
		{"salt-syndic", syndicCommand},
		{"salt-api", apiCommand},
		{"salt", execCommand},
		{"salt-call", callCommand},
		{"salt-key", keyCommand},
		{"salt-run", runCommand},
		{"salt-cp", cpCommand},
		{"", matchCommand},
		{"", checkCommand},
		{"", migrateCommand},
		{"", backupCommand},
		{"", restoreCommand},
		{"", demoCommand},
	}
}

// Main runs the command that args name, the program's own name first, and returns its exit code.
func Main(args []string) int {
	command := commandNamed(programName(args[0]))
	command.SetArgs(withExplainValue(args[1:]))
	command.SilenceErrors, command.SilenceUsage = true, true
	command.CompletionOptions.DisableDefaultCmd = !command.HasSubCommands()
	withCompletionCommand(command)
	command.SetFlagErrorFunc(flagError)
	command.SetHelpFunc(printHelp)
	return report(command.ExecuteContext(context.Background()))
}

// Programs returns the command of each name that the program answers to: brine, and then Salt's.
func Programs() []*cobra.Command {
	all := []*cobra.Command{commandNamed("brine")}
	for _, s := range subcommands() {
		if s.saltName != "" {
			all = append(all, commandNamed(s.saltName))
		}
	}
	return all
}

func commandNamed(program string) *cobra.Command {
	all := subcommands()
	if i := slices.IndexFunc(all, func(s subcommand) bool { return s.saltName == program }); i >= 0 {
		command := withHelp(all[i].build(), program)
		command.Use = program + strings.TrimPrefix(command.Use, command.Name())
		return withCommonFlags(command)
	}
	root := withCommonFlags(&cobra.Command{
		Use:   "brine",
		Short: "Control a fleet with Salt's commands and files",
		Long:  brineHelp,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return command.Help()
			}
			if nearest := command.SuggestionsFor(args[0]); len(nearest) > 0 {
				return usageError(command, "unknown command %q; did you mean %q?", args[0], nearest[0])
			}
			return usageError(command, "unknown command %q", args[0])
		},
		SuggestionsMinimumDistance: 2,
	})
	for _, s := range all {
		command := withCommonFlags(s.build())
		withHelp(command, "brine "+command.Name())
		if s.saltName != "" {
			command.Short += " (" + s.saltName + ")"
		}
		root.AddCommand(command)
	}
	return root
}

// withCommonFlags adds the version flags, and lets long flags be spelled as Salt allows.
func withCommonFlags(command *cobra.Command) *cobra.Command {
	flags := command.Flags()
	short := flags.Bool("version", false, "print the version")
	long := flags.BoolP("versions-report", "V", false, "print the versions of all that Brine is built from")
	command.InitDefaultHelpFlag()
	names := flagNames(flags)
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(fullFlagName(name, names))
	})
	command.Args = cobra.ArbitraryArgs

	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		switch name := command.Root().Name(); {
		case *long:
			_, err = fmt.Fprintln(os.Stdout, version.Report())
		case *short && name == "brine":
			_, err = fmt.Fprintf(os.Stdout, "brine %s (Salt %s)\n", version.Brine, version.Salt)
		case *short:
			_, err = fmt.Fprintf(os.Stdout, "%s %s (Brine %s)\n", name, version.Salt, version.Brine)
		default:
			err = run(command, args)
		}
		return err
	}
	return command
}

func flagNames(flags *pflag.FlagSet) (names []string) {
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

// fullFlagName resolves Salt's other spellings, and a prefix of exactly one flag, such as --versions.
func fullFlagName(name string, names []string) string {
	if slices.Contains(names, name) {
		return name
	}
	respelled := strings.NewReplacer("state_output", "state-output", "output", "out", "colour", "color", "documentation", "doc", "_", "-").Replace(name)
	if slices.Contains(names, respelled) {
		return respelled
	}
	longer := slices.DeleteFunc(slices.Clone(names), func(full string) bool { return !strings.HasPrefix(full, respelled) })
	if len(longer) == 1 {
		return longer[0]
	}
	return name
}

func flagError(command *cobra.Command, err error) error {
	if name, unknown := strings.CutPrefix(err.Error(), "unknown flag: --"); unknown {
		if name == "test" {
			return usageError(command, "%v; for a dry run of states, add the argument test=True", err)
		}
		if nearest := spelling.Nearest(name, flagNames(command.Flags())); nearest != "" {
			return usageError(command, "%v; did you mean --%s?", err, nearest)
		}
	}
	return usageError(command, "%v", err)
}
