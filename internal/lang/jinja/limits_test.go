package jinja_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// repeated returns a template that sets ns.v to an expression many times over, and then goes on.
func repeated(start, next, then string) string {
	return "{% set ns = namespace(v=" + start + ") %}{% for _ in range(5000) %}{% set ns.v = " + next + " %}{% endfor %}" + then
}

func TestRunawayTemplatesStop(t *testing.T) {
	const (
		steps, memory, text, items = "steps", "MiB of values", "longer than 64 MiB", "more than 1048576 items"
		depth, nesting             = "values are nested more than 500", "template is nested more than 500"
	)
	for _, c := range [][2]string{
		{"{% for a in range(100000) %}{% for b in range(100000) %}{% endfor %}{% endfor %}", steps},
		{"{% for x in numbers %}{% do numbers.append(x) %}{% endfor %}", items},
		{"{% for _ in range(100000) %}{{ s * 1000 }}{% endfor %}", text},
		{"{% set big = s * 100000 %}{% for i in range(100000) %}{% do numbers.append(big ~ i) %}{% endfor %}", memory},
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
		{repeated("s", "ns.v ~ ns.v", ""), text},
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
		{"{{ " + strings.Repeat("(", 100_000), nesting},
		{"{{ 1" + strings.Repeat("|abs", 100_000) + " }}", nesting},
		{"{{ " + strings.Repeat("not ", 100_000), nesting},
		{strings.Repeat("{% if 1 %}", 100_000), nesting},
	} {
		t.Run(c[1], func(t *testing.T) {
			if _, err := (sample{Files: library(c[0])}).render(t); !strings.Contains(problemOf(err), c[1]) {
				t.Errorf("%.200s\n got %s", c[0], problemOf(err))
			}
		})
	}
}

func TestWorkForALargeFleetIsWithinTheLimits(t *testing.T) {
	const source = `{% set ns = namespace(text='', list=[]) %}{% for i in range(10000) -%}
		{% set ns.text = ns.text ~ 'minion' ~ i %}{% set ns.list = ns.list + [i] if i < 4000 else ns.list -%}
		{% endfor %}{{ ns.text|length }} {{ ns.list|sum }}`
	if got, err := (sample{Files: library(source)}).render(t); got != "98890 7998000" || err != nil {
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
