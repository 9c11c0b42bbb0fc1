package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// A reader follows one page of the manual.
type reader struct {
	*page
	tried map[example]bool
}

// scriptFor returns the script that sets the scene for a page's examples, and runs them.
func scriptFor(p *page) string {
	return filepath.Join("testdata", "manual", strings.TrimSuffix(strings.TrimPrefix(p.path, "docs/"), ".md")+".txtar")
}

// TestManual runs every console session of the manual, and the other examples that its page's script names.
func TestManual(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	for _, p := range allPages(t) {
		r := &reader{p, map[example]bool{}}
		if _, err := os.Stat(scriptFor(p)); err != nil {
			r.wantAllTried(t)
			continue
		}
		commands := commands()
		commands["example"], commands["save"] = r.example, r.save
		testscript.Run(t, testscript.Params{
			Files: []string{scriptFor(p)}, Cmds: commands, Condition: condition,
			Setup: func(env *testscript.Env) error {
				env.Defer(func() { r.wantAllTried(env.T().(testing.TB)) })
				return setUpWith(env, plainBin)
			},
		})
	}
}

func (r *reader) wantAllTried(t testing.TB) {
	for _, e := range r.examples {
		if e.language == "console" && !r.tried[e] && !t.Failed() && !t.Skipped() {
			t.Errorf("%s:%d: %s does not run this session", r.path, e.line, scriptFor(r.page))
		}
	}
}

// find returns the example that holds the text, and what adapts it to the test's fleet: each change is OLD=>NEW.
func (r *reader) find(ts *testscript.TestScript, text string, changes []string) (e example, adapt func(string) string) {
	e, err := r.page.example(text)
	ts.Check(err)
	r.tried[e] = true
	var pairs []string
	for _, change := range changes {
		from, to, ok := strings.Cut(change, "=>")
		if !ok || !strings.Contains(e.text, from) {
			ts.Fatalf("%s:%d: cannot make the change %s", r.path, e.line, change)
		}
		pairs = append(pairs, from, to)
	}
	return e, strings.NewReplacer(pairs...).Replace
}

// save TEXT FILE [OLD=>NEW...] writes an example to a file.
func (r *reader) save(ts *testscript.TestScript, _ bool, args []string) {
	e, adapt := r.find(ts, args[0], args[2:])
	(&world{TestScript: ts}).write([]string{args[1], adapt(e.text)})
}

// example TEXT [OLD=>NEW...] runs one. Each command of an sh example must succeed, and each of a session must print what follows it.
func (r *reader) example(ts *testscript.TestScript, _ bool, args []string) {
	e, adapt := r.find(ts, args[0], args[1:])
	if e.language != "console" {
		ts.Check(ts.Exec("sh", "-exc", adapt(e.text)))
		return
	}
	for _, step := range strings.Split("\n"+strings.TrimSuffix(adapt(e.text), "\n"), "\n$ ")[1:] {
		typed, shown, _ := strings.Cut(step+"\n", "\n")
		_ = ts.Exec("sh", "-c", "exec 2>&1; "+typed) // A failure shows in what it prints.
		if got := ts.ReadFile("stdout"); !asShown(shown).MatchString(got) {
			ts.Fatalf("%s:%d: %s printed\n%s\nand the page has\n%s", r.path, e.line, typed, got, shown)
		}
	}
}

// varying matches what differs from run to run: jids, fingerprints, moments and lengths of time.
var varying = regexp.MustCompile(`\d{20}|(?:[0-9a-f]{2}:){31}[0-9a-f]{2}|\d\d:\d\d:\d\d\.\d{6}|\d{4}-\d\d-\d\dT[\d:.]+| +[\d.]+ +m?s\b`)

// asShown matches output that differs from a session's only in what varies. A line of three dots stands for any lines.
func asShown(shown string) *regexp.Regexp {
	var pattern strings.Builder
	for line := range strings.Lines(shown) {
		if line == "...\n" {
			pattern.WriteString(`(?:.*\n)*`)
			continue
		}
		fixed := varying.Split(strings.TrimSuffix(line, "\n"), -1)
		for i := range fixed {
			fixed[i] = regexp.QuoteMeta(fixed[i])
		}
		pattern.WriteString(strings.Join(fixed, "(?:"+varying.String()+")") + ` *(?:\n|\z)`)
	}
	return regexp.MustCompile(`\A` + pattern.String() + `\z`)
}

func TestASessionMayDifferOnlyInWhatVaries(t *testing.T) {
	shown := asShown("job 20270101060604363121 took 1.5 ms\n...\nweb1: True\n")
	for got, want := range map[string]bool{
		"job 20280202070705474232 took 12 ms\nweb1: True\n":             true,
		"job 20280202070705474232 took 12 ms\nany\nlines\nweb1: True\n": true,
		"job 20280202070705474232 took 12 ms\nweb1: False\n":            false,
		"job 20280202070705474232 took 12 ms\nweb1: True\nweb2: True\n": false,
		"job unknown took 12 ms\nweb1: True\n":                          false,
		"ERROR\njob 20280202070705474232 took 12 ms\nweb1: True\n":      false,
	} {
		if shown.MatchString(got) != want {
			t.Errorf("%q: want %v", got, want)
		}
	}
}
