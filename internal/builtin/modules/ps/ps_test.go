package ps

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

// child starts a process that waits, with a word on its command line that no other has.
func child(t *testing.T) (command *exec.Cmd, pid, mark string) {
	t.Helper()
	mark = "mark" + rand.Text()
	command = exec.CommandContext(t.Context(), "sh", "-c", "echo; read x", mark)
	command.Dir = "/"
	_, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	if err := command.Start(); err != nil || inputErr != nil || outputErr != nil {
		t.Fatal(err, inputErr, outputErr)
	}
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return command, strconv.Itoa(command.Process.Pid), mark
}

func wantEnded(t *testing.T, command *exec.Cmd, want string) {
	t.Helper()
	if t.Failed() {
		t.FailNow() // It may never end.
	}
	if err := command.Wait(); err == nil || err.Error() != want {
		t.Errorf("it ended with %v, want %s", err, want)
	}
}

func TestAProcessIsFoundDescribedAndKilled(t *testing.T) {
	env := fntest.New(Register)
	command, pid, mark := child(t)
	env.Expect(t, "ps.proc_info", pid+", [name, cmdline, ppid, cwd, num_threads, uids]", fmt.Sprintf(
		"{name: sh, cmdline: [sh, -c, 'echo; read x', %s], ppid: %d, cwd: /, num_threads: 1, uids: [%d, %[3]d, %[3]d]}", mark, os.Getpid(), os.Getuid()))
	env.ExpectError(t, "ps.proc_info", pid+", [environ]", `attrs: got "environ"`)
	env.Expect(t, "ps.pgrep", mark, "null")
	env.Expect(t, "ps.pgrep", mark+", null, true", "["+pid+"]")
	env.Expect(t, "ps.pgrep", mark+", no-such-user, true", "null")
	env.Expect(t, "ps.pgrep", "'^sh .* "+mark+"$', null, true, true", "["+pid+"]")
	env.Expect(t, "ps.kill_pid", pid+", 9", "true")
	wantEnded(t, command, "signal: killed")
	env.Expect(t, "ps.kill_pid", "2147483647", "false")
	env.ExpectError(t, "ps.proc_info", "2147483647", "no process")

	command, pid, mark = child(t)
	env.Expect(t, "ps.pkill", mark+", '**': {full: true}", "{killed: ["+pid+"]}")
	wantEnded(t, command, "signal: terminated")
	env.Expect(t, "ps.pkill", mark+", '**': {full: true}", "null")
}

// The signals here are ones that would do nothing if they were sent.
func TestNeitherTheMinionNorEveryProcessIsSignalled(t *testing.T) {
	env := fntest.New(Register)
	env.ExpectError(t, "ps.kill_pid", strconv.Itoa(os.Getpid())+", WINCH", "saltutil.kill_job")
	for _, pid := range []string{"0", "-1", "4294967295"} {
		env.ExpectError(t, "ps.kill_pid", pid+", 0", "want the id of one process")
	}
	env.ExpectError(t, "ps.pkill", "'', null, 0", "every process")
	env.ExpectError(t, "ps.kill_pid", "2147483647, SOON", "signal: got")
}
