package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	testscript.Run(t, testscript.Params{
		Dir:       filepath.Join("testdata", "scripts"),
		Setup:     setUp,
		Cmds:      commands(),
		Condition: condition,
	})
}

func condition(name string) (bool, error) {
	switch name {
	case "root":
		return os.Geteuid() == 0, nil
	case "namespaces":
		return exec.Command("unshare", "-rm", "mount", "--bind", "/etc/hosts", "/etc/hosts").Run() == nil, nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}

// commands lists what scripts can do beyond testscript's own commands. A DAEMON is a master's
// or a minion's name, or MASTER.syndic or MASTER.minion for one that shares a master's folder and has its name as id.
func commands() map[string]func(*testscript.TestScript, bool, []string) {
	all := map[string]func(*testscript.TestScript, bool, []string){}
	for usage, run := range map[string]func(*world, []string){
		"fleet [ID[:GRAIN=VALUE,...]...] [--never-connected=ID,...]": (*world).startFleet,

		"minion NAME [SETTING=VALUE...]": (*world).configureMinion,
		"master NAME [SETTING=VALUE...]": (*world).configureMaster,
		"use MASTER":                     (*world).use,
		"start DAEMON...":                (*world).start,
		"shutdown DAEMON...":             (*world).shutdown,
		"crash DAEMON...":                (*world).crash,
		"pause DAEMON...":                (*world).pause,
		"resume DAEMON...":               (*world).resume,
		"connected ID...":                (*world).connected,
		"disconnected ID...":             (*world).disconnected,
		"relay NAME [ACTION]":            (*world).relay,
		"consul ACTION [COUNT]":          (*world).consul,

		"stock NAME [SETTING=VALUE...]": (*world).configureStock,
		"serves MASTER":                 (*world).serves,
		"runs salt|brine DAEMON...":     (*world).runs,
		"saltkey PRIVATE [PUBLIC...]":   (*world).saltKey,
		"saltcache FILE DAYS JSON":      (*world).saltCache,
		"guide DAEMON HEADING":          (*world).guide,

		"exits CODE PROGRAM [ARG...]":   (*world).exits,
		"await REGEXP PROGRAM [ARG...]": (*world).await,
		"prints [LINE...]":              (*world).prints,
		"selects IDS TARGET...":         (*world).selects,
		"capture VARIABLE REGEXP":       (*world).capture,
		"ended PIDFILE":                 (*world).ended,
		"write FILE [LINE...]":          (*world).write,
	} {
		words := strings.Fields(usage)
		name := words[0]
		required := slices.DeleteFunc(words[1:], func(word string) bool { return word[0] == '[' })
		all[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated || len(args) < len(required) {
				ts.Fatalf("usage: %s", usage)
			}
			w := ts.Value(worldKey{}).(*world)
			w.TestScript = ts
			run(w, args)
		}
	}
	return all
}

// exits runs a program, which must exit with exactly that code.
func (w *world) exits(args []string) {
	code, err := 0, w.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if w.Check(err); strconv.Itoa(code) != args[0] {
		w.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// await runs a program again and again, until its standard output matches.
func (w *world) await(args []string) {
	pattern := w.compile(args[0])
	w.until("output that matches "+args[0], func() bool {
		_ = w.Exec(args[1], args[2:]...) // Only the output counts.
		return pattern.MatchString(w.ReadFile("stdout"))
	})
}

func (w *world) until(what string, done func() bool) {
	if !poll(w.patience, done) {
		w.Fatalf("gave up waiting for %s", what)
	}
}

func (w *world) compile(pattern string) *regexp.Regexp {
	compiled, err := regexp.Compile("(?m)" + pattern)
	w.Check(err)
	return compiled
}

// prints checks that the last command printed exactly these lines.
func (w *world) prints(lines []string) {
	if diff := cmp.Diff(joinLines(lines), w.ReadFile("stdout")); diff != "" {
		w.Fatalf("standard output (-want +got):\n%s", diff)
	}
}

func joinLines(lines []string) string { return strings.Join(append(slices.Clip(lines), ""), "\n") }

// selects checks that a job, and then a preview, go to exactly the ids given: sorted and
// separated by commas, or "none".
func (w *world) selects(args []string) {
	code, returns, preview := "2", []string{"No minions matched the target. No command was sent, no jid was assigned."}, []string(nil)
	if args[0] != "none" {
		code, returns = "0", nil
		for id := range strings.SplitSeq(args[0], ",") {
			returns, preview = append(returns, id+": True"), append(preview, "- "+id)
		}
	}
	w.exits(slices.Concat([]string{code, "salt", "--static", "--out=txt"}, args[1:], []string{"test.ping"}))
	w.prints(returns)
	w.exits(slices.Concat([]string{code, "salt", "--preview-target"}, args[1:]))
	w.prints(preview)
}

// capture sets a variable to the pattern's last group, or to all that it matches, in the last output.
func (w *world) capture(args []string) {
	groups := w.compile(args[1]).FindStringSubmatch(w.ReadFile("stdout"))
	if groups == nil {
		w.Fatalf("no match for %s in standard output", args[1])
	}
	w.Setenv(args[0], groups[len(groups)-1])
}

// ended waits until none of the processes that a file lists is left.
func (w *world) ended(args []string) {
	pids := strings.Fields(w.ReadFile(args[0]))
	if len(pids) == 0 {
		w.Fatalf("%s lists no process", args[0])
	}
	w.until("the processes in "+args[0]+" to end", func() bool { return !slices.ContainsFunc(pids, alive) })
}

// alive does not count a zombie: in a container there may be no init to collect it.
func alive(pid string) bool {
	stat, err := os.ReadFile(filepath.Join("/proc", pid, "stat"))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

// write replaces a file's content, in place.
func (w *world) write(args []string) {
	w.Check(writeFile(w.MkAbs(args[0]), joinLines(args[1:])))
}
