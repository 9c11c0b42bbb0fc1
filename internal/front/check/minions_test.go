package check

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const siteHead = `
-- etc/master --
root_dir: $ROOT
file_roots: {base: [$ROOT/salt]}
pillar_roots: {base: [$ROOT/pillar]}
`

// cache puts a minion in the site's cache, as Salt 3006 does.
func cache(t *testing.T, root, id string, grains, pillar *data.Map) {
	t.Helper()
	for name, content := range map[string]*data.Map{"data.p": data.MapOf("grains", grains, "pillar", pillar), "mine.p": data.MapOf("role", id)} {
		packed, err := data.Pack(content)
		if err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(root, "var/cache/salt/master/minions", id, name), packed)
	}
}

func TestOneFaultOfManyMinionsIsOneFinding(t *testing.T) {
	root := unpack(t, siteHead+`
-- pillar/top.sls --
base:
  'web*': [web]
  'db*': [db]
  'lost*':
    - hosts.{{ grains.id }}
-- pillar/web.sls --
state: docker_container
-- pillar/db.sls --
a: 1
b: {{ grains.rack }}
-- salt/top.sls --
base:
  'web*': [web]
-- salt/web.sls --
{% for id, role in salt['mine.get']('web1', 'role').items() %}
{{ role }}-{{ grains.id }}:
  iptables.append:
    - chain: INPUT
{% endfor %}
needy:
  test.nop:
    - require:
      - pkg: absent
`, asIs)
	for i := range 20 {
		for _, kind := range []string{"web", "db", "lost"} {
			cache(t, root, fmt.Sprint(kind, i), data.MapOf("kernel", "Linux"), nil)
		}
	}
	cache(t, root, "db-racked", data.MapOf("rack", 1, "kernel", "Windows"), nil)
	write(t, filepath.Join(root, "var/cache/salt/master/minions/torn/data.p"), []byte("\x82\xa6gra"))
	wantText(t, textOf(run(t, root, Options{}), root),
		"pillar/db.sls:2: error: the pillar fails to render: a variable, key or attribute is undefined [db0, db1, db10 and 17 more]",
		"SLS 'hosts.<id>' is not available in environment 'base' [lost0, lost1, lost10 and 17 more]",
		"salt/web.sls:3: error: Brine has no state function iptables.append, nor any of the module iptables [web0, web1, web10 and 17 more]",
		"salt/web.sls:8: error: its require names 'pkg: absent', and there is no such state [web0,",
		"torn/data.p", "stay stock [db-racked]", "rendered 61 minions", "master: 2 errors", "minion: 2 errors")
}

func TestNothingWithAnEffectIsRun(t *testing.T) {
	calls := []string{
		`salt['cmd.run']('touch $ROOT/ran')`, `salt.file.write('$ROOT/ran', 'a')`, `salt['grains.setval']('a', 1)`, `salt['own.touch']()`,
		`salt['test.echo']('overridden')`, `salt['file.read']('$ROOT/etc/master')`, `'$ROOT' | list_files`, `'sh' | which`,
		`salt.slsutil.renderer('$ROOT/etc/master')`, `salt.slsutil.renderer('salt://script.sls')`, `salt.config.get('indirect')`,
		`salt.slsutil.renderer(string="{{ salt.cmd.run('touch $ROOT/ran') }}")`, `salt.cp.cache_file('salt://script.sls')`,
	}
	archive := siteHead + `
-- etc/master.d/more.conf --
ext_pillar: [cmd_yaml: 'touch $ROOT/ran']
-- etc/minion --
root_dir: $ROOT
indirect: sdb://outside/PATH
outside: {driver: env}
-- salt/top.sls --
base: {'I@from:salt': ['call*']} # The ext_pillar is withheld, so Salt's cached pillar stands in.
-- salt/script.sls --
#!py
open('$ROOT/ran', 'w')
-- salt/_modules/own.py --
open('$ROOT/ran', 'w')
def touch(): pass
-- salt/_modules/test.py --
def echo(text): pass
`
	files := []byte(archive)
	for i, call := range calls {
		files = fmt.Appendf(files, "-- salt/call%d.sls --\n{%% do %s %%}\n", i, call)
	}
	root := unpack(t, string(files), asIs)
	cache(t, root, "web", data.MapOf("os", "Debian"), data.MapOf("from", "salt"))
	report := run(t, root, Options{})
	rendered := slices.DeleteFunc(slices.Clone(report.Findings), func(f Finding) bool { return f.Severity != Unchecked || f.Minions == nil })
	if len(rendered) != len(calls)+1 || report.Count(Master, Error)+report.Count(Minion, Error) > 0 {
		t.Errorf("want %d calls and the ext_pillar unchecked, got\n%s", len(calls), textOf(report, root))
	}
}

func TestNoPillarValueIsReported(t *testing.T) {
	states := []string{
		"{{ pillar.secret }}: {test.nop: [require: [{{ pillar.secret }}x]]}",
		"a: {{ pillar.secret }}: b: c",
		"a: {{ raise(pillar.secret) }}",
		"a: {{ pillar[pillar.secret] }}",
		"a: {{ salt[pillar.secret ~ '.a']() }}",
		"a: {{ salt.grains.get('a', **{pillar.secret: 1}) }}",
		"a: {{ pillar.secret | load_json }}",
		"{% import pillar.secret as a %}",
		"include: [{{ pillar.secret }}]",
		"a: {pkg.{{ pillar.secret }}: []}",
		"a: {file.touch: [{{ pillar.secret }}: 1]}",
		"a: {file.managed: [template: {{ pillar.secret }}]}",
		"a: {module.run: [name: {{ pillar.secret }}.a]}",
		"a: {pkg.installed: [refresh: [{{ pillar.secret }}]]}",
		"a: {cmd.run: [echo {{ pillar.secret | upper }}]}",
		`"it's {{ pillar.secret }}": 1`,
	}
	archive := siteHead + `
-- pillar/top.sls --
base: {'*': [secret], bad: [bad]}
-- pillar/secret.sls --
secret: hunter2
schedule: {job: {function: {{ 'hunter2.run' }}, hours: 1}}
-- pillar/bad.sls --
{{ 'a: hunter2: b' }}
-- salt/top.sls --
base: {'m*': [{{ grains.id }}]}
`
	files := []byte(archive)
	for i, text := range states {
		files = fmt.Appendf(files, "-- salt/m%d.sls --\n{%% do salt.log.error(pillar.secret) %%}%s\n", i, text)
	}
	root := unpack(t, string(files), asIs)
	cache(t, root, "bad", &data.Map{}, nil)
	for i := range states {
		cache(t, root, fmt.Sprint("m", i), &data.Map{}, nil)
	}
	report := run(t, root, Options{})
	if all, _ := json.Marshal(report); strings.Contains(strings.ToLower(string(all)), "hunter2") {
		t.Errorf("the secret is in\n%s", textOf(report, root))
	}
	for i, text := range states {
		if !slices.ContainsFunc(report.Findings, func(f Finding) bool {
			return f.Severity == Error && strings.HasSuffix(f.File, fmt.Sprintf("/m%d.sls", i)) && f.Minions != nil
		}) {
			t.Errorf("no error for %s in\n%s", text, textOf(report, root))
		}
	}
	t.Log(textOf(report, root))
}

func TestEveryPureFunctionExists(t *testing.T) {
	c := newCatalog()
	for name := range strings.FieldsSeq(pure) {
		if !c.has(executionKind, name) {
			t.Errorf("there is no %s", name)
		}
	}
}
