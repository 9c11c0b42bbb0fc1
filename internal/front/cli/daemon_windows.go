package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
	_ "time/tzdata" // Windows has no such files, and schedules name zones.

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/eventlog"

	"github.com/brine-fleet/brine/internal/builtin/modules/service"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
)

const noFollow = 0

// A supervisor holds the flags that say who looks after a daemon.
type supervisor struct{ action, name string }

func (s *supervisor) addSupervisorFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.action, "service", "", "an `action`: install the minion as a service and start it, or remove that")
	flags.StringVar(&s.name, "service-name", "brine-minion", "the `name` of that service")
}

// supervise calls run, in this console or as a service, or else installs or removes that service.
func (f *daemonFlags) supervise(command *cobra.Command, run func(ctx context.Context, ready func()) error) error {
	switch f.action {
	case "":
		return run(command.Context(), func() {})
	case "run": // As the service manager starts it.
		return svc.Run(f.name, windowsService{f.name, run})
	case "install":
		return f.install(command)
	case "remove":
		return service.Uninstall(command.Context(), f.name)
	}
	return usageError(command, "--service: got %q, want install or remove", f.action)
}

// install gives the service this command's own flags.
func (f *daemonFlags) install(command *cobra.Command) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	for _, path := range []string{program, filepath.Dir(program)} {
		if st, err := hostos.StatOf(path); err != nil || st.OpenToAll() || !hostos.IsOurs(int(st.UID)) {
			return fmt.Errorf("%s can be changed by other users, and would run as SYSTEM; put the program in a folder of Program Files", path)
		}
	}
	cfg, err := config.LoadMinion(f.config.dir, nil) // A mistake shows here, where someone is looking.
	if err != nil {
		return err
	}
	words := append([]string{program}, strings.Fields(command.CommandPath())[1:]...)
	words = append(words, "--service=run", "--config-dir="+cfg.ConfigDir)
	command.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "service" && flag.Name != "config-dir" {
			words = append(words, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	if err := service.Install(command.Context(), f.name, "Brine minion ("+f.name+")", "Runs the jobs of a Brine master.", words); err != nil {
		return fmt.Errorf("installing the service %s: %w", f.name, err)
	}
	say("The service %s is running, with the configuration in %s.", f.name, cfg.ConfigDir)
	return nil
}

// A windowsService tells the service manager how a daemon is doing, and stops it when that asks.
type windowsService struct {
	name string
	run  func(ctx context.Context, ready func()) error
}

// patience is how long the manager is told to wait for the next word.
const patience = 2 * time.Minute

func (w windowsService) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (own bool, code uint32) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	now := svc.Status{State: svc.StartPending, WaitHint: uint32(patience.Milliseconds())}
	ready, ended := make(chan struct{}), make(chan error)
	go func() { ended <- w.run(ctx, func() { ready <- struct{}{} }) }()
	for {
		status <- now
		select {
		case <-ready:
			now = svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
		case request := <-requests:
			if request.Cmd == svc.Stop || request.Cmd == svc.Shutdown {
				now = svc.Status{State: svc.StopPending, WaitHint: uint32(patience.Milliseconds())}
				stop()
			}
		case err := <-ended:
			if err == nil {
				return false, 0
			}
			w.record(err)
			code := report(err)
			if now.State == svc.Running && code != exitRejected { // The manager starts again only what ends without a word.
				os.Exit(code)
			}
			return true, uint32(code)
		}
	}
}

// record puts a failure in the system's Application log, since a service has no console and may have no log_file yet.
func (w windowsService) record(failure error) {
	if log, err := eventlog.Open(w.name); err == nil {
		_, _ = log.Error(1, describe(failure)), log.Close()
	}
}

// becomeUser cannot change user. It closes the folders and the log, which otherwise have the access list of what is above them.
func becomeUser(name string, cfg *config.Common, _ string) error {
	if name != "" && !isThisUser(name) {
		return fmt.Errorf("cannot run as %s: on Windows, give the service that account, and leave user unset", name)
	}
	var err error
	if _, missing := os.Stat(cfg.LogFile); missing == nil {
		err = hostos.MakePrivate(cfg.LogFile)
	}
	return errors.Join(err, statedir.Private(cfg.StateDir), statedir.Private(cfg.CacheDir))
}

func isThisUser(name string) bool {
	if hostos.IsRoot() && (name == "root" || strings.EqualFold(name, "SYSTEM")) {
		return true
	}
	sid, _, _, err := windows.LookupSID("", name)
	return err == nil && hostos.IsOurs(int(hostos.IDOf(sid)))
}

func dialSyslog(string, string) (io.Writer, error) {
	return nil, errors.New("syslog is not supported on Windows; give a path")
}

func programName(path string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
}

// showsColor has a console read escape sequences, which it does only if asked.
func showsColor(console *os.File) bool {
	var mode uint32
	handle := windows.Handle(console.Fd())
	return windows.GetConsoleMode(handle, &mode) == nil && windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
