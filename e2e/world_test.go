package e2e

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/consul/consultest"
	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// holdScript also ends when the script's folder is removed, so that it never outlives a failed test.
const holdScript = `cd "$(dirname "$0")"
echo $$ >> held
while [ -e hold ] && [ ! -e release ]; do sleep 0.05; done
echo released
`

// A world is what one script has set up.
type world struct {
	*testscript.TestScript
	fleet   *sandbox.Fleet // the one in use
	masters map[string]*sandbox.Fleet
	minions map[string]*sandbox.Daemon
	relays  map[string]*relay
	agent   *consultest.Agent

	salt     release // in TestStock
	patience time.Duration
}

type worldKey struct{}

func masterSettings() *data.Map {
	const long = 120 // seconds; beyond patience, so that nothing passes by waiting out a timer
	return data.MapOf("auto_accept", true, "log_level", "info", "timeout", long, "heartbeat_interval", long, "startup_grace", long)
}

func setUp(env *testscript.Env) error { return setUpWith(env, bin) }

func setUpWith(env *testscript.Env, bin string) error {
	fleet, err := sandbox.New(env.WorkDir, bin, masterSettings())
	if err != nil {
		return err
	}
	masters := map[string]*sandbox.Fleet{"master": fleet}
	env.Values[worldKey{}] = &world{fleet: fleet, masters: masters, minions: map[string]*sandbox.Daemon{}, relays: map[string]*relay{}, patience: patience}
	env.Defer(func() {
		var all sync.WaitGroup
		for _, fleet := range masters {
			all.Go(fleet.Close)
		}
		all.Wait()
		killDetached(env.WorkDir)
		if t, ok := env.T().(interface{ Failed() bool }); ok && t.Failed() {
			showLogs(env)
		}
	})
	hold := filepath.Join(env.WorkDir, "hold")
	stores, _ := filepath.Abs(filepath.Join("testdata", "stores")) // It fails only without a working directory.
	env.Setenv("STORES", stores)
	env.Setenv("HOLD", "sh "+hold)
	env.Setenv("PORT", strconv.Itoa(fleet.Port))
	env.Setenv("SALT_CONFIG_DIR", fleet.Master.Dir)
	env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
	return errors.Join(os.WriteFile(hold, []byte(holdScript), 0o644), os.Chmod(filepath.Dir(env.WorkDir), 0o755))
}

// eachFile calls visit with the content of each file below dir whose name has the suffix.
func eachFile(dir, suffix string, visit func(path string, content []byte)) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { // Tidying up does what it can.
		if strings.HasSuffix(path, suffix) {
			content, _ := os.ReadFile(path)
			visit(path, content)
		}
		return nil
	})
}

func showLogs(env *testscript.Env) {
	eachFile(env.WorkDir, "console.log", func(path string, log []byte) { env.T().Log(path + ":\n" + string(log)) })
}

