package reactor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

func planOf(t *testing.T, text string, payload *data.Map) Plan {
	t.Helper()
	path := filepath.Join(t.TempDir(), "r.sls")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return plan(t.Context(), fntest.New(), path, "app/web1/5", payload)
}

func describe(p Plan) string {
	var lines []string
	for _, r := range p.Reactions {
		line := fmt.Sprintf("%s.%s %s %s %s", r.Kind, r.Function, r.Request.GetTarget().GetExpr(), data.Repr(&data.List{Items: r.Args.Positional}), data.Repr(r.Args.Keyword))
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	for _, fault := range p.Faults {
		lines = append(lines, "fault: "+fault.Cause)
	}
	return strings.Join(lines, "\n")
}

func TestReactorFilesReadAsInSalt(t *testing.T) {
	payload, err := yaml.Load([]byte(`{id: web1, n: 3, odd: "007", data: {a: [1, x], b: "y: z"}, hosts: [a, b], word: "runas=root"}`))
	if err != nil {
		t.Fatal(err)
	}
	const local = "r:\n  local.f.g:\n    - tgt: {{ data['id'] }}\n"
	for text, want := range map[string]string{
		"":    "",
		local: "local.f.g web1 [] {}",
		"{% if data.id == 'db1' %}\n" + local + "{% endif %}":                                        "",
		"{% set id %}{{ data.id }}{% endset %}{% if id == 'web1' %}\n" + local + "{% endif %}":       "local.f.g web1 [] {}",
		local + "    - args:\n      - pillar: {{ data.data | json }}\n      - n: {{ data.n }}":       "local.f.g web1 [] {'pillar': {'a': [1, 'x'], 'b': 'y: z'}, 'n': 3}",
		local + "    - kwarg: {p: {{ data.data }}, s: '{{ data.n }}', j: '{{ data.hosts|tojson }}'}": `local.f.g web1 [] {'p': {'a': [1, 'x'], 'b': 'y: z'}, 's': '3', 'j': '["a", "b"]'}`,
		local + "    - kwarg:\n        {{ data.data | yaml(False) | indent(8) }}":                    "local.f.g web1 [] {'a': [1, 'x'], 'b': 'y: z'}",
		local + "    - arg: [{{ data.odd }}, {{ tag.split('/')[2] }}, {{ data.n }}.{{ data.n }}0]":   "local.f.g web1 ['007', 5, '3.30'] {}",
		local + "    - arg: ['cwd=/{{ data.id }}', 'n={{ data.n }}', 'm=4', {{ data.word }}]":        "local.f.g web1 ['runas=root'] {'cwd': '/web1', 'n': 3, 'm': 4}",
		local + "    - arg:\n      - pillar={\"a\":\"{{ data.data.b }}\"}":                           "local.f.g web1 [] {'pillar': {'a': 'y: z'}}",
		local + "{{ data.hosts.append(1) or '' }}\n    - arg: {{ data.hosts | json }}":               "local.f.g web1 ['a', 'b', 1] {}",

		"{% macro m(h) %}\nr{{ h }}:\n  cmd.f.g:\n    - tgt: {{ h }}\n{% endmacro %}{% for h in data.hosts|reverse %}{{ m(h) }}{% endfor %}": "local.f.g b [] {}\nlocal.f.g a [] {}",

		"r:\n  runner.state.orch:\n    - mods: a\n    - saltenv: dev":      "runner.state.orch [] {'mods': 'a', 'saltenv': 'dev'}",
		"r:\n  wheel:\n    - key.delete\n    - args:\n      - match: 'x*'": "wheel.key.delete [] {'match': 'x*'}",
		"r: runner.manage.up": "runner.manage.up [] {}",
		"#!jinja|json\n" + `{"r": {"local.f.g": [{"tgt": {{ data.id | json }}}]}}`: "local.f.g web1 [] {}",
	} {
		if got := describe(planOf(t, text, payload.(*data.Map))); got != want {
			t.Errorf("%s\ngave %s\nwant %s", text, got, want)
		}
	}
}

func TestABrokenFileGivesItsCauseAndNoReaction(t *testing.T) {
	const good = "good:\n  local.f.g:\n    - tgt: a\n"
	payload := data.MapOf("text", "secret", "map", data.MapOf("tgt", "secret"), "key", "cmd")
	for text, want := range map[string]string{
		"r:\n  caller.f.g: []":                                            "only masters have one",
		"r:\n  locla.f.g: []":                                             "'locla' is no kind of reaction",
		"r:\n  local.f.g: []":                                             `missing required argument "tgt"`,
		"r:\n  local.f.g: [{tgt: a}, {tgt_tpye: list}]":                   "did you mean 'tgt_type'",
		"r:\n  local.f.g: [{tgt: a}, {batch: lots}]":                      `got "lots"`,
		"r: [{{ data.text }}":                                             "invalid YAML",
		"{% if %}":                                                        "r.sls:4",
		"r: {{ data.nothing }}":                                           "nothing",
		"include: [other]":                                                "cannot have include",
		"r: {{ data.text }}":                                              "never structure",
		"r:\n  local.f.g:\n    - {{ data.map }}":                          "never structure",
		"r:\n  local.f.g:\n    - {{ data.map | json }}":                   "never structure",
		"r:\n  local.f.g:\n    - {{ data.text }}: a":                      "has a key that is printed",
		"r:\n  runner.f.g:\n    - kwarg: {{ data.map }}":                  "would add arguments",
		"r:\n  runner.f.g:\n    - args:\n      - {{ data.map }}":          "would add arguments",
		"r:\n  runner.f.g:\n    - kwarg: {cmd: a, {{ data.key }}: b}":     "is the same as another",
		"r:\n  runner.f.g:\n    - args: [{cmd: a}, { {{ data.key }}: b}]": "given twice",
		"{{ data.text }}:\n  {{ data.text }}.f.g: []":                     "is no kind of reaction",
	} {
		p := planOf(t, good+text, payload)
		if got := describe(p); len(p.Reactions) > 0 || !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s\ngave %s\nwant only a fault with %q, and nothing of the event", text, got, want)
		}
	}
}

