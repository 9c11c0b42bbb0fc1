package render

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A tree holds files under "saltenv:path".
type tree struct {
	files.Source
	content map[string]string
}

func (t tree) ReadFile(_ context.Context, env, path string) ([]byte, error) {
	text, ok := t.content[env+":"+path]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(text), nil
}

// request asks for a/init.sls, and takes more files as pairs of a path and a text.
func request(t testing.TB, opts, text string, more ...string) Request {
	env := fntest.New()
	env.OptsMap = fntest.Map(t, "{"+opts+"}")
	content := map[string]string{"base:a/init.sls": text}
	for i := 0; i < len(more); i += 2 {
		content["base:"+more[i]] = more[i+1]
	}
	return Request{Env: env, Files: tree{content: content}, SLS: "a", Path: "a/init.sls"}
}

func expect(t *testing.T, r Request, want string) {
	t.Helper()
	if got, err := Render(t.Context(), r); err != nil || data.Repr(got) != want {
		t.Errorf("got %s, %v; want %s", data.Repr(got), err, want)
	}
}

func TestPipelines(t *testing.T) {
	for _, c := range []struct{ name, opts, text, want string }{
		{"default", "", "a: {{ 1 + 1 }}", "{'a': 2}"},
		{"blank", "", " \n", "{}"},
		{"renders to nothing", "", "{# none #}\n", "{}"},
		{"shebang", "", "#!yaml\na: '{{ x }}'", "{'a': '{{ x }}'}"},
		{"spaces and arguments", "", "#! jinja -s | yaml -x \na: {{ 1 }}", "{'a': 1}"},
		{"a script's shebang", "", "#!/bin/sh\na: 1", "{'a': 1}"},
		{"old name", "", "#!json_jinja\n[{{ 1 }}]", "[1]"},
		{"configured", "renderer: json", `{"a": "{{"}`, "{'a': '{{'}"},
		{"allowed", "renderer_whitelist: [yaml]", "#!yaml\na: 1", "{'a': 1}"},
		{"from Windows", "", "\ufeff#!jinja|yaml\r\na: |\r\n  {{ 1 }}\r\n", `{'a': '1\n'}`},
		{"a block with no final newline", "", "t: |\n  one\n  {{ 2 }}", `{'t': 'one\n2\n'}`},
		{"the same without Jinja", "", "#!yaml\nt: |+\n  one", `{'t': 'one\n'}`},
		{"only carriage returns", "", "#!jinja|yaml\ra: 1\rt: |\r  one\r", `{'a': 1, 't': 'one\n'}`},
		{"final newline", "renderer: jinja", "{{ 1 }}\n", `'1\n'`},
		{"no final newline", "renderer: jinja", "{{ 1 }}", "'1'"},
		{"allow_undefined", "allow_undefined: true", "a: x{{ ghost }}", "{'a': 'x'}"},
		{"jinja_sls_env", "jinja_sls_env: {LINE_STATEMENT_PREFIX: '%'}", "% if true\na: 1\n% endif\n", "{'a': 1}"},
		{"jinja_env is not for SLS", "jinja_env: {variable_start_string: '<<'}", "a: {{ 1 }}", "{'a': 1}"},
		{"jinja_trim_blocks", "renderer: jinja, jinja_trim_blocks: true", "{% if 1 %}\na{% endif %}", "'a'"},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, request(t, c.opts, c.text), c.want) })
	}
}

