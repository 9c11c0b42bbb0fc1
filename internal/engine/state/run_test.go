package state_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

type stepArgs struct {
	Name  string `arg:"name,required"`
	Does  string `arg:"does"`
	Extra string `arg:"extra"`
}

// A lab has state functions that record what they apply.
type lab struct {
	grains  *data.Map
	applied []string
	cancel  context.CancelFunc
}

func (l *lab) step(_ context.Context, _ fn.Env, a stepArgs) (state.Plan, error) {
	return state.Plan{Changes: data.MapOf("planned", a.Name), Apply: func(context.Context, *state.Result) error {
		l.applied = append(l.applied, a.Name)
		switch a.Does {
		case "fail":
			return errors.New("no")
		case "panic":
			panic("oops")
		case "cancel":
			l.cancel()
		}
		return nil
	}}, nil
}

func (l *lab) run(ctx context.Context, high *data.Map, test bool) (state.Report, error) {
	registry := &state.Registry{}
	state.Add(registry, "lab.step", "", l.step).Lacks = []string{"exotic"}
	state.AddReaction(registry, "lab.step", l.step)
	state.Add(registry, "lab.other", "", l.step)
	declared, err := sls.Declared(high)
	if err != nil {
		return state.Report{}, err
	}
	chunks, err := declared.Compile()
	if err != nil {
		return state.Report{}, err
	}
	ctx, l.cancel = context.WithCancel(ctx)
	defer l.cancel()
	env := fntest.New()
	env.OptsMap, env.GrainsMap = data.MapOf("test", test), l.grains
	return state.Runner{Env: env, Registry: registry, Functions: registry.Functions()}.Run(ctx, chunks, nil), nil
}

func TestOutcomes(t *testing.T) {
	for _, c := range []struct{ name, high, applied, outcomes string }{
		{"a failed Apply reports no planned change", "a: {lab.step: [does: fail]}", "a", "a False {}"},
		{"a panic costs one state", "{a: {lab.step: [does: panic]}, b: lab.step}", "a b", "a False {}; b True {'planned': 'b'}"},
		{"nothing starts after the job is ended", "{a: {lab.step: [does: cancel]}, b: lab.step}", "a", "a True {'planned': 'a'}"},
		{"an argument that is lacking fails, unless it is None", "{a: {lab.step: [exotic: 1]}, b: {lab.step: [exotic: null]}}", "b", "a False {}; b True {'planned': 'b'}"},
		{"the target of a prereq that failed is not applied", "{a: {lab.step: [does: fail, prereq: [b]]}, b: lab.step}", "a", "a False {}; b False {}"},
		{"a target may require its own prereq", "{a: {lab.step: [require: [b]]}, b: {lab.step: [prereq: [a]]}}", "b a", "b True {'planned': 'b'}; a True {'planned': 'a'}"},
		{"an _in form takes a wildcard", "{a1: lab.step, a2: lab.step, z: {lab.step: [does: fail, require_in: [lab: a*]]}}", "z", "z False {}; a1 False {}; a2 False {}"},
		{"a name that looks like a glob is found", "{a: {lab.step: [require: ['x[0]']]}, 'x[0]': lab.step}", "x[0] a", "x[0] True {'planned': 'x[0]'}; a True {'planned': 'a'}"},
		{"a name that is a number keeps its own arguments", "a: {lab.step: [names: [80: [does: fail], 443]]}", "443 80", "443 True {'planned': '443'}; 80 False {}"},
		{"an excluded state leaves no requisite behind", "{a: lab.step, b: {lab.step: [require_in: [a]]}, exclude: [id: b]}", "a", "a True {'planned': 'a'}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var l lab
			report, err := l.run(t.Context(), fntest.Map(t, c.high), false)
			var outcomes []string
			for _, o := range report.Outcomes {
				outcomes = append(outcomes, fmt.Sprint(o.Name, " ", data.Str(o.Verdict.Value()), " ", data.Repr(o.Data().Value("changes"))))
			}
			if applied, got := strings.Join(l.applied, " "), strings.Join(outcomes, "; "); err != nil || applied != c.applied || got != c.outcomes {
				t.Errorf("applied %q with %q, %v; want %q with %q", applied, got, err, c.applied, c.outcomes)
			}
		})
	}
}

