package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/engine/fn"
)

// completeFunction offers a shell the names of built-in functions for the argument at position, and files after it.
func completeFunction(position int, registry func() *fn.Registry) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		switch {
		case len(args) < position:
			return nil, cobra.ShellCompDirectiveNoFileComp
		case len(args) > position:
			return nil, cobra.ShellCompDirectiveDefault
		}
		return slices.DeleteFunc(registry().Names(), func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
	}
}
