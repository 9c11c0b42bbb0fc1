package acl_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/fleet/master/acl"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

func TestACallIsAllowedWholeOrNotAtAll(t *testing.T) {
	table, _, err := acl.ParseTable(fntest.Map(t, `
lb\d:
  - test.ping|test.echo
  - G@role:web: [cmd.*]
  - N@stores: [cmd.run]
  - db*:
      - grains.get: {args: [role|site, null], kwargs: {delimiter: ":"}}
.*: [sys.doc]`))
	if err != nil {
		t.Fatal(err)
	}
	facts := map[string]target.Facts{
		"web1": {ID: "web1", Grains: data.MapOf("role", "web")}, "web2": {ID: "web2"},
		"db1": {ID: "db1", Grains: data.MapOf("role", "db")},
	}
	for call, want := range map[string]bool{
		"lb1 web1,web2 test.ping":                           true,
		"lb1 web1 test.ping_more":                           false,
		"xlb1 web1 test.ping":                               false,
		"xlb1 web1 sys.doc":                                 true,
		"lb1 web1,db1 cmd.run":                              true,
		"lb1 web1,db1 cmd.shell":                            false,
		"lb1 web1,web2 cmd.run":                             false, // web2 is unknown.
		"lb1 db1 grains.get role x delimiter=:":             true,
		"lb1 db1 grains.get roles x delimiter=:":            false,
		"lb1 db1 grains.get role x":                         false,
		"lb1 db1 grains.get key=role default=x delimiter=:": false,
	} {
		words := strings.Fields(call)
		var minions []target.Facts
		for id := range strings.SplitSeq(words[1], ",") {
			minions = append(minions, facts[id])
		}
		rights := acl.Rights{Rules: table.For(words[0])}
		may := rights.Reach(acl.Call{Function: words[2], Args: fn.ParseWords(words[3:], nil)}).On(data.MapOf("stores", "db*"))
		if got := !slices.ContainsFunc(minions, func(f target.Facts) bool { return !may(f) }); got != want {
			t.Errorf("%s: allowed is %v, want %v", call, got, want)
		}
	}
}

func TestAMalformedRuleIsAnError(t *testing.T) {
	for _, table := range []string{
		"{'(': [a]}", "{a: b}", "{a: ['(']}", "{a: [1]}", "{a: [{'b and': [c]}]}", "{a: [{'': [c]}]}",
		"{a: [{b: [{c: {arg: [x]}}]}]}", "{a: [{b: [{c: {args: x}}]}]}", "{a: [{b: [{c: {args: ['(']}}]}]}", "{a: [{b: [{c: null}]}]}",
	} {
		if _, key, err := acl.ParseTable(fntest.Map(t, table)); err == nil || key == "" {
			t.Errorf("%s gave the key %q and the error %v", table, key, err)
		}
	}
}