func TestADisabledStateDoesNotListen(t *testing.T) {
	const high = "{a: {lab.other: [listen_in: [b]]}, b: lab.step, c: {lab.step: [listen: [a]]}}"
	for disabled, want := range map[string]string{"pkg.*": "a b c b c", "lab.step": "a"} {
		l := lab{grains: data.MapOf(state.DisabledGrain, data.ListOf(disabled))}
		if _, err := l.run(t.Context(), fntest.Map(t, high), false); err != nil || strings.Join(l.applied, " ") != want {
			t.Errorf("with %s disabled, applied %q, %v; want %q", disabled, l.applied, err, want)
		}
	}
}

// A graph holds, for each state, those that must succeed before it.
type graph [][]int

func (g graph) hasCycle() bool {
	done := make([]bool, len(g))
	for range g {
		for i, needs := range g {
			done[i] = !slices.ContainsFunc(needs, func(j int) bool { return !done[j] })
		}
	}
	return slices.Contains(done, false)
}

func drawTree(t *rapid.T) (g graph, fails []bool, high *data.Map) {
	n := rapid.IntRange(1, 8).Draw(t, "states")
	g, fails, high = make(graph, n), make([]bool, n), &data.Map{}
	args := make([]map[string][]data.Value, n)
	for i := range args {
		args[i] = map[string][]data.Value{}
	}
	for range rapid.IntRange(0, n).Draw(t, "requisites") {
		from, to := rapid.IntRange(0, n-1).Draw(t, "from"), rapid.IntRange(0, n-1).Draw(t, "to")
		g[from] = append(g[from], to)
		kind := rapid.SampledFrom([]string{"require", "watch", "onchanges", "require_in", "watch_in", "onchanges_in"}).Draw(t, "kind")
		if strings.HasSuffix(kind, "_in") {
			from, to = to, from
		}
		args[from][kind] = append(args[from][kind], data.MapOf("lab", fmt.Sprint("s", to)))
	}
	for i := range n {
		items := data.ListOf(data.MapOf("order", rapid.IntRange(-2, 3).Draw(t, "order")))
		if fails[i] = rapid.IntRange(0, 4).Draw(t, "fails") == 0; fails[i] {
			items.Items = append(items.Items, data.MapOf("does", "fail"))
		}
		for kind, references := range args[i] {
			items.Items = append(items.Items, data.MapOf(kind, &data.List{Items: references}))
		}
		high.Set(fmt.Sprint("s", i), data.MapOf("lab.step", items))
	}
	return g, fails, high
}

func TestEachStateRunsOnceAfterAllThatItNeeds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, fails, high := drawTree(t)
		var l lab
		if _, err := l.run(t.Context(), high, true); (err != nil) != g.hasCycle() || len(l.applied) > 0 {
			t.Fatalf("a test applied %v, with %v; a cycle: %v", l.applied, err, g.hasCycle())
		} else if err != nil {
			return
		}
		report, _ := l.run(t.Context(), high, false)
		if len(report.Outcomes) != len(g) || len(slices.Compact(slices.Sorted(slices.Values(l.applied)))) != len(l.applied) {
			t.Fatalf("%d states gave %d outcomes, and applied %v", len(g), len(report.Outcomes), l.applied)
		}
		place := func(i int) int { return slices.Index(l.applied, fmt.Sprint("s", i)) }
		for i, needs := range g {
			blocked := slices.ContainsFunc(needs, func(j int) bool { return place(j) < 0 || fails[j] })
			if blocked != (place(i) < 0) || (!blocked && slices.ContainsFunc(needs, func(j int) bool { return place(j) > place(i) })) {
				t.Fatalf("s%d needs %v, and the order was %v", i, needs, l.applied)
			}
		}
	})
}
