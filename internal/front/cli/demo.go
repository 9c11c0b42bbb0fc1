//go:build linux

package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/front/demo"
)

func demoCommand() *cobra.Command {
	var stay bool
	command := &cobra.Command{Use: "demo", Short: "Start a small fleet in a temporary folder, and show it at work", RunE: func(command *cobra.Command, args []string) error {
		if len(args) > 0 {
			return usageError(command, "unexpected argument %q", args[0])
		}
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		return demo.Run(ctx, stay)
	}}
	command.Flags().BoolVar(&stay, "stay", false, "after the tour, keep the fleet and its web console running until interrupted")
	return command
}
