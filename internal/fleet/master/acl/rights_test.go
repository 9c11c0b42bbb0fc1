package acl_test

import (
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/fleet/master/acl"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

func signatures(_, function string) []fn.Param {
	return map[string][]fn.Param{
		"manage.up":    {{Name: "tgt"}, {Name: "tgt_type", Alias: "expr_form"}},
		"cmd.run":      {{Name: "cmd"}, {Name: "cwd"}},
		"state.single": {{Name: "fun"}, {Name: "name"}},
	}[function]
}

// S09: each call is the client, if any, a function and its arguments, and is tried on web1.
func TestRightsHoldOnTheCallThatWillRun(t *testing.T) {
	for settings, calls := range map[string]map[string]bool{
		"rules: ['.*']": {"cmd.run id": true, "state.high": true, "runner manage.up": false, "saltutil.runner manage.up": false},
		"rules: ['@runner', {'@key': [list.*]}]": {
			"runner manage.up": true, "test.ping": false, "wheel key.list_all": true, "wheel key.delete": false,
			"runner salt.cmd test.ping": false, "runner audit.export": false, "runner manage.down removekeys=True": false, "runner manage.down": true,
		},
		"{rules: ['.*'], barred: ['(?!test[.]).*']}": {"test.ping": true, "cmd.run id": false},
		"rules: ['.*', '@runner']":                   {"runner salt.cmd cmd.run": true, "runner event.send a": true, "wheel key.list_all": false},
		"rules: [file.read, '@salt', {'@runner': [{event.send: {args: [ci/.*]}}]}]": {
			"runner salt.cmd file.read": false, "runner event.send ci/done": true, "runner event.send salt/auth": false,
		},
		"rules: ['@jobs', '@wheels']": {"runner jobs.active": true, "runner jobsx.active": false, "wheel key.delete": true},
		"rules: [{'@runner': [{manage.up: {kwargs: {tgt_type: glob}}}]}]": {
			"runner manage.up a glob": true, "runner manage.up a pillar": false, "runner manage.up expr_form=glob": true,
			"runner manage.up tgt_type=glob expr_form=pillar": false, "runner manage.up a": false, "wheel manage.up a glob": false,
		},
		"rules: [{'*': [{cmd.run: {args: [id]}}]}]": {
			"cmd.run id": true, "cmd.run cmd=id": true, "cmd.run id timeout=3": true,
			"cmd.run cmd=ids": false, "cmd.run id cmd=ls": false, "cmd.run id /tmp": false, "cmd.run id env=x": false,
		},
		"rules: [{web*: [test.*, state.*, mine.*, schedule.*, publish.*]}, '@runner']": {
			"state.apply web": true, "state.apply web pillar=__slot__:salt:cmd.run(id)": false,
			"state.single cmd.run id": false, "state.template_str x": false, "state.high": false,
			"test.try test.ping": true, "test.try module=cmd.run cmd=id": false, "test.cross_test test.cross_test [cmd.run]": false,
			"mine.send test.ping": true, "mine.send test.ping mine_function=cmd.run": false,
			"mine.update": true, "mine.update mine_functions=[cmd.run]": false,
			"schedule.add a function=test.ping": true, "schedule.add a function=cmd.run": false, "schedule.add a function=test.ping fun=cmd.run": false,
			"schedule.modify a seconds=5": true, "schedule.modify a job_args=[id]": false,
			"publish.publish db1 test.ping": false, "publish.runner manage.up": true, "publish.runner salt.cmd cmd.run": false,
			"publish.runner manage.down [True]": false, "runner salt.cmd test.ping": false,
		},
		"rules: [{web*: [test.*]}, {db*: [cmd.*]}]": {"test.cross_test cmd.run": false},
		"rules: [{web*: [{state.single: {args: [pkg.installed, '.*']}}]}]": {
			"state.single pkg.installed vim": true, "state.single name=vim fun=pkg.installed test=True": true, "state.single cmd.run id": false,
			"state.single pkg.installed vim onlyif=id": false, "state.single pkg.installed __slot__:salt:cmd.run(id)": false,
		},
		"{rules: ['.*', '@runner'], barred: [cmd, file.write]}": {
			"test.ping": true, "cmd.run id": false, "file.write": false, "file.read": true,
			"test.try cmd.run": false, "state.single cmd.run id": false, "runner salt.cmd cmd.run": false, "runner salt.cmd test.ping": false,
		},
	} {
		given := fntest.Map(t, settings)
		rules, err := acl.Parse(given.Value("rules"))
		barred, failure := acl.ParseNames(given.Value("barred"))
		if err != nil || failure != nil {
			t.Fatal(settings, err, failure)
		}
		rights := acl.Rights{Rules: rules, Barred: barred, Signatures: signatures}
		for call, want := range calls {
			words, client := strings.Fields(call), ""
			if words[0] == acl.Runner || words[0] == acl.Wheel {
				client, words = words[0], words[1:]
			}
			reach := rights.Reach(acl.Call{Client: client, Function: words[0], Args: fn.ParseWords(words[1:], nil)})
			if got := reach.On(nil)(target.Facts{ID: "web1"}); got != want {
				t.Errorf("%s: %s: allowed is %v, want %v", settings, call, got, want)
			}
		}
	}
}

func TestUsersGetTheRulesOfTheirNamesAndGroups(t *testing.T) {
	users, _, err := acl.ParseUsers(fntest.Map(t, `{^filename: /a, j.doe: [a], dev*: [b], 'ops_\d+': [c], wheel%: [d], '*': [e]}`), true)
	if err != nil {
		t.Fatal(err)
	}
	for who, want := range map[string]string{
		"j.doe": "['a']", "J.Doe": "[]", "jxdoe": "['e']", "devon wheel": "['b', 'd']", "de": "['e']", "ops_1": "['c']", "ops_1x": "['e']",
		"x wheel": "['d', 'e']", "wheel%": "['e']", ".*": "['e']",
	} {
		words := strings.Fields(who)
		if _, typed, _ := users.For(words[0], words[1:], false); data.Repr(data.ListOf(typed...)) != want {
			t.Errorf("%s has %v, want %s", who, typed, want)
		}
	}
	if _, typed, _ := users.For("j.doe", nil, true); len(typed) != 2 {
		t.Errorf("with permissive_acl, j.doe has %v", typed)
	}
	for _, malformed := range []string{
		"{a: ['@']}", "{a: ['@run ner']}", "{a: [{b: ['@runner']}]}", "{a: ['*']}", "{'a(': []}", "{a: null}", "{a: [{b: [{c: {args: [[x]]}}]}]}",
	} {
		if _, key, err := acl.ParseUsers(fntest.Map(t, malformed), true); err == nil || key == "" {
			t.Errorf("%s gave the key %q and the error %v", malformed, key, err)
		}
	}
}