func TestAnIDIsNoGlob(t *testing.T) {
	got := describe(planOf(t, "a:\n  local.f.g:\n    - tgt: {{ data.id }}\nb:\n  wheel.key.delete:\n    - match: {{ data.id }}", data.MapOf("id", "*,x")))
	if want := "local.f.g [*],x [] {}\nwheel.key.delete [] {'match': ['[*],x']}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// S13: whatever an event holds, it adds no reaction and no key, wherever the template prints it.
func FuzzEventDataStaysOneValue(f *testing.F) {
	for _, seed := range []string{
		"", " ", "x\n    - tgt: '*'", "x\nevil:\n  local.cmd.run:\n    - tgt: '*'\n    - arg: [id]", "{{ 7*7 }}", "{% endif %}", "a, b: c", "}], x: [{", `"'\`,
		"[1, 2]", "{a: b}", "# c", "*a", "&a", "!!set", "runas=root", "\n---\n", "\u2028a: b", "\r", "\x00\xff", "zAAAAAAAAAAAAAAAAAAAAAAAAAA0v", "<<",
	} {
		f.Add(seed)
	}
	const text = `{% set v = data.v %}{% macro again(x) %}{{ x }}{% endmacro %}{% set block %}{{ v }}{% endset %}
r{{ v }}:
  local.cmd.run:
    - tgt: web1
    - arg:
      - {{ v }}
    - kwarg:
        bare: {{ v }}
        mixed: a:{{ v }} b
        single: '{{ v }}'
        double: "{{ v }}"
        flow: { k: [{{ v }}] }
        macro: {{ again(v) }}
        block: {{ block | safe }}
        filtered: {% filter safe %}{{ v }}{% endfilter %}
        literal: |
          <{{ v }}>
`
	f.Fuzz(func(t *testing.T, v string) {
		p := planOf(t, text, data.MapOf("v", v))
		if len(p.Reactions) != 1 {
			t.Fatalf("gave %s", describe(p))
		}
		r := p.Reactions[0]
		got := r.Args.Keyword
		if r.Request.GetTarget().GetExpr() != "web1" || len(r.Args.Positional) != 1 || got.Len() != 9 {
			t.Fatalf("gave %s", describe(p))
		}
		inFlow, _ := data.Lookup(got, "flow:k:0", ":")
		for _, value := range []data.Value{r.Args.Positional[0], inFlow, got.Value("bare"), got.Value("macro"), got.Value("block"), got.Value("filtered")} {
			if !strings.EqualFold(data.Str(value), v) {
				t.Errorf("got %s, want the text itself", data.Repr(value))
			}
		}
		if got.Value("single") != v || got.Value("double") != v || got.Value("mixed") != "a:"+v+" b" || got.Value("literal") != "<"+v+">\n" {
			t.Errorf("gave %s", describe(p))
		}
	})
}
