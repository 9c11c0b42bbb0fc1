package jinja_test

import (
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

func TestASharedMapActsAsACopyOfItsOwn(t *testing.T) {
	for _, source := range []string{
		`{{ p.a.n }} {{ p['a']['l'] }} {{ p.get('a').n }} {{ p.a.get('no', 1) }} {{ p.get('no') }} {{ p.get('none', 1) }} {{ p.get('no', [1]) }}`,
		`{% do p.a.l.append(2) %}{{ p.a.l }} {{ p }} {{ p.a.l }}`,
		`{% set l = p.a.l %}{% set all = p %}{% do l.append(2) %}{% do all.b.append(3) %}{{ all }} {{ p.b }}`,
		`{% do p.get('a', {}).update(n=5) %}{{ p.a.n }} {% do p.update(a={'n': 6}) %}{{ p.a.n }}`,
		`{% for _ in 'ab' %}{% set d = p.get('no', {}) %}{{ d }}{% do d.update(x=1) %}{% endfor %}`,
		`{% macro m() %}{{ p.a.n }}{% endmacro %}{{ m() }}{% do p.pop('b') %}{% do p.a.update(n=2) %}{{ m() }} {{ p.get('b') }}`,
		`{% do p.t[0].append(2) %}{{ p.t }} {{ p['items'] }} {{ p.items() | length }} {{ p.a.n.real }} {{ p.no is defined }} {{ p.no.x is defined }}`,
		`{{ p.a.n }}{% for p in [{'a': {'n': 7}}] %}{{ p.a.n }}{% endfor %}{% set p = {'b': 8} %}{{ p.b }}`,
		`{% set k, m = 'a', {'k': 'l'} %}{% do p[k][m.k].append(2) %}{{ p[k].n }} {{ p.a }} {% do p[k].update(n=3) %}{{ p[k].n }} {{ p }}`,
		`{% for k in ['a', 'no', 'items', 0, none] %}{{ p[k] is defined }} {{ p.get(k, 9) }} {{ p.b[k] is defined }} {% endfor %}{{ p[no] is defined }}`,
		`{% set l = p.a.l %}{% do p.a.pop('l') %}{% do l.append(2) %}{{ p.a.get('l') }} {{ p }} {{ p[p.a] is defined }}`,
		`{{ p.a[no.x] }}`,
		`{{ p.b.get('x') }}`,
		`{{ p.no.get('x') }}`,
	} {
		template, err := jinja.Parse("t", source, jinja.Syntax{})
		if err != nil {
			t.Fatal(err)
		}
		render := func(p jinja.Value) string {
			out, err := new(jinja.Environment).Render(t.Context(), template, jinja.Run{Globals: map[string]jinja.Value{"p": p}})
			if err != nil {
				return err.Error()
			}
			return out
		}
		shared := data.MapOf("a", data.MapOf("n", 1, "l", data.ListOf(1)), "b", data.ListOf(1), "t", data.Tuple{data.ListOf(1)}, "items", 4, "none", nil)
		before, want := data.Str(shared), render(shared.Clone())
		if got := render(jinja.Shared(func(*jinja.Context) (*data.Map, error) { return shared, nil })); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
		if after := data.Str(shared); after != before {
			t.Errorf("%s changed the map to %s", source, after)
		}
	}
}