func TestErrorsSayWhereAndBriefKeepsSecrets(t *testing.T) {
	for _, c := range []struct{ opts, text, brief, full string }{
		{"", "#!mako\nx", "a/init.sls: unknown renderer", `renderer "mako" is not available`},
		{"", "#!hunter2\nx", "unknown renderer", "hunter2"},
		{"", "#!yaml_mako\nx", "unknown renderer", `renderer "mako" is not available`},
		{"", "#!jinja -x\nx", "no option but -s", ""},
		{"", "#!yaml|jinja\na: 1", "needs text, but the one before it gave a dict", ""},
		{"renderer_blacklist: [gpg]", "#!yaml|gpg\na: 1", "renderer_blacklist", ""},
		{"renderer_whitelist: [yaml]", "a: 1", `"jinja" is not in renderer_whitelist`, ""},
		{"jinja_sls_env: {trim_blocks: maybe}", "a: 1", "jinja_sls_env: trim_blocks", ""},
		{"", "hunter2: 1\nhunter2: 2", "a/init.sls, line 2: invalid YAML", ">    2 | hunter2: 2"},
		{"", "{{ 'a: 1\\n' }}b: hunter2: c", "a/init.sls, line 2 of the rendered text: invalid YAML", "b: hunter2: c"},
		{"", "#!json\n[\nhunter2]", "a/init.sls, line 3: invalid JSON", "hunter2"},
		{"", "\n{{ raise('hunter' ~ 2) }}", "a/init.sls", "hunter2"},
		{"", "{{ 'hunter2: 1\\nhunter2: 2'|load_yaml }}", "line 2 of the loaded text", "hunter2"},
		{"", "{{ ['hunter2']|md5 }}", "a function or filter failed", "md5: got list, want text"},
		{"", "{{ salt['test.fail']('hunter2') }}", "a function failed", "refused hunter2"},
		{"", "{{ salt.test.fial() }}", "a/init.sls", "Did you mean 'test.fail'?"},
		{"", "{% import 'lib.j2' as lib %}", "lib.j2", "ghost"},
		{"", "{{ 'a'|md5(hunter2=1) }}", "a/init.sls:1", "hunter2"},
		{"", "\n{% import_yaml 'bad.yaml' as y %}", "bad.yaml:2: invalid YAML, reached from a/init.sls:2", ">    2 | hunter2: 2"},
		{"", "{% import 'map.j2' as m %}", "bad.json:2 of the rendered text: invalid JSON, reached from map.j2:1, reached from a/init.sls:1", "2 | hunter2]"},
		{"", "{% include '../../outside' %}", "a/init.sls", "outside"},
		{"", "{% include 'a/init.sls' %}", "a/init.sls", ""},
	} {
		r := request(t, c.opts, c.text, "lib.j2", "{{ 'hunter2' ~ ghost }}", "../outside", "a: 1",
			"bad.yaml", "hunter2: 1\nhunter2: 2\n", "map.j2", "{% import_json 'bad.json' as j %}", "bad.json", "[{{ 1 }},\nhunter2]")
		fn.Add(r.Env.Functions(), "test.fail", "", func(_ context.Context, _ fn.Env, a valueArg) (data.Value, error) {
			return nil, fmt.Errorf("refused %s", a.Value)
		})
		_, err := Render(t.Context(), r)
		if brief := Brief(err); err == nil || !strings.Contains(brief, c.brief) || strings.Contains(brief, "hunter2") || !strings.Contains(err.Error(), c.full) {
			t.Errorf("%q: got %v\nbrief %q\nwant %q, and in full %q", c.text, err, brief, c.brief, c.full)
		}
	}
}

type valueArg struct {
	Value data.Value `arg:"value"`
}

func TestTemplatesNeverChangeWhatIsShared(t *testing.T) {
	r := request(t, "l: [0]", `
{% for m in [grains, pillar, opts, extra, salt['test.keep'](none)] %}{% do m.l.append(1) %}{% endfor %}
{% set given = {'l': [0]} %}{% do salt['test.keep'](given) %}{% do given.l.append(1) %}
{% from 'lib.j2' import seen %}
a: {{ [grains.l, pillar.l, opts.l, extra.l, seen] }}`, "lib.j2", "{% set seen = grains.l %}")
	env := r.Env.(*fntest.Env)
	env.GrainsMap, env.PillarMap, r.Context = fntest.Map(t, "l: [0]"), fntest.Map(t, "l: [0]"), fntest.Map(t, "extra: {l: [0]}")
	var kept data.Value
	fn.Add(env.Registry, "test.keep", "", func(_ context.Context, _ fn.Env, a valueArg) (data.Value, error) {
		kept = a.Value
		return env.PillarMap, nil
	})
	for range 4 { // Enough to fill the caches, and then to use them.
		got, err := Render(t.Context(), r)
		if want := "{'a': [[0, 1], [0, 1], [0, 1], [0, 1], [0, 1]]}"; err != nil || data.Repr(got) != want || data.Repr(kept) != "{'l': [0]}" {
			t.Fatalf("got %s, %v, and the function holds %s; want %s", data.Repr(got), err, data.Repr(kept), want)
		}
		got.(*data.Map).Value("a").(*data.List).Items[0] = "changed by the caller"
	}
}

func TestValuesAreNeverEvaluated(t *testing.T) {
	const hostile = "{{ 6 * 7 }}\nadmin: true\n{% raw %}"
	r := request(t, "", "a: {{ grains.x|json }}\nb: {{ grains.x|yaml_encode }}\nc: {{ x|tojson }}")
	r.Env.(*fntest.Env).GrainsMap, r.Context = data.MapOf("x", hostile), data.MapOf("x", hostile)
	expect(t, r, data.Repr(data.MapOf("a", hostile, "b", hostile, "c", hostile)))
}

