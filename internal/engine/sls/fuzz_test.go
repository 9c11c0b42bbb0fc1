package sls_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A tree is the environment base, in memory.
type tree struct {
	files.Source
	texts []string // of the first so many of paths
}

func paths() []string { return []string{"top.sls", "a.sls", "b/init.sls", "b/c.sls"} }

func (tree) Envs(context.Context) ([]string, error) { return []string{"base"}, nil }

func (t tree) List(context.Context, string, string) (files.Listing, error) {
	return files.Listing{Files: paths()[:len(t.texts)]}, nil
}

func (t tree) ReadFile(_ context.Context, env, path string) ([]byte, error) {
	if i := slices.Index(paths()[:len(t.texts)], path); i >= 0 && env == "base" {
		return []byte(t.texts[i]), nil
	}
	return nil, fs.ErrNotExist
}

func compile(ctx context.Context, texts []string) ([]*sls.Chunk, error) {
	env := fntest.New()
	env.OptsMap, env.Source = data.MapOf("id", "web1", "renderer", "yaml", "renderer_whitelist", data.ListOf("yaml")), tree{texts: texts}
	t := sls.NewTree(env)
	picks, err := t.Top(ctx)
	if err != nil {
		return nil, err
	}
	high, err := t.Load(ctx, picks)
	if err != nil {
		return nil, err
	}
	return high.Compile()
}

func describe(chunks []*sls.Chunk, err error) string {
	text := fmt.Appendln(nil, err)
	for _, c := range chunks {
		text = append(text, c.Tag()...)
		for _, need := range c.Needs {
			text = fmt.Append(text, " ", need.Kind, " ", need.Reference, len(need.Chunks))
		}
		text = append(text, "\n"...)
	}
	return string(text)
}

// checkTree compiles a tree, and runs it if that succeeds.
func checkTree(t *testing.T, texts ...string) {
	chunks, err := compile(t.Context(), texts)
	if first, again := describe(chunks, err), describe(compile(t.Context(), texts)); first != again {
		t.Fatalf("%q compiled to\n%sand then to\n%s", texts, first, again)
	}
	if err != nil {
		for _, fault := range sls.FaultsOf(err) {
			if !strings.Contains(fault, ".sls") && !strings.HasPrefix(fault, "exclude") {
				t.Fatalf("%q: the fault names no file: %s", texts, fault)
			}
		}
		return
	}
	for i, c := range chunks {
		if _, err := data.Pack(c.Low); c.Index != i || err != nil {
			t.Fatalf("%q: chunk %d has the index %d, and is sent with %v", texts, i, c.Index, err)
		}
		for _, need := range c.Needs {
			if slices.ContainsFunc(need.Chunks, func(other *sls.Chunk) bool { return other.Index >= len(chunks) || chunks[other.Index] != other }) {
				t.Fatalf("%q: %s needs a chunk that is not in the run", texts, c.Tag())
			}
		}
	}
	checkRun(t, texts, chunks)
}

// checkRun holds the runner to what the compiler promises: no state is applied twice, or before one that it requires.
func checkRun(t *testing.T, texts []string, chunks []*sls.Chunk) {
	type args struct {
		Name string `arg:"name,required"`
		Fail bool   `arg:"fail"`
	}
	var applied []*sls.Chunk
	registry := &state.Registry{}
	state.Add(registry, "lab.step", "", func(ctx context.Context, _ fn.Env, a args) (state.Plan, error) {
		return state.Plan{Changes: data.MapOf("did", a.Name), Apply: func(context.Context, *state.Result) error {
			low := state.Current(ctx).Low
			same := func(c *sls.Chunk) bool {
				return c.Module == "lab" && c.ID == low.Value("__id__") && c.Name == low.Value("name")
			}
			if applied = append(applied, chunks[slices.IndexFunc(chunks, same)]); a.Fail {
				return errors.New("it fails")
			}
			return nil
		}}, nil
	})
	for _, c := range chunks {
		if slices.ContainsFunc([]string{"retry", "parallel", "onlyif", "unless", "check_cmd"}, func(key string) bool { return c.Low.Has(key) }) {
			return // These sleep, or start commands.
		}
	}
	state.Runner{Env: fntest.New(), Registry: registry, Functions: registry.Functions()}.Run(t.Context(), chunks, nil)
	for i, c := range applied {
		if slices.Contains(applied[:i], c) {
			t.Fatalf("%q: %s was applied twice", texts, c.Tag())
		}
		for _, need := range c.Needs {
			for _, other := range need.Chunks {
				if need.Kind == sls.Require && slices.Contains(applied[i:], other) {
					t.Fatalf("%q: %s was applied before %s, which it requires", texts, c.Tag(), other.Tag())
				}
			}
		}
	}
}

const everything = "base: {'*': [a, b]}"

func FuzzCompile(f *testing.F) {
	f.Add(everything, "include: [b.c]\nx: {lab.step: [names: [p, q: [order: 1]], require_in: [sls: b]]}",
		"include: [.c]\ny: lab.step\nextend: {x: {lab: [watch: [lab: 'z*']]}}", "z1: {lab: [step, prereq: [y], use: [x]]}\nexclude: [id: q]")
	f.Add("include: [b.c]\nbase: {'G@a:b or web*': [match: compound, 'b*', base: a]}", "x: {lab.step: [order: last, onfail_any: [y]], __sls__: z}",
		"y: {lab.step: [fail: true, listen_in: [lab: x], order: -1]}", "base: {web1: [a]}")
	f.Fuzz(func(t *testing.T, top, a, b, c string) { checkTree(t, top, a, b, c) })
}

// FuzzRequisites spends no time on YAML: each three bytes give one state one more argument.
func FuzzRequisites(f *testing.F) {
	f.Add([]byte{0, 0, 1, 1, 4, 2, 3, 7, 6, 2, 17, 0})
	keys := strings.Fields("require require_in require_any watch prereq prereq_in onchanges onchanges_in onfail onfail_all onfail_any " +
		"watch_in watch_any listen listen_in use use_in")
	references := []string{"s0", "s1", "lab: s2", "id: s3", "s4", "s5", "sls: a", "sls: b", "lab: 's[0-2]'", "lab: n1", "absent"}
	others := []string{"fail: true", "order: 1", "order: last", "order: -1", "order: .nan", "order: 9223372036854775807", "names: [n1, n2]", "name: s1", "failhard: true"}
	f.Fuzz(func(t *testing.T, choices []byte) {
		var arguments [6]string
		for c := range slices.Chunk(choices[:min(len(choices)/3, 30)*3], 3) {
			argument := others[int(c[2])%len(others)]
			if key := int(c[1]) % (len(keys) + 3); key < len(keys) {
				argument = keys[key] + ": [" + references[int(c[2])%len(references)] + "]"
			}
			arguments[int(c[0])%len(arguments)] += argument + ", "
		}
		var texts [2]string
		for i, list := range arguments {
			texts[i/3] += fmt.Sprintf("s%d: {lab.step: [%s]}\n", i, list)
		}
		checkTree(t, everything, texts[0], texts[1])
	})
}
