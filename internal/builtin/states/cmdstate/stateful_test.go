package cmdstate

import (
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestStatefulOutput(t *testing.T) {
	for _, c := range []struct{ stdout, changes, comment, fails string }{
		{"", "{}", "", ""},
		{"changed=no comment='all well'", "{}", "all well", ""},
		{"one\ntwo\nchanged=YES url=a?b=c", `{'changed': 'YES', 'url': 'a?b=c', 'stdout': 'one\ntwo'}`, "", ""},
		{`{"changed": 1, "comment": "done"}`, "{'changed': 1, 'stdout': ''}", "done", ""},
		{"[1]", "{}", "", "must be a JSON object"},
		{"changed=maybe", "{}", "", "boolean"},
		{"just words", "{'stdout': 'just words'}", "", "name=value"},
	} {
		r := state.Result{Changes: data.MapOf("stdout", c.stdout, "stderr", "")}
		err := interpret(&r)
		r.Changes.Delete("stderr")
		if data.Str(r.Changes) != c.changes || r.Comment != c.comment || (err == nil) != (c.fails == "") || (err != nil && !strings.Contains(err.Error(), c.fails)) {
			t.Errorf("%q: got %s, %q and error %v", c.stdout, data.Str(r.Changes), r.Comment, err)
		}
	}
}
