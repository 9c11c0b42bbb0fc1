package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// A recordedCase is what Salt did on a few calls. testdata/local/README.md has the method.
type recordedCase struct {
	Name   string
	Config json.RawMessage
	Files  map[string]entry
	Steps  []recordedStep
}

type recordedStep struct {
	Args, Fields, Mentions []string
	Compare                string
	Expect                 observation
}

type observation struct {
	Exit   int
	Output any
	Files  map[string]entry
}

func TestRecordedCalls(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	for _, file := range []string{"cases", "more", "states"} {
		for _, c := range readCases[recordedCase](t, "testdata/local/"+file+".jsonl") {
			t.Run(c.Name, func(t *testing.T) {
				t.Parallel()
				root := c.prepare(t)
				for _, step := range c.Steps {
					step.replay(t, root)
				}
			})
		}
	}
}

func (c recordedCase) prepare(t *testing.T) scratch {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	root := scratch(dir)
	for _, name := range []string{"salt", "pillar", "out"} {
		must(t, root.write(name, entry{Dir: true}))
	}
	base, err := os.ReadFile("testdata/local/minion.json")
	must(t, err)
	config := data.MapOf("enable_dns_grains", false) // Cases use no network.
	for _, layer := range [][]byte{base, c.Config} {
		if layer != nil {
			settings, err := data.ParseJSON(layer)
			must(t, err)
			config.Update(settings.(*data.Map))
		}
	}
	text, err := yaml.Dump(config, yaml.DumpOptions{})
	must(t, err)
	must(t, root.write("etc/minion", entry{Content: text}))
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		must(t, root.write(name, c.Files[name]))
	}
	return root
}

func (s recordedStep) replay(t *testing.T, root scratch) {
	command := exec.CommandContext(t.Context(), filepath.Join(plainBin, "salt-call"), "-c", root.path("etc"), "--local")
	for _, arg := range s.Args {
		command.Args = append(command.Args, root.expand(arg))
	}
	command.Dir, command.Env = string(root), append(os.Environ(), "LC_ALL=C.UTF-8", "TZ=UTC")
	did := run(t, command)
	stdout, printed := root.collapse(did.stdout), root.collapse(did.stdout+did.stderr)

	for _, word := range s.Mentions {
		if !strings.Contains(strings.ToLower(printed), strings.ToLower(word)) {
			t.Errorf("the output does not mention %q", word)
		}
	}
	output, outputErr := s.normalize(stdout)
	files, filesErr := root.read("out")
	if err := errors.Join(outputErr, filesErr); err != nil {
		t.Error(err)
	} else if diff := gocmp.Diff(s.Expect, observation{did.exit, output, files}); diff != "" {
		t.Errorf("(-Salt +Brine):\n%s", diff)
	}
	if t.Failed() {
		t.Fatalf("salt-call %q exited with %d and printed:\n%s", s.Args, did.exit, printed)
	}
}

// normalize reduces standard output to what the step compares.
func (s recordedStep) normalize(stdout string) (any, error) {
	switch s.Compare {
	case "error":
		return nil, nil
	case "text":
		return maskedLines(stdout), nil
	}
	var whole map[string]any
	err := decodeJSON([]byte(stdout), &whole)
	result, found := whole["local"]
	if !found {
		return nil, errors.Join(errors.New("the output has no result under local"), err)
	}
	if scrub(result); s.Compare == "states" {
		return s.statesInRunOrder(result)
	}
	return result, nil
}

func maskedLines(text string) (lines []any) {
	for pattern, mask := range map[string]string{
		`(Started:) \d\d:\d\d:\d\d(\.\d+)?`:       "$1 @TIME@",
		`(Duration:|Total run time:) +[\d.]+ m?s`: "$1 @DURATION@",
		`(\bpid:\s+)\d+`:                          "${1}@PID@",
	} {
		text = regexp.MustCompile(pattern).ReplaceAllString(text, mask)
	}
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, line)
	}
	return lines
}

// scrub masks pids and drops job metadata, at any depth.
func scrub(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			scrub(item)
		}
	case map[string]any:
		if _, isPID := integer(value["pid"]); isPID {
			value["pid"] = "@PID@"
		}
		maps.DeleteFunc(value, func(key string, _ any) bool { return strings.HasPrefix(key, "__pub_") })
		for _, item := range value {
			scrub(item)
		}
	}
}

func integer(value any) (int64, bool) {
	number, _ := value.(json.Number)
	n, err := number.Int64()
	return n, err == nil
}

func (s recordedStep) statesInRunOrder(result any) (any, error) {
	notStates := errors.New("the output is not the result of states")
	states, ok := result.(map[string]any)
	if !ok {
		return nil, notStates
	}
	fields := s.Fields
	if fields == nil {
		fields = []string{"result", "changes"}
	}
	order, rows := map[string]int64{}, map[string]any{}
	for key, value := range states {
		state, _ := value.(map[string]any)
		if order[key], ok = integer(state["__run_num__"]); !ok {
			return nil, notStates
		}
		row := map[string]any{"state": key}
		for _, field := range fields {
			if row[field], ok = state[field]; !ok {
				return nil, notStates
			}
		}
		rows[key] = row
	}
	ordered := []any{}
	for _, key := range slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return cmp.Compare(order[a], order[b]) }) {
		ordered = append(ordered, rows[key])
	}
	return ordered, nil
}

func TestReplayOrdersAndMasksStates(t *testing.T) {
	stdout := `{"local": {
		"a": {"__run_num__": 10, "result": true, "comment": "", "changes": {"pid": 7, "__pub_jid": "1", "n": 1.0}},
		"b": {"__run_num__": 9, "result": null, "comment": "", "changes": {}}}}`
	var want any
	must(t, decodeJSON([]byte(`[{"state": "b", "result": null, "changes": {}},
		{"state": "a", "result": true, "changes": {"pid": "@PID@", "n": 1.0}}]`), &want))
	got, err := recordedStep{Compare: "states"}.normalize(stdout)
	must(t, err)
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
