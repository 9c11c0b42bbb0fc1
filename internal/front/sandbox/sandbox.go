// Package sandbox runs a fleet of real processes in one folder, on loopback.
// The demo, the end-to-end tests and the benchmarks all use it.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

const (
	loopback     = "127.0.0.1"
	pollInterval = 10 * time.Millisecond
)

// Link gives a brine program each of Salt's command names, in the folder bin.
func Link(program, bin string) error {
	err := os.MkdirAll(bin, 0o755)
	for _, name := range []string{"brine", "salt", "salt-api", "salt-call", "salt-cp", "salt-key", "salt-master", "salt-minion", "salt-run", "salt-syndic"} {
		err = errors.Join(err, os.Symlink(program, filepath.Join(bin, name)))
	}
	return err
}

// A Fleet is one master and its minions.
type Fleet struct {
	Dir    string
	Bin    string // holds salt, salt-master and the rest: Brine's, or Salt's own
	Port   int
	Master *Daemon

	PublishPort int // kept free for a master that serves stock minions

	folder       string      // the master's, below Dir
	reservations []io.Closer // of the ports

	mu      sync.Mutex
	minions map[string]*Daemon
	beside  map[string]*Daemon // by role
}

// New configures a master in dir, without starting it. settings may be nil.
func New(dir, bin string, settings *data.Map) (*Fleet, error) {
	return NewIn(dir, "master", bin, settings)
}

// NewIn is New for a master in that folder of dir, so that several fleets can share dir.
func NewIn(dir, folder, bin string, settings *data.Map) (*Fleet, error) {
	f := &Fleet{Dir: dir, Bin: bin, folder: folder, minions: map[string]*Daemon{}, beside: map[string]*Daemon{}}
	for _, field := range []*int{&f.Port, &f.PublishPort} {
		port, reservation, err := reservePort()
		if err != nil {
			return nil, err
		}
		*field, f.reservations = port, append(f.reservations, reservation)
	}
	f.Master = f.daemon("master", folder)
	return f, f.Configure(settings)
}

// Configure replaces the master's settings, from its next start. It keeps its port.
func (f *Fleet) Configure(settings *data.Map) error {
	return f.Master.configure("master", data.MapOf("interface", loopback, "ret_port", f.Port), settings)
}

// Beside returns the "syndic" or the "minion" that shares the master's folder, without starting it.
// Unless the folder has a minion file already, it gets one that gives them this id.
func (f *Fleet) Beside(role, id string) (*Daemon, error) {
	d := f.sharing(role)
	if _, err := os.Stat(filepath.Join(d.Dir, "minion")); err == nil {
		return d, nil
	}
	return d, d.configure("minion", f.minionDefaults(id), nil)
}

// sharing returns the daemon of a role that has the master's folder.
func (f *Fleet) sharing(role string) *Daemon {
	f.mu.Lock()
	defer f.mu.Unlock()
	d := f.beside[role]
	if d == nil {
		d = f.daemon(role, f.folder)
		d.logName = role + "." + d.logName
		f.beside[role] = d
	}
	return d
}

func (f *Fleet) minionDefaults(id string) *data.Map {
	return data.MapOf("id", id, "master", loopback, "master_port", f.Port, "enable_dns_grains", false, "enable_fqdns_grains", false)
}

// FreePort returns a loopback port that nothing is using.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// Address returns where the master listens.
func (f *Fleet) Address() string { return net.JoinHostPort(loopback, strconv.Itoa(f.Port)) }

// AddMinion configures a minion in the folder minions/NAME, without starting it. Its id is its
// name, unless settings give another. settings may be nil.
func (f *Fleet) AddMinion(name string, settings *data.Map) (*Daemon, error) {
	minion := f.daemon("minion", filepath.Join("minions", name))
	err := minion.configure("minion", f.minionDefaults(name), settings)
	if err == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		if earlier := f.minions[name]; earlier != nil {
			minion.sockets = earlier.sockets
		}
		f.minions[name] = minion
	}
	return minion, err
}

// Minion returns a minion that was added, or nil.
func (f *Fleet) Minion(name string) *Daemon {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.minions[name]
}

func (f *Fleet) daemon(role, folder string) *Daemon {
	return &Daemon{Dir: filepath.Join(f.Dir, folder), program: filepath.Join(f.Bin, "salt-"+role), logName: "console.log"}
}

func (d *Daemon) configure(file string, defaults, settings *data.Map) error {
	defaults.Set("root_dir", d.Dir)
	defaults.Update(settings)
	return d.write(file, defaults)
}

func (d *Daemon) write(file string, settings *data.Map) error {
	text, err := yaml.Dump(settings, yaml.DumpOptions{})
	if err != nil {
		return err
	}
	path := filepath.Join(d.Dir, file)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
}

// Env returns the environment in which salt, salt-key and salt-run talk to this fleet's master.
func (f *Fleet) Env() []string {
	return append(os.Environ(), "SALT_CONFIG_DIR="+f.Master.Dir, "PATH="+f.Bin+string(os.PathListSeparator)+os.Getenv("PATH"))
}

// Command returns one of Salt's commands, ready to run against this fleet.
func (f *Fleet) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, filepath.Join(f.Bin, name), args...)
	command.Env = f.Env()
	return command
}

// StartMaster starts the master, and returns when it answers.
func (f *Fleet) StartMaster(ctx context.Context) error {
	if err := f.Master.Start(); err != nil {
		return err
	}
	return f.Await(ctx, func(string) bool { return true }, "salt-key", "-L")
}

// AwaitConnected returns when the master has a session with each of these ids.
func (f *Fleet) AwaitConnected(ctx context.Context, ids ...string) error {
	return f.Await(ctx, func(present string) bool { return strings.Count(present, "\n") == len(ids) },
		"salt-run", "manage.alived", "tgt_type=list", "tgt="+strings.Join(ids, ",")+",")
}

// Await runs a command again and again, until it succeeds and done is content with its output.
func (f *Fleet) Await(ctx context.Context, done func(stdout string) bool, name string, args ...string) error {
	for {
		out, err := f.Command(ctx, name, args...).Output()
		if err == nil && done(string(out)) {
			return nil
		}
		if !f.Master.Running() {
			return fmt.Errorf("the master has stopped: %s", f.Master.Log())
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return fmt.Errorf("waiting on %s %s, which last printed %q: %w", name, args[0], out, ctx.Err())
		}
	}
}

// Close stops every daemon, and waits for them.
func (f *Fleet) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	var all sync.WaitGroup
	for _, daemons := range []map[string]*Daemon{f.minions, f.beside} {
		for _, d := range daemons {
			all.Go(d.discard)
		}
	}
	all.Wait()
	f.Master.discard()
	for _, reservation := range f.reservations {
		_ = reservation.Close()
	}
}

// discard ends a daemon for good. How it ends no longer matters.
func (d *Daemon) discard() {
	if d.salt { // It takes seconds to stop by itself.
		d.Kill()
	}
	_ = d.Stop()
	_ = os.RemoveAll(d.sockets)
}
