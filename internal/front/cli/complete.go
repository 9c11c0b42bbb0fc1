package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/engine/fn"
)

// completeWords offers a shell the words of one source for each of a command's first arguments, and files after those.
func completeWords(sources ...func() []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(sources) {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return slices.DeleteFunc(sources[len(args)](), func(word string) bool { return !strings.HasPrefix(word, typed) }), cobra.ShellCompDirectiveNoFileComp
	}
}

func namesIn(registry func() *fn.Registry) func() []string {
	return func() []string { return registry().Names() }
}

// withCompletionCommand has cobra's command refuse a shell that it does not know, rather than print help into a script.
func withCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if command, _, _ := root.Find([]string{"completion"}); command != root {
		command.Args, command.RunE = cobra.ArbitraryArgs, func(command *cobra.Command, _ []string) error {
			return usageError(command, "want bash, zsh, fish or powershell")
		}
	}
}
