// Package demo starts a small fleet in a temporary folder, and shows it at work.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	startTimeout = 30 * time.Second
	user         = "demo"
)

// Run shows the tour. On a terminal it then takes the user's own commands, until they leave.
// With stay it takes none, and keeps the fleet and the console running until ctx ends.
func Run(ctx context.Context, stay bool) error {
	dir, err := os.MkdirTemp("", "brine-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	program, err := os.Executable()
	if err != nil {
		return err
	}
	bin := filepath.Join(dir, "bin")
	if err := sandbox.Link(program, bin); err != nil {
		return err
	}
	web, err := sandbox.NewConsole(dir, data.MapOf(user, sandbox.AllRights()))
	if err != nil {
		return err
	}
	web.Settings.Set("nodegroups", data.MapOf("frontend", "web* or G@role:cache"))
	fleet, err := sandbox.New(dir, bin, web.Settings)
	if err != nil {
		return err
	}
	defer fleet.Close()

	fmt.Printf("Starting a master and %d minions on loopback, in %s.\n", len(minions), dir)
	if err := start(ctx, fleet); err != nil {
		return err
	}
	if err := tour(ctx, fleet); err != nil {
		return err
	}
	if err := offerConsole(ctx, fleet, web); err != nil {
		return err
	}
	switch {
	case stay:
		fmt.Println("Ctrl-C stops the fleet and removes its folder.")
		<-ctx.Done()
	case term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())):
		return prompt(ctx, fleet)
	default:
		fmt.Println("This is not a terminal, so the demo ends here. To keep it running, add --stay.")
	}
	return nil
}

// offerConsole starts salt-api, and one more minion, whose key is left for the user to accept.
func offerConsole(ctx context.Context, fleet *sandbox.Fleet, web *sandbox.Console) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	newcomer, err := fleet.AddMinion("web3", nil)
	if err == nil {
		err = errors.Join(newcomer.Start(), web.Start(ctx, fleet))
	}
	if err != nil {
		return err
	}
	narrate("The same fleet is in the web console, where the key of web3 waits for you.")
	fmt.Printf("Address:  %s/console/\nName:     %s\nPassword: %s\n", web.URL, user, web.Password)
	return nil
}

var minions = []struct{ id, os, family, role string }{
	{"web1", "Debian", "Debian", "web"},
	{"web2", "Ubuntu", "Debian", "web"},
	{"db1", "Rocky", "RedHat", "db"},
	{"db2", "Debian", "Debian", "db"},
	{"cache1", "Alpine", "Alpine", "cache"},
}

func start(ctx context.Context, fleet *sandbox.Fleet) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := fleet.StartMaster(ctx); err != nil {
		return err
	}
	var ids []string
	for _, m := range minions {
		ids = append(ids, m.id)
		minion, err := fleet.AddMinion(m.id, nil)
		if err != nil {
			return err
		}
		grains := fmt.Sprintf("os: %s\nos_family: %s\nrole: %s\n", m.os, m.family, m.role)
		if err := os.WriteFile(filepath.Join(minion.Dir, "grains"), []byte(grains), 0o644); err != nil {
			return err
		}
		if err := minion.Start(); err != nil {
			return err
		}
	}
	// All commands read the master's folder, so salt-call must find a minion there too.
	for _, name := range []string{"minion", "grains"} {
		if err := os.Symlink(filepath.Join(fleet.Minion(ids[0]).Dir, name), filepath.Join(fleet.Master.Dir, name)); err != nil {
			return err
		}
	}
	allWaiting := func(listing string) bool { return strings.Count(listing, "\n") > len(ids) }
	if err := fleet.Await(ctx, allWaiting, "salt-key", "-l", "unaccepted"); err != nil {
		return err
	}
	narrate("Each minion has offered its key. Accept them.")
	if err := show(ctx, fleet, "salt-key -A -y", 0); err != nil {
		return err
	}
	return fleet.AwaitConnected(ctx, ids...)
}

func tour(ctx context.Context, fleet *sandbox.Fleet) error {
	for _, step := range []struct {
		about   string
		before  func()
		command string
		exit    int
	}{
		{about: "A target selects exactly. No other minion even sees the job.", command: "salt -C 'G@role:db and not G@os_family:RedHat' cmd.run 'uname -s'"},
		{about: "Change a grain...", command: "salt web2 grains.setval role db"},
		{about: "...and the very next command selects by it.", command: "salt -G role:db test.ping --out=txt"},
		{about: "Ask why a minion is in a nodegroup.", command: "salt -N frontend --explain cache1"},
		{about: "db1 has just been killed. It is accounted for at once, with no timeout.", before: fleet.Minion("db1").Kill, command: "salt -G role:db test.ping", exit: 1},
		{about: "Presence is a live session, never an inference.", command: "salt-run manage.status"},
		{about: "Make the master forget db1's facts...", command: "salt-run cache.clear_grains db1"},
		{about: "...and it says that it cannot tell, instead of guessing.", command: "salt -C 'not G@role:db' test.ping --out=txt"},
	} {
		narrate(step.about)
		if step.before != nil {
			step.before()
		}
		if err := show(ctx, fleet, step.command, step.exit); err != nil {
			return err
		}
	}
	return nil
}

func narrate(text string) { fmt.Println("\n# " + text) }

func shell(ctx context.Context, fleet *sandbox.Fleet, line string) *exec.Cmd {
	command := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	command.Env, command.Stdout, command.Stderr = fleet.Env(), os.Stdout, os.Stdout
	return command
}

// show runs a command as if it were typed, and fails unless it exits as expected.
func show(ctx context.Context, fleet *sandbox.Fleet, line string, exit int) error {
	fmt.Println("$ " + line)
	command := shell(ctx, fleet, line)
	began := time.Now()
	err := command.Run()
	if got := command.ProcessState.ExitCode(); got != exit {
		return errors.Join(fmt.Errorf("%s exited with %d, not %d", line, got, exit), err)
	}
	fmt.Printf("[exit %d, %d ms]\n", exit, time.Since(began).Milliseconds())
	return nil
}
