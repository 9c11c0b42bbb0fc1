//go:build linux

package cli

import (
	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/builtin"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

type runFlags struct {
	masterFlags
	arguments  argumentFlags
	timeout    secondsFlag
	doc, async bool
}

func runCommand() *cobra.Command {
	f := &runFlags{}
	command := &cobra.Command{Use: "run [flags] FUNCTION [ARGUMENT...]", Short: "Run a function on the master", RunE: f.run}
	command.ValidArgsFunction = completeWords(namesIn(builtin.Runners))
	flags := command.Flags()
	f.config.add(flags, "l")
	f.output.add(flags)
	f.login.add(flags)
	f.arguments.add(flags)
	flags.VarP(&f.timeout, "timeout", "t", "how long a connected minion has to answer")
	flags.BoolVar(&f.async, "async", false, "print the jid, and do not wait")
	flags.BoolVarP(&f.doc, "doc", "d", false, "print the documentation of a runner, or of all")
	return command
}

func (f *runFlags) run(command *cobra.Command, args []string) error {
	args, err := f.arguments.words(args)
	switch {
	case err != nil:
		return err
	case f.doc:
		return printDocs(command, &f.output, builtin.Runners(), args)
	case len(args) == 0:
		return usageError(command, "give a function")
	case args[0] == stateEvent:
		return watchEvents(command, &f.config, &f.output, &f.login, "master", f.arguments.parse(args[1:]))
	}
	call, err := wire.NewCall(args[0], f.arguments.parse(args[1:]))
	if err != nil {
		return err
	}
	return f.withMaster(command, func(c *console) error {
		for {
			reply, err := c.CallRunner(command.Context(), &wire.RunnerRequest{Call: call, TimeoutMs: f.timeout.milliseconds(), Async: f.async})
			if err != nil {
				return err
			} else if f.async {
				c.say("Executed command with job ID: " + reply.GetJid())
				return nil
			}
			notify("", reply.GetResult().GetNotices()...)
			if path := reply.GetSaveAs(); path != "" {
				c.options.Color, c.options.Format = false, "" // The file is for a program, in the runner's own format.
				if err := c.redirect(path, false, 0o600); err != nil {
					return err
				}
			}
			result := reply.GetResult().Decode()
			c.show(result)
			if call = reply.GetNext(); call == nil || c.err != nil {
				return exitWith(min(result.Retcode, exitFailure))
			}
			c.flush()
		}
	})
}
