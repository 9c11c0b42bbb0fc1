package extension

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestAFailingGrainCostsOnlyItself(t *testing.T) {
	r := newRig(t, `
-- grains/a_plain --
#!/bin/sh
echo '{"rack": 7}'
-- grains/b_crash.py --
import os
def first():
    os._exit(3)
def second():
    raise ValueError('no rack')
def third():
    return {'survived': True}
-- grains/c_list --
#!/bin/sh
echo '[1]'
-- grains/d_own.py --
import salt.modules.cmdmod, salt.modules.puppet
__salt__ = {'cmd.run': salt.modules.cmdmod._run_quiet}
def derived(grains):
    return {'os': grains['os'] + str(grains['rack']), 'ran': __salt__['cmd.run']('uname')}
def not_a_map():
    return 1
def _private():
    return {'private': True}
-- grains/e_declines.py --
def __virtual__():
    return False
def grain():
    return {'declined': False}
`)
	custom, problems := r.host.Grains(t.Context(), r.Grains())
	if want := fntest.Map(t, "{rack: 7, survived: true, os: Debian7, ran: [uname, false]}"); !data.Equal(custom, want) {
		t.Errorf("got %s", data.Repr(custom))
	}
	if len(problems) != 4 {
		t.Fatalf("got %v", problems)
	}
	expectText(t, problems[0].Error(), "_grains/b_crash", "exited with code 3")
	expectText(t, problems[1].Error(), "b_crash.py:5", "ValueError: no rack")
	expectText(t, problems[2].Error(), "_grains/c_list", "want a JSON object")
	expectText(t, problems[3].Error(), "_grains/d_own", "not_a_map() returned a int, want a dict or None")
}

func TestGrainsMergeDeeplyOnRequest(t *testing.T) {
	r := newRig(t, "grains_deep_merge: true\n-- grains/site --\n#!/bin/sh\necho '{\"site\": {\"b\": 2}}'\n")
	core := fntest.Map(t, "{site: {a: 1}, other: 1}")
	custom, _ := r.host.Grains(t.Context(), core)
	if data.Repr(custom) != "{'site': {'a': 1, 'b': 2}}" || data.Repr(core.Value("site")) != "{'a': 1}" {
		t.Errorf("got %s from %s", data.Repr(custom), data.Repr(core))
	}
}

func TestTimeLimits(t *testing.T) {
	r := newRig(t, `
extension_grains_timeout: 0.1
extension_pillar_timeout: 0.1
extension_load_timeout: 0.1
-- grains/slow --
#!/bin/sh
sleep 600
-- pillar/slow --
#!/bin/sh
sleep 600
-- modules/slow.py --
while True:
    pass
`)
	_, problems := r.host.Grains(t.Context(), r.Grains())
	expectText(t, fmt.Sprint(problems), "_grains/slow", "timed out after 100ms (extension_grains_timeout)")
	_, _, err := r.host.Pillar(t.Context(), r, "slow", nil, fn.Args{})
	expectText(t, fmt.Sprint(err), "_pillar/slow", "extension_pillar_timeout")
	r.ExpectError(t, "slow.f", "", "extension_load_timeout")
}

const externalPillars = `
-- pillar/site.py --
def __virtual__():
    global ROLE
    ROLE = __grains__['role']
    return ROLE != 'banned'
def ext_pillar(minion_id, pillar, prefix, suffix=''):
    earlier = __context__.get('id')
    __context__['id'] = minion_id
    return {'site': [prefix + minion_id + suffix, ROLE, pillar['n'], __pillar__['n'], earlier]}
-- pillar/plain.py --
def ext_pillar(minion_id, pillar):
    return {'id': minion_id}
-- pillar/leaky.py --
def ext_pillar(minion_id, pillar):
    return {}[pillar['password']]
-- pillar/inplace.py --
def ext_pillar(minion_id, pillar):
    pillar['added'] = 1
-- pillar/empty.py --
-- pillar/listing.py --
def ext_pillar(minion_id, pillar):
    return [pillar]
-- pillar/tool --
#!/bin/sh
echo "{\"tool\": \"$BRINE_ID $BRINE_ARG_1\"}"
`

func TestOneMinionsPillarNeverReachesAnother(t *testing.T) {
	r := newRig(t, externalPillars)
	r.OptsMap.Set("__role", "master")
	var minions sync.WaitGroup
	for n := range 200 {
		minions.Go(func() {
			id, role := fmt.Sprint("m", n), []string{"web", "db", "banned"}[n%3]
			env := &fntest.Env{OptsMap: data.MapOf("id", id), GrainsMap: data.MapOf("role", role), Registry: r.Registry}
			args := fn.Args{Positional: []data.Value{"<"}, Keyword: data.MapOf("suffix", ">")}
			got, found, err := r.host.Pillar(t.Context(), env, "site", data.MapOf("n", n), args)
			want := data.MapOf("site", data.ListOf[data.Value]("<"+id+">", role, n, n, nil))
			if !found || (role == "banned") != (err != nil) || (err == nil && !data.Equal(got, want)) {
				t.Errorf("%s, a %s, got %s, %v", id, role, data.Repr(got), err)
			}
		})
	}
	minions.Wait()
}

func TestPillarResultsAndErrors(t *testing.T) {
	r := newRig(t, externalPillars)
	run := func(name string, args ...data.Value) (string, bool, error) {
		got, found, err := r.host.Pillar(t.Context(), r, name, data.MapOf("password", "hunter2"), fn.Args{Positional: args})
		return data.Repr(got), found, err
	}
	if got, _, err := run("tool", "x"); got != "{'tool': 'web1 x'}" {
		t.Errorf("got %s, %v", got, err)
	}
	if got, _, err := run("inplace"); got != "{'added': 1}" {
		t.Errorf("got %s, %v", got, err)
	}
	if _, found, err := run("absent"); found || err != nil {
		t.Errorf("got %v, %v", found, err)
	}
	for name, want := range map[string]string{
		"leaky":   "leaky.py:2): KeyError",
		"empty":   "empty.py): it has no function ext_pillar",
		"listing": "listing.py): it returned a list, want a dict",
	} {
		_, found, err := run(name)
		failure, _ := errors.AsType[*Error](err)
		if want = "extension _pillar/" + name + " (" + r.dir + "/pillar/" + want; !found || failure == nil || failure.Brief() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func BenchmarkPillar(b *testing.B) {
	r := newRig(b, externalPillars)
	r.OptsMap.Set("__role", "master")
	env, pillar := &fntest.Env{OptsMap: data.MapOf("id", "web1")}, fntest.Map(b, "{users: {ann: {uid: 1000, groups: [a, b]}}, port: 80}")
	run := func() {
		if _, _, err := r.host.Pillar(b.Context(), env, "plain", pillar, fn.Args{}); err != nil {
			b.Fatal(err)
		}
	}
	for run(); b.Loop(); {
		run()
	}
}
