//go:build !linux

package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// The master, and the commands that talk to it, are left out of the program for other systems.

func apiCommand() *cobra.Command     { return onlyOnLinux("api") }
func backupCommand() *cobra.Command  { return onlyOnLinux("backup") }
func checkCommand() *cobra.Command   { return onlyOnLinux("check") }
func cpCommand() *cobra.Command      { return onlyOnLinux("cp") }
func demoCommand() *cobra.Command    { return onlyOnLinux("demo") }
func execCommand() *cobra.Command    { return onlyOnLinux("exec") }
func keyCommand() *cobra.Command     { return onlyOnLinux("key") }
func masterCommand() *cobra.Command  { return onlyOnLinux("master") }
func matchCommand() *cobra.Command   { return onlyOnLinux("match") }
func restoreCommand() *cobra.Command { return onlyOnLinux("restore") }
func runCommand() *cobra.Command     { return onlyOnLinux("run") }
func syndicCommand() *cobra.Command  { return onlyOnLinux("syndic") }

func onlyOnLinux(name string) *cobra.Command {
	return &cobra.Command{Use: name, Hidden: true, DisableFlagParsing: true, RunE: func(command *cobra.Command, _ []string) error {
		return needsLinux(command.CommandPath())
	}}
}

func needsLinux(what string) error {
	return fmt.Errorf("%s runs only on Linux; on %s Brine is the minion and salt-call", what, hostos.Name)
}

func (*migrateFlags) master() error { return needsLinux("a master") }

func (*callFlags) watchEvents(*cobra.Command, fn.Args) error { return needsLinux(stateEvent) }

func unmapProgram() {}
