package jinja_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// repeated returns a template that sets ns.v to an expression many times over, and then goes on.
func repeated(start, next, then string) string {
	return "{% set ns = namespace(v=" + start + ") %}{% for _ in range(5000) %}{% set ns.v = " + next + " %}{% endfor %}" + then
}

// spend uses up all but a 64th of a render's steps and memory, without doing the work.
func spend(c *jinja.Context, _ jinja.Args) (_ jinja.Value, err error) {
	const (
		bite   = 1 << 14
		memory = jinja.MaxMemory / 64 * 63
		steps  = jinja.MaxSteps/64*63 - memory/256 // Memory costs steps too.
	)
	for i := 0; i < memory/bite && err == nil; i++ {
		err = c.ReserveText(bite)
	}
	items := make(data.Tuple, bite)
	for i := 0; i < steps/bite && err == nil; i++ {
		_, err = c.Items(items)
	}
	return nil, err
}

// renderNearLimits adds to the usual variables two that bring a render near its limits at little cost.
func renderNearLimits(t *testing.T, source string) (string, error) {
	t.Helper()
	vars := variables(t)
	vars["spend"] = jinja.Func(spend)
	vars["half_the_text"] = jinja.Lazy(func(*jinja.Context) (jinja.Value, error) { return strings.Repeat("a", jinja.MaxText/2+1), nil })
	return sample{Files: library(source)}.renderWith(t, &jinja.Environment{}, jinja.Run{Globals: vars})
}

func TestRunawayTemplatesStop(t *testing.T) {
	const (
		steps, memory, text, items = "steps", "MiB of values", "longer than 64 MiB", "more than 1048576 items"
		depth, nesting             = "values are nested more than 500", "template is nested more than 500"
	)
	for _, c := range [][2]string{
		{"{% do spend() %}{% for a in range(1000) %}{% for b in range(1000) %}{% endfor %}{% endfor %}", steps},
		{"{% set l = [0] * (2 ** 20 - 9) %}{% for x in l %}{% do l.append(x) %}{% endfor %}", items},
		{"{% for _ in range(3) %}{{ half_the_text }}{% endfor %}", text},
		{"{% do spend() %}{% set big = s * 10000 %}{% for i in range(100) %}{% do numbers.append(big ~ i) %}{% endfor %}", memory},
		{"{{ range(10 ** 10) }}", "more than 100000 members"},
		{"{{ 'a' * 10 ** 10 }}", text},
		{"{{ [1] * 10 ** 10 }}", items},
		{"{{ s.center(10 ** 10) }}", text},
		{"{{ '%9999999999d' % 1 }}", text},
		{"{{ '{:.9999999999f}'.format(1) }}", text},
		{"{{ (s * 9999).replace('', s * 9999) }}", text},
		{"{{ [1]|batch(10 ** 10, 0)|list }}", items},
		{"{{ 9 ** 9999999999 }}", "more than 14000 bits"},
		{repeated("3", "ns.v * ns.v", ""), "more than 14000 bits"},
		{repeated("half_the_text", "ns.v ~ ns.v", ""), text},
		{repeated("[1]", "ns.v + ns.v", ""), items},
		{repeated("1", "[ns.v]", "{{ ns.v }}"), depth},
		{"{% set ns = namespace(v=s * 99999) %}{% for _ in range(99) %}{% set ns.v = [ns.v, ns.v] %}{% endfor %}{{ ns.v|tojson }}", "larger than"},
		{repeated("1", "(ns.v,)", "{{ {ns.v: 1} }}"), depth},
		{repeated("[1]", "ns.v|select", "{{ ns.v|list }}"), depth},
		{"{% set a = [] %}{% do a.append(a) %}{{ a|tojson }}", "holds itself"},
		{"{% set a, b = [], [] %}{% do a.append(a), b.append(b) %}{{ a == b }}", depth},
		{"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", depth},
		{"{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", depth},
		{"{% block a %}{{ self.a() }}{% endblock %}", depth},
		{"{% import 'ping' as p %}", "is there a cycle?"},
		{"{% extends 'main' %}", "is there a cycle?"},
		{"{{ " + strings.Repeat("(", 2*jinja.MaxNesting), nesting},
		{"{{ 1" + strings.Repeat("|abs", 2*jinja.MaxNesting) + " }}", nesting},
		{"{{ " + strings.Repeat("not ", 2*jinja.MaxNesting), nesting},
		{strings.Repeat("{% if 1 %}", 2*jinja.MaxNesting), nesting},
	} {
		t.Run(c[1], func(t *testing.T) {
			if _, err := renderNearLimits(t, c[0]); !strings.Contains(problemOf(err), c[1]) {
				t.Errorf("%.200s\n got %s", c[0], problemOf(err))
			}
		})
	}
}

// The work grows with the square of the fleet, so 1,250 minions in a 64th of the limits stand for 10,000.
func TestWorkForALargeFleetIsWithinTheLimits(t *testing.T) {
	const source = `{% do spend() %}{% set ns = namespace(text='', list=[]) %}{% for i in range(1250) -%}
		{% set ns.text = ns.text ~ 'minion' ~ i %}{% set ns.list = ns.list + [i] if i < 500 else ns.list -%}
		{% endfor %}{{ ns.text|length }} {{ ns.list|sum }}`
	if got, err := renderNearLimits(t, source); got != "11390 124750" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCancellingStopsARender(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stop := jinja.Func(func(*jinja.Context, jinja.Args) (jinja.Value, error) {
		cancel()
		return nil, nil
	})
	template, err := jinja.Parse("t", "{% do stop() %}{% for a in range(100000) %}{% endfor %}", jinja.Syntax{})
	if err != nil {
		t.Fatal(err)
	}
	_, err = new(jinja.Environment).Render(ctx, template, jinja.Run{Vars: map[string]jinja.Value{"stop": stop}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzRender(f *testing.F) {
	g := newGenerator(f, rand.NewPCG(1, 1))
	for range 40 {
		for _, s := range []sample{g.expressionSample(), g.statementSample(), g.formatSample(), g.mistakeSample()} {
			f.Add(s.Files["main"], s.Lenient)
		}
	}
	f.Fuzz(func(t *testing.T, source string, lenient bool) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		load := sample{Files: library(source)}.loader()
		template, err := load("main", nil)
		if err == nil {
			_, err = (&jinja.Environment{Lenient: lenient}).Render(ctx, template, jinja.Run{Globals: variables(t), Load: load})
		}
		if e, ok := errors.AsType[*jinja.Error](err); ok != (err != nil) || (ok && (e.Kind == "InternalError" || e.Line < 1)) {
			t.Fatal(err)
		}
	})
}
