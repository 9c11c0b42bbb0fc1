package jinja_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// library is what the templates of the tables may load.
func library(main string) map[string]string {
	return map[string]string{
		"main":   main,
		"lib":    "{% set value = outer|default('unseen') %}{% set _hidden = 1 %}{% macro twice(s) %}{{ s }}{{ s }}{% endmacro %}body",
		"late":   "{% macro show() %}{{ outer }}{% endmacro %}",
		"relay":  "{% from 'lib' import value %}",
		"base":   "[{% block body %}base{% endblock %}]",
		"ping":   "{% import 'pong' as p %}",
		"pong":   "\n{% import 'ping' as p %}",
		"broken": "one\n{% if %}",
	}
}

func TestRenders(t *testing.T) {
	for _, c := range [][2]string{
		{`{{ 7 / 2 }} {{ 4 / 2 }} {{ -7 // 2 }} {{ -7 % 3 }} {{ true + 1 }} {{ 2.5|round }} {{ 2 ** -1 }}`, "3.5 2.0 -4 2 2 2.0 0.5"},
		{`{{ 2 ** 70 }} {{ 9223372036854775807 + 1 }} {{ 2 ** 70 // 2 ** 69 }}`, "1180591620717411303424 9223372036854775808 2"},
		{`{{ {'b': 1, 'a': [none, "it's", (1,)]} }} {{ d.items() }} {{ range(1, 3) }}`, `{'b': 1, 'a': [None, "it's", (1,)]} dict_items([('b', 2), ('A', 1), ('c', 3)]) range(1, 3)`},
		{`{% set a = {'l': [1]} %}{% set b = a.copy() %}{% do b.l.append(2) %}{% do b.update(n=1) %}{{ a }}`, "{'l': [1, 2]}"},
		{`{% for _ in 'ab' %}{% set l = [] %}{% do l.append(1) %}{{ l }}{% endfor %}`, "[1][1]"},
		{`{% do numbers.append(numbers) %}{{ numbers }} {{ numbers == numbers }}`, "[3, 1, 2, 1, [...]] True"},
		{`{{ '%05.2f|%-3s|%x' % (f, 'a', 255) }} {{ '{0[b]:>3}|{k:,}'.format(d, k=1234) }}`, "02.50|a  |ff   2|1,234"},
		{`{{ accents[1:6] }} {{ accents|length }} {{ s[::-4] }}`, "à été 10 Dwl"},
		{`{{ nested['items'] }} {{ nested.items is callable }}`, "5 True"},
		{`{% set g = numbers|select('odd') %}{{ g|list }}{{ g|list }}`, "[3, 1, 1][]"},
		{`{% set k = d.keys() - ['A'] %}{% do k.add('z') %}{{ k }} {{ k.intersection('zb') }} {{ k.issuperset('b') }}`, "{'b', 'c', 'z'} {'b', 'z'} True"},
		{`{{ (258).to_bytes(2, 'little') }} {{ f.is_integer() }} {{ n.real }}`, `b'\x02\x01' False 7`},
		{`{{ 'y' if false }}|{{ ghost is defined }}|{{ d.ghost|default('x') }}`, "|False|x"},
		{`{% set x = 0 %}{% for i in [1, 2] %}{% set x = x + i %}{{ x }}{% endfor %}{{ x }}{{ i is defined }}`, "120False"},
		{`{% for i in numbers if i < 3 %}{{ loop.index }}/{{ loop.length }}{{ ',' if not loop.last }}{% endfor %}`, "1/3,2/3,3/3"},
		{`{% for x in tree recursive %}{{ x.v }}@{{ loop.depth }} {{ loop(x.kids) }}{% endfor %}`, "1@1 2@2 3@2 4@3 5@1 "},
		{`{% macro m(a, b=a) %}{{ b }}{{ varargs }}{{ kwargs }}{% endmacro %}{{ m(1) }} {{ m(1, 2, 3, k=4) }} {{ m.arguments }}`, "1(){} 2(3,){'k': 4} ('a', 'b')"},
		{`{% macro m() %}<{{ caller(1) }}>{% endmacro %}{% call(x) m() %}{{ x + n }}{% endcall %}`, "<8>"},
		{`{% set c = cycler('a', 'b') %}{% set j = joiner() %}{% for _ in 'xyz' %}{{ j() }}{{ c.next() }}{% endfor %}`, "a, b, a"},
		{`{{ lipsum(2, false, 5, 6)|wordcount }} {{ [4]|random }}`, "10 4"},
		{`{% set outer = 'seen' %}{% from 'lib' import value as a with context %}{% import 'lib' as l %}{{ a }} {{ l.value }} {{ l.twice(1) }} {{ l }}`, "seen unseen 11 body"},
		{`{% import 'lib' as l %}{% import 'relay' as r %}{{ l._hidden is defined }} {{ r.value is defined }}`, "False False"},
		{`{% set outer = 1 %}{% from 'late' import show with context %}{% set outer = 2 %}{{ show() }}`, "1"},
		{`{% include 'lib' without context %}{% include ['no', 'base'] %}{% include 'no' ignore missing %}`, "body[base]"},
		{`{% extends 'base' %}dropped{% block body %}{{ super() }}!{% endblock %}`, "[base!]"},
		{`{% autoescape yes %}{{ '<' }}{{ '<'|safe }}{% endautoescape %}{{ '<' }}{{ '<' + '>'|safe }}`, "&lt;<<&lt;>"},
		{`{% if false %}{{ 1|absent }}{% endif %}{% profile as 'x' %}{% set a = 1 %}{% endprofile %}{{ a }}`, "1"},
		{"\ufeffa\r\n{% if true -%}\r\n b {#- c #}\r\n{% endif %}{% raw %}{{ x }}{% endraw %}\r\n", "a\nb\n{{ x }}"},
	} {
		if got, err := (sample{Files: library(c[0])}).render(t); got != c[1] || err != nil {
			t.Errorf("%s\n got %q, %v\nwant %q", c[0], got, err, c[1])
		}
	}
}

