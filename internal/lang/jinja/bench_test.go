package jinja_test

import (
	"testing"

	"github.com/brine-fleet/brine/internal/lang/jinja"
)

func configuration() sample {
	return sample{Files: map[string]string{
		"map": `{% set app = {'port': 80, 'user': 'app', 'flags': ['a', 'b'], 'tls': {'on': false}} %}{% do app.update(d) %}
{% macro option(name, value) %}{{ name|upper }} = {{ value|join(' ') if value is iterable and value is not string else value }}{% endmacro %}`,
		"main": `{% from 'map' import app, option with context %}
{%- for name, value in app|dictsort %}
{{ option(name, value) }}
{%- endfor %}
{%- for user in users if user.get('on', true) %}
{{ user.name.lower() }}:
  uid: {{ 1000 + loop.index }}
  home: {{ '/home/%s' % user.name }}
  shell: {{ user.shell|default('/bin/sh') }}
{%- endfor %}`,
	}}
}

func BenchmarkParse(b *testing.B) {
	source := configuration().Files["main"]
	for b.Loop() {
		if _, err := jinja.Parse("main", source, jinja.Syntax{}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkRender(b *testing.B) {
	env, run := &jinja.Environment{}, jinja.Run{Globals: variables(b), Load: configuration().loader()}
	template, err := run.Load("main", nil)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := env.Render(b.Context(), template, run); err != nil {
			b.Fatal(err)
		}
	}
}