// killDetached ends the daemons that a script started with -d and left running. The environment
// shows that a pid is still the script's own.
func killDetached(work string) {
	eachFile(work, ".pid", func(_ string, content []byte) {
		pid, err := strconv.Atoi(string(bytes.TrimSpace(content)))
		environment, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "environ"))
		if err == nil && bytes.Contains(environment, []byte("WORK="+work+"\x00")) {
			_ = syscall.Kill(-pid, syscall.SIGKILL) // Salt's workers, if it leads a group.
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
}

// startFleet starts the master in use if need be, and these minions, and waits until they are connected.
// One that has never connected has an accepted key and no facts.
func (w *world) startFleet(args []string) {
	if !w.fleet.Master.Running() {
		w.startMaster(w.fleet)
	}
	var ids []string
	for _, arg := range args {
		if list, absent := strings.CutPrefix(arg, "--never-connected="); absent {
			for id := range strings.SplitSeq(list, ",") {
				w.Check(w.Exec("salt-call", "-c", w.daemon(id).Dir, "--no-return-event", "test.ping"))
			}
			continue
		}
		id, grains, hasGrains := strings.Cut(arg, ":")
		if hasGrains {
			path := filepath.Join(w.daemon(id).Dir, "grains")
			w.write(append([]string{path}, strings.Split(strings.ReplaceAll(grains, "=", ": "), ",")...))
		}
		ids = append(ids, id)
	}
	if len(ids) > 0 {
		w.start(ids)
		w.connected(ids)
	}
}

// configureMinion writes a minion's configuration, without starting it.
func (w *world) configureMinion(args []string) {
	settings := data.MapOf("log_level", "info", "acceptance_wait_time", 0.2, "stop_grace", 0)
	settings.Update(fn.ParseWords(args[1:], nil).Keyword)
	minion, err := w.fleet.AddMinion(args[0], settings)
	w.Check(err)
	w.minions[args[0]] = minion
}

// configureMaster writes a master's configuration, without starting it, and sets PORT_NAME.
// A master that is configured again keeps its port, so two can be given each other's.
func (w *world) configureMaster(args []string) {
	name, settings := args[0], masterSettings()
	settings.Update(fn.ParseWords(args[1:], nil).Keyword)
	if w.masters[name] == nil {
		fleet, err := sandbox.NewIn(w.fleet.Dir, filepath.Join("masters", name), w.fleet.Bin, nil)
		w.Check(err)
		w.masters[name] = fleet
	}
	w.Check(w.masters[name].Configure(settings))
	w.Setenv("PORT_"+name, strconv.Itoa(w.masters[name].Port))
}

// use points Salt's commands at a master, and with them minion, fleet, connected and relay.
func (w *world) use(args []string) {
	if w.masters[args[0]] == nil {
		w.Fatalf("there is no master %s", args[0])
	}
	w.fleet = w.masters[args[0]]
	w.Setenv("SALT_CONFIG_DIR", w.fleet.Master.Dir)
}

// daemon returns a master, what runs beside one, or a minion, which it configures if the name is new.
func (w *world) daemon(name string) *sandbox.Daemon {
	if fleet := w.masters[name]; fleet != nil {
		return fleet.Master
	}
	if master, role, _ := strings.Cut(name, "."); w.masters[master] != nil {
		d, err := w.masters[master].Beside(role, master)
		w.Check(err)
		return d
	}
	if w.minions[name] == nil {
		w.configureMinion([]string{name})
	}
	return w.minions[name]
}

func (w *world) running(name string) *sandbox.Daemon {
	d := w.daemon(name)
	if !d.Running() {
		w.Fatalf("%s is not running", name)
	}
	return d
}

// start waits for a master to answer, but not for a minion to connect.
func (w *world) start(names []string) {
	for _, name := range names {
		if fleet := w.masters[name]; fleet != nil {
			w.startMaster(fleet)
		} else {
			w.Check(w.daemon(name).Start())
		}
	}
}

func (w *world) startMaster(fleet *sandbox.Fleet) {
	ctx, cancel := context.WithTimeout(context.Background(), w.patience)
	defer cancel()
	if w.Check(fleet.StartMaster(ctx)); fleet.Master.IsSalt() { // Its salt-key answers without it.
		w.until("Salt's master to listen", func() bool { return listens(fleet.Address()) })
	}
}

// shutdown sends SIGTERM, after which a daemon of Brine's must exit with 0.
func (w *world) shutdown(names []string) {
	for _, name := range names {
		d := w.running(name)
		if err := d.Stop(); !d.IsSalt() {
			w.Check(err)
		}
	}
}

func (w *world) crash(names []string) {
	for _, name := range names {
		w.running(name).Kill()
	}
}

// pause freezes a daemon: its connections stay open, and it answers nothing.
func (w *world) pause(names []string) {
	for _, name := range names {
		d := w.running(name)
		d.Signal(syscall.SIGSTOP)
		w.until(name+" to pause", func() bool { return stopped(d.PID()) })
	}
}

// stopped reports whether a stop signal has reached every thread of a process.
func stopped(pid int) bool {
	threads, _ := filepath.Glob(filepath.Join("/proc", strconv.Itoa(pid), "task", "*", "stat"))
	for _, thread := range threads {
		if stat, _ := os.ReadFile(thread); !bytes.Contains(stat, []byte(") T ")) {
			return false
		}
	}
	return true
}

func (w *world) resume(names []string) {
	for _, name := range names {
		w.running(name).Signal(syscall.SIGCONT)
	}
}

// connected waits until the master has a session with each of these ids.
func (w *world) connected(ids []string) { w.awaitListed("manage.alived", ids) }

// disconnected waits until the master has a session with none of these ids.
func (w *world) disconnected(ids []string) { w.awaitListed("manage.not_alived", ids) }

func (w *world) awaitListed(runner string, ids []string) {
	w.until(strings.Join(ids, ", ")+" in "+runner, func() bool {
		out, _ := w.command("salt-run", runner, "timeout=1", "tgt_type=list", "tgt="+strings.Join(ids, ",")+",").Output()
		return bytes.Count(out, []byte("\n")) == len(ids)
	})
}

// command is for polling: unlike Exec, it leaves the script's log and last output alone.
func (w *world) command(name string, args ...string) *exec.Cmd {
	return w.fleet.Command(context.Background(), name, args...)
}