func TestEnvironmentsDoNotShareFiles(t *testing.T) {
	r := request(t, "", "")
	const text = "{% import_yaml './d.yaml' as d %}{{ d }}"
	r.Files = tree{content: map[string]string{"base:a/init.sls": text, "dev:a/init.sls": text, "base:a/d.yaml": "k: 1", "dev:a/d.yaml": "k: 2"}}
	expect(t, r, "{'k': 1}")
	r.Saltenv = "dev"
	expect(t, r, "{'k': 2}")
}

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"#!yaml\n{{ tpldir is defined }}\n": "#!yaml\nFalse\n",
		"{% include './b' %}|":              "B|",
		"\xff{{ binary }}\r\n":              "\xff{{ binary }}\r\n",
		"":                                  "",
	} {
		r := request(t, "", text, "a/b", "B\n")
		r.SLS = ""
		if got, err := Text(t.Context(), "jinja", r); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
	if _, err := Text(t.Context(), "mako", request(t, "", "")); !strings.Contains(Brief(err), `"mako" is not available`) {
		t.Errorf("mako: got %v", err)
	}
}

func TestMergeSharesNothingWithItsArguments(t *testing.T) {
	const text = "{m: {l: [1]}}"
	for _, strategy := range []string{"", "recurse", "overwrite", "list", "none", "aggregate"} {
		dest, src := fntest.Map(t, text), fntest.Map(t, text)
		merged, err := Merge(dest, src, strategy, true)
		if err != nil {
			t.Fatal(err)
		}
		list, _ := data.Lookup(merged, "m:l", ":")
		list.(*data.List).Items[0] = 2
		if want := fntest.Map(t, text); !data.Equal(dest, want) || !data.Equal(src, want) {
			t.Errorf("%s: left %s and %s", strategy, data.Repr(dest), data.Repr(src))
		}
	}
	if _, err := Merge(nil, nil, "deep", false); err == nil {
		t.Error("an unknown strategy was taken")
	}
}

func FuzzRender(f *testing.F) {
	for _, seed := range []string{"#!jinja|yaml\na: {{ sls }}", "#!json", "#!yaml_jinja -s|", "{% import './x' as y %}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "dns_check") || strings.Contains(text, "list_files") {
			t.Skip("these look beyond the test")
		}
		if _, err := Render(t.Context(), request(t, "renderer_blacklist: [gpg]", text)); err != nil && !strings.Contains(Brief(err), "a/init.sls") {
			t.Errorf("%q: the error does not name the file: %v", text, err)
		}
	})
}

func BenchmarkRender(b *testing.B) {
	var settings strings.Builder
	for i := range 7 {
		fmt.Fprintf(&settings, "service%d:\n  port: 80%[1]d\n  user: www-data\n  hosts: [a.example.com, b.example.com]\n", i)
	}
	for _, c := range [][2]string{
		{"plain", "os: Debian\nid: web\n"},
		{"alike", "os: {{ grains.os }}\n{% if grains.os == 'Debian' %}pkg: apt{% endif %}\n"},
		{"imported", "{% import_yaml 'defaults.yaml' as d %}os: {{ grains.os }}\nport: {{ d.service1.port }}\n"},
		{"different", "os: {{ grains.os }}\nid: web{{ number }}\n"},
	} {
		b.Run(c[0], func(b *testing.B) {
			r := request(b, "", c[1]+settings.String(), "defaults.yaml", settings.String())
			r.Env.(*fntest.Env).GrainsMap, r.Context = data.MapOf("os", "Debian"), &data.Map{}
			for i := range 60 {
				r.Env.(*fntest.Env).GrainsMap.Set(fmt.Sprint("grain", i), i)
			}
			b.ReportAllocs()
			for number := 0; b.Loop(); number++ {
				r.Context.Set("number", number)
				if _, err := Render(b.Context(), r); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestDocumentsOfOneShapeKeepTheirOwnValues(t *testing.T) {
	for range 3 {
		for word, want := range map[string]string{"web1": "'web1'", "0644": "644", "off": "False", "[x]": "['x']"} {
			expect(t, request(t, "", "a:\n  b: "+word+"\n  c: 1\n"), "{'a': {'b': "+want+", 'c': 1}}")
		}
	}
}
