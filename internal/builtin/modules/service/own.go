package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
)

var pidFilePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/[\w./@-]+\.pid\b`) })

// runsMinion reports whether the service is that of the minion with this process id.
func (s Service) runsMinion(ctx context.Context, pid int) bool {
	if native, ok := s.backend.(nativeBackend); ok {
		return native.pid(ctx, s.Name) == pid
	}
	if name := strings.TrimSuffix(s.Name, ".service"); name == "salt-minion" || name == "brine-minion" {
		return true
	}
	id := strconv.Itoa(pid)
	if units, ok := s.backend.(*systemd); ok {
		groups, _ := os.ReadFile(filepath.Join(s.module.root, "proc", id, "cgroup"))
		if strings.Contains(string(groups), "/"+unitName(s.Name)+"\n") {
			return true
		}
		properties, _ := units.show(ctx, s.Name, "--property=MainPID") // If it cannot be asked, the action says so.
		return properties.Value("MainPID") == id
	}
	script, _ := os.ReadFile(filepath.Join(s.module.root, scriptDir, s.Name))
	pidFiles := append(pidFilePattern().FindAllString(string(script), -1), "/run/"+s.Name+".pid", "/var/run/"+s.Name+".pid")
	return slices.ContainsFunc(pidFiles, func(path string) bool {
		text, _ := os.ReadFile(filepath.Join(s.module.root, path))
		return strings.TrimSpace(string(text)) == id
	})
}

// actOnMinion carries out an action that would end the running minion, and reports false for any other.
func (s Service) actOnMinion(ctx context.Context, action Action, o Options) (done bool, err error) {
	daemon, ok := fn.DaemonOf(ctx)
	if _, isOpenRC := s.backend.(openRC); !ok || !s.Runnable() || action == Reload || (action == ForceReload && isOpenRC) {
		return false, nil
	}
	pid := daemon.PID(ctx)
	if pid == 0 || (action == Start && !daemon.Leaving(ctx)) || !s.runsMinion(ctx, pid) {
		return false, nil
	}
	if available, err := s.Available(ctx); err != nil || !available {
		return false, nil //nolint:nilerr // The manager says what is wrong.
	}
	if action == Start { // It follows a stop that was put off.
		action = Restart
	}
	if dir, _ := s.env.Opts().Value("config_dir").(string); action != Stop && dir != "" {
		if _, err := config.LoadMinion(dir, nil); err != nil {
			return true, fmt.Errorf("the minion was not restarted, since it could not start again: %w", err)
		}
	}
	d, err := s.departure(ctx, action, o)
	if err != nil {
		return true, err
	}
	deferred, err := daemon.Leave(ctx, d)
	if *s.putOff = deferred; deferred {
		s.env.Notify("the " + string(action) + " of " + s.Name + " was put off until the end of the job, since it runs this minion")
	}
	return true, err
}

// departure does all that comes before an action, and returns the command that is left.
func (s Service) departure(ctx context.Context, action Action, o Options) (d fn.Departure, err error) {
	d.Restart = action != Stop
	switch b := s.backend.(type) {
	case *systemd:
		if err := b.prepare(ctx, s.Name, o); err != nil {
			return d, err
		}
		program, err := hosttool.Find("systemctl")
		d.Command = []string{program, string(action), "--", unitName(s.Name)}
		if d.NoWait = slices.Insert(slices.Clone(d.Command), 2, "--no-block"); o.NoBlock {
			d.Command = d.NoWait
		}
		return d, err
	case nativeBackend:
		if d.Command, err = b.commandFor(s.Name, action); err != nil {
			return d, err
		}
	case sysV:
		program, args := b.command(s.Name, action)
		d.Command = append([]string{program}, args...)
	default:
		d.Command = []string{"rc-service", s.Name, string(action)}
	}
	if !filepath.IsAbs(d.Command[0]) {
		d.Command[0], err = hosttool.Find(d.Command[0])
	}
	return d, err
}