func TestFailures(t *testing.T) {
	for _, c := range [][2]string{
		{"a\n{{ ghost }}", "main:2: UndefinedError: undefined variable 'ghost'"},
		{"{% if d['ghost'] %}{% endif %}", "main:1: UndefinedError: the dict has no key 'ghost'"},
		{"{% if false %}\n{% elif ghost %}{% endif %}", "main:2: UndefinedError: undefined variable 'ghost'"},
		{"{{ {'a': ghost} }}", "main:1: UndefinedError: undefined variable 'ghost'"},
		{"{{ nothing.a.b }}", "main:1: UndefinedError: the NoneType has no attribute 'a'"},
		{"{{ s.__class__ }}", "main:1: UndefinedError: the str has no attribute '__class__'"},
		{"{{ numbers[9] }}", "main:1: UndefinedError: the list has no item 9"},
		{"{% set m = {\n'a': 1,\n'b': 1 + s,\n} %}", "main:3: TypeError: cannot apply + to 'int' and 'str'"},
		{"{{ n // zero }}", "main:1: ZeroDivisionError: division by zero"},
		{"{{ numbers|select|length }}", "main:1: TypeError: a generator has no length: add |list"},
		{"{{ s|indent(wide=1) }}", "main:1: TypeError: indent() got an unexpected keyword argument: 'wide'"},
		{"{{ s.replace('a') }}", "main:1: TypeError: replace() needs the argument 'new'"},
		{"{% for k in d %}{% do d.pop(k) %}{% endfor %}", "main:1: RuntimeError: the dict changed size during iteration"},
		{"{% set a, b = numbers %}", "main:1: ValueError: too many values to unpack (expected 2)"},
		{"{% set d.a = 1 %}", "main:1: TemplateRuntimeError: only an attribute of a namespace() can be set"},
		{"{% macro m() %}{% endmacro %}\n{{ m(1) }}", "main:2: TypeError: the macro 'm' takes at most 0 arguments, got 1"},
		{"{% macro m() %}\n{{ s|lengh }}{% endmacro %}", "main:2: TemplateAssertionError: there is no filter named 'lengh'; did you mean 'length'?"},
		{"{% include 'no' %}", "main:1: TemplateNotFound: the template was not found: 'no'"},
		{"{% from 'lib' import no %}{{ no }}", "main:1: UndefinedError: lib does not export 'no'"},
		{"{% include 'broken' ignore missing %}", "broken:2: TemplateSyntaxError: expected an expression, got the end of the tag"},
		{"{% break %}", "main:1: TemplateSyntaxError: break and continue can be used only in a for loop"},
		{"{% for loop in d %}{% endfor %}", "main:1: TemplateSyntaxError: the variable 'loop' cannot be assigned in a for loop"},
		{"{% block a %}{% block a %}{% endblock %}{% endblock %}", "main:1: TemplateSyntaxError: the block 'a' is defined twice"},
		{"{% with %}{% extends 'base' %}{% endwith %}", "main:1: TemplateSyntaxError: extends can be used only at the top level"},
	} {
		if _, err := (sample{Files: library(c[0])}).render(t); problemOf(err) != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], problemOf(err), c[1])
		}
	}
}

func TestLenientUndefinedIsEmpty(t *testing.T) {
	s := sample{Files: library("[{{ ghost }}{{ d.no }}{% for x in ghost %}x{% endfor %}{{ ghost|length }}]"), Lenient: true}
	if got, err := s.render(t); got != "[0]" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOneTemplateRendersConcurrently(t *testing.T) {
	template, err := jinja.Parse("t", "{% set l = [] %}{% for i in range(n) %}{% do l.append('x') %}{% endfor %}{{ l|join }}", jinja.Syntax{})
	if err != nil {
		t.Fatal(err)
	}
	envs := []*jinja.Environment{{}, {Lenient: true}}
	var renders sync.WaitGroup
	for n := range 50 {
		renders.Go(func() {
			got, err := envs[n%2].Render(t.Context(), template, jinja.Run{Vars: map[string]jinja.Value{"n": n}})
			if got != strings.Repeat("x", n) || err != nil {
				t.Errorf("for %d: got %q, %v", n, got, err)
			}
		})
	}
	renders.Wait()
}
