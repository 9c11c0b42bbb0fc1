package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/builtin"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/minion"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// stateEvent is the function that a command runs itself, to print events as they come.
const stateEvent = "state.event"

type callFlags struct {
	config    configFlags
	output    outputFlags
	arguments argumentFlags
	timeout   secondsFlag

	fileRoots, pillarRoots, moduleDirs []string

	id, master                                string
	local, grains, doc, passthrough, noRecord bool
}

func callCommand() *cobra.Command {
	f := &callFlags{timeout: secondsFlag(link.HandshakeTimeout)}
	command := &cobra.Command{Use: "call [flags] FUNCTION [ARGUMENT...]", Short: "Run a function on this machine", RunE: f.run}
	command.ValidArgsFunction = completeWords(namesIn(builtin.Modules))
	flags := command.Flags()
	f.config.add(flags, "l")
	f.output.add(flags)
	f.arguments.add(flags)
	flags.BoolVar(&f.local, "local", false, "use no master")
	flags.StringArrayVar(&f.fileRoots, "file-root", nil, "with --local, serve salt:// from this `folder`")
	flags.StringArrayVar(&f.pillarRoots, "pillar-root", nil, "with --local, compile pillar from this `folder`")
	flags.StringSliceVarP(&f.moduleDirs, "module-dirs", "m", nil, "more `folders` of execution modules")
	flags.StringVar(&f.id, "id", "", "use this minion `id`")
	flags.StringVar(&f.master, "master", "", "use the master at this `address`")
	flags.VarP(&f.timeout, "timeout", "t", "how long to wait for a master to answer")
	flags.BoolVarP(&f.grains, "grains", "g", false, "print the grains")
	flags.BoolVarP(&f.doc, "doc", "d", false, "print the documentation of a module or function, or of all")
	flags.BoolVar(&f.passthrough, "retcode-passthrough", false, "exit with the function's own retcode")
	flags.BoolVar(&f.noRecord, "no-return-event", false, "do not record the call on the master")
	flags.Bool("refresh-grains-cache", false, "ignored: grains are always collected afresh")
	flags.Bool("skip-grains", false, "ignored: grains are always collected")
	return command
}

func (f *callFlags) overrides() *data.Map {
	overrides := data.MapOf("__cli", "salt-call", "local", f.local)
	if f.id != "" {
		overrides.Set("id", f.id)
	}
	if f.master != "" {
		overrides.Set("master", f.master)
	}
	if f.local {
		overrides.Set("file_client", "local")
	}
	for key, dirs := range map[string][]string{"file_roots": f.fileRoots, "pillar_roots": f.pillarRoots} {
		if len(dirs) > 0 {
			overrides.Set(key, data.MapOf("base", absolutes(dirs)))
		}
	}
	if len(f.moduleDirs) > 0 {
		overrides.Set("module_dirs", absolutes(f.moduleDirs))
	}
	return overrides
}

func absolutes(paths []string) *data.List {
	list := &data.List{}
	for _, path := range paths {
		absolute, _ := filepath.Abs(path) // Without a working folder, the path stays as it is.
		list.Items = append(list.Items, cmp.Or(absolute, path))
	}
	return list
}

func (f *callFlags) run(command *cobra.Command, args []string) error {
	defer spaceCollections(16)()
	args, err := f.arguments.words(args)
	switch {
	case err != nil:
		return err
	case f.doc:
		return printDocs(command, &f.output, builtin.Modules(), args)
	case f.grains:
		f.local, args = true, []string{"grains.items"}
	case len(args) == 0:
		return usageError(command, "give a function")
	case args[0] == stateEvent:
		return f.watchEvents(command, f.arguments.parse(args[1:]))
	}
	cfg, err := config.LoadMinion(f.config.dir, f.overrides())
	if err != nil {
		return err
	}
	f.config.warn(&cfg.Common)
	s, err := f.output.open(command, &cfg.Common)
	if err != nil {
		return err
	}
	if err := becomeUser(cfg.User, &cfg.Common, "minion"); err != nil {
		return s.finish(err)
	}

	// Commands run in their own process groups, which a signal to this one would not reach.
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	result, notices, err := minion.Call(ctx, builtin.Minion(cfg), minion.CallRequest{
		Function: args[0], Args: f.arguments.parse(args[1:]),
		Record: !f.noRecord, SignInTimeout: time.Duration(f.timeout),
	}, f.config.consoleLog(&cfg.Common))
	notify("", notices...)
	if err != nil {
		return s.finish(callError(args[0], err))
	}
	s.showUnder("local", result)
	if !f.passthrough && result.Retcode != 0 {
		result.Retcode = exitFailure
	}
	return s.finish(exitWith(result.Retcode))
}

func callError(function string, err error) error {
	if _, unknown := errors.AsType[*fn.UnknownFunctionError](err); unknown {
		return &exitError{code: exitUnknownFunction, cause: err}
	}
	if wire.HintOf(err) != "" {
		return err
	}
	return fmt.Errorf("%s: %w", function, err)
}
