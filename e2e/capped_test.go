package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// memoryCap is for the data of each process. One that needs more crashes.
const memoryCap = 2 << 30

// A cappedFleet is a restFleet whose daemons and commands have memoryCap, and whose commands have a minute.
// It runs without the race detector, which multiplies both.
type cappedFleet struct {
	restFleet
	local string // a folder of the test's own, for a masterless salt-call: its configuration, states and pillar
}

func newCappedFleet(t *testing.T) *cappedFleet {
	reactions := filepath.Join(t.TempDir(), "many.sls")
	f := newRESTFleetOf(t, plainBin, data.MapOf("max_request_body_size", 64<<20), map[string]string{
		"master.d/more.conf": "log_level: info\npeer: {.*: [.*]}\nreactor: [{many: [" + reactions + "]}]\nfile_roots: {base: [" + filepath.Dir(reactions) + "]}\n",
	})
	for _, d := range []*sandbox.Daemon{f.Master, f.api.Daemon, f.Minion("web1"), f.Minion("web2")} {
		must(t, unix.Prlimit(d.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))
	}
	must(t, os.Symlink(filepath.Dir(reactions), filepath.Join(f.Master.Dir, "salt")))
	return &cappedFleet{restFleet: *f}
}

// in returns the fleet for a subtest.
func (f cappedFleet) in(t *testing.T) *cappedFleet {
	f.t, f.local = t, t.TempDir()
	f.put("minion", strings.ReplaceAll("id: local\nroot_dir: DIR\nfile_client: local\nenable_fqdns_grains: false\n"+
		"file_roots: {base: ['DIR']}\npillar_roots: {base: ['DIR/pillar']}\nmodule_dirs: ['DIR/modules']\n", "DIR", f.local))
	return &f
}

// put writes a file in the local folder, and returns its path.
func (f *cappedFleet) put(name, text string) string {
	path := filepath.Join(f.local, name)
	must(f.t, writeFile(path, text))
	return path
}

// hollow is put for a file of zeros that takes no disk.
func (f *cappedFleet) hollow(name string, size int) string {
	path := f.put(name, "")
	must(f.t, os.Truncate(path, int64(size)))
	return path
}

// attempt runs a command, which may fail but not crash. call stands for the masterless salt-call.
func (f *cappedFleet) attempt(stdin string, words ...string) (output string, failed bool) {
	f.t.Helper()
	if words[0] == "call" {
		words = append([]string{"salt-call", "-c", f.local}, words[1:]...)
	}
	ctx, script := f.patient(), fmt.Sprintf(`ulimit -d %d && exec "$@"`, memoryCap>>10)
	command := exec.CommandContext(ctx, "sh", append([]string{"-c", script, "sh"}, words...)...)
	command.Env, command.Stdin = f.Env(), strings.NewReader(stdin)
	out, err := command.CombinedOutput()
	if output = string(out); ctx.Err() != nil || strings.Contains(output, "\ngoroutine ") {
		f.t.Fatalf("%.200q crashed, or took too long: %v\n%.1000s", words, err, output)
	}
	return output, err != nil
}

// refuses checks that a command fails, with a short message that has the figure.
func (f *cappedFleet) refuses(figure any, stdin string, words ...string) {
	f.t.Helper()
	output, failed := f.attempt(stdin, words...)
	if f.t.Logf("%.600s", output); !failed || !strings.Contains(output, fmt.Sprint(figure)) || len(output) > 32<<10 {
		f.t.Errorf("%.200q: failed is %v, with %d bytes; want a refusal that names %v", words, failed, len(output), figure)
	}
}

func (f *cappedFleet) takes(words ...string) {
	f.t.Helper()
	if output, failed := f.attempt("", words...); failed {
		f.t.Errorf("%.200q is within the limit, and failed: %.1000s", words, output)
	}
}

// S20: connections that say nothing cannot take the master's open files, or keep a minion out.
func TestAFloodOfConnectionsStaysWithinItsLimits(t *testing.T) {
	t.Parallel()
	const openFiles = 512
	dependOnSources(t)
	fleet, err := sandbox.New(t.TempDir(), bin, masterSettings())
	must(t, err)
	t.Cleanup(fleet.Close)
	f := &restFleet{Fleet: fleet, t: t}
	f.Master.Prefix = []string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, openFiles), "sh"}
	must(t, errors.Join(f.StartMaster(f.patient()), f.addMinion("early").Start(), f.AwaitConnected(f.patient(), "early")))
	for range 2 * openFiles {
		conn, err := new(net.Dialer).DialContext(f.patient(), "tcp", f.Address())
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
	}
	must(t, errors.Join(f.addMinion("late").Start(), f.AwaitConnected(f.patient(), "early", "late")))
	out, err := f.Command(f.patient(), "salt", "*", "test.ping", "--static", "--out=txt").Output()
	if log := f.Master.Log(); string(out) != "early: True\nlate: True\n" || !strings.Contains(log, "too many connections have no accepted key") ||
		strings.Contains(log, "too many open files") || strings.Contains(log, "minion disconnected") {
		t.Errorf("got %q, %v, and the log:\n%s", out, err, log)
	}
}
