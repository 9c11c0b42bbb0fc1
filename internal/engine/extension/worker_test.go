package extension

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const lively = `
-- modules/life.py --
import os, signal, subprocess, time
def pid():
    return os.getpid()
def wait(path):
    child = subprocess.Popen(['sleep', '600'])
    with open(path, 'w') as file:
        print(os.getpid(), child.pid, file=file)
    while os.path.exists(path):
        time.sleep(0.005)
    return 'old'
def crash():
    os.kill(os.getpid(), signal.SIGKILL)
def scribble():
    os.write(4, b'nonsense\n')
def fork():
    child = os.fork()
    return os.waitpid(child, 0) and 'parent' if child else 'child'
-- modules/other.py --
def f():
    return 1
`

// A waiter is a call of life.wait that has begun.
type waiter struct {
	path, pids string
	outcome    chan string
}

func (r *rig) startWaiter(ctx context.Context, t *testing.T) waiter {
	t.Helper()
	w := waiter{path: filepath.Join(t.TempDir(), "pids"), outcome: make(chan string, 1)}
	go func() {
		value, err := fn.Call(ctx, r, "life.wait", w.path)
		w.outcome <- fmt.Sprint(value, " ", err)
	}()
	w.pids = awaitLine(t, w.path)
	return w
}

func TestRunningCallsOutliveCrashesAndReloads(t *testing.T) {
	r := newRig(t, lively)
	w := r.startWaiter(t.Context(), t)
	r.ExpectError(t, "life.crash", "", "life.py): was killed by signal 9")
	r.ExpectError(t, "life.scribble", "", "it wrote to the bridge's pipe")
	r.Expect(t, "life.fork", "", "parent")

	write(t, filepath.Join(r.dir, "modules/life.py"), "def wait(path): return 'new'")
	r.host.Reload()
	r.Expect(t, "life.wait", "x", "new")
	if err := os.Remove(w.path); err != nil {
		t.Fatal(err)
	}
	expectText(t, <-w.outcome, "old <nil>")
	awaitEnd(t, w.pids)
}

func TestAHungExtensionStarvesNoOther(t *testing.T) {
	r := newRig(t, "extension_workers: 1"+lively)
	ctx, cancel := context.WithCancel(t.Context())
	w := r.startWaiter(ctx, t)
	r.Expect(t, "other.f", "", "1")
	cancel()
	expectText(t, <-w.outcome, "_modules/life", "context canceled")
	awaitEnd(t, w.pids)
}

func TestCallsDoNotQueueBehindHungOnes(t *testing.T) {
	r := newRig(t, "extension_workers: 1"+lively)
	r.startWaiter(t.Context(), t)
	r.startWaiter(t.Context(), t)
	r.value(t, "life.pid", "")

	life := r.host.current(modules)[0]
	life.running.Add(maxRunning - 2)
	r.ExpectError(t, "life.pid", "", "life.py): 100 calls of it are still running")
	life.running.Add(-1)
	r.value(t, "life.pid", "")
}

func TestTheMastersWorkersAreBoundedAndReused(t *testing.T) {
	r := newRig(t, "extension_workers: 2"+lively)
	r.OptsMap.Set("__role", "master")
	var calls sync.WaitGroup
	pids := make([]int, 50)
	for i := range pids {
		calls.Go(func() {
			pid, _ := fn.Call(t.Context(), r, "life.pid")
			pids[i], _ = pid.(int)
		})
	}
	calls.Wait()
	distinct := map[int]bool{}
	for _, pid := range pids {
		distinct[pid] = true
	}
	if len(distinct) > 2 || distinct[0] {
		t.Errorf("the calls ran in %v", distinct)
	}
}

func TestIdleWorkersExit(t *testing.T) {
	r := newRig(t, "extension_idle_timeout: 0.01"+lively)
	awaitEnd(t, data.Str(r.value(t, "life.pid", "")))
	r.Expect(t, "other.f", "", "1")
}

func TestCloseLeavesNoProcess(t *testing.T) {
	r := newRig(t, lively)
	w := r.startWaiter(t.Context(), t)
	idle := data.Str(r.value(t, "life.pid", ""))
	r.host.Close()
	expectText(t, <-w.outcome, "the daemon is stopping")
	awaitEnd(t, w.pids+" "+idle)
	r.ExpectError(t, "other.f", "", "the daemon is stopping")
}

func TestWorkersDieWithTheirParent(t *testing.T) {
	const variable = "BRINE_TEST_PID_FILE"
	r := newRig(t, lively)
	if path := os.Getenv(variable); path != "" {
		r.value(t, "life.wait", path)
		return
	}
	dir := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), variable+"="+dir+"/pids", "TMPDIR="+dir)
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	pids := awaitLine(t, dir+"/pids")
	_ = parent.Process.Kill()
	_ = parent.Wait()
	awaitEnd(t, pids)
}
