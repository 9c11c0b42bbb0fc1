package sysctl

import (
	"strconv"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func TestGetOnlyReads(t *testing.T) {
	stub := tooltest.Install(t, "sysctl", `[ "$2" = vm.x ] && printf '1\t2\n' && exit; echo cannot stat >&2; exit 1`)
	env := fntest.New(Register)
	env.Expect(t, "sysctl.get", "vm.x", `"1\t2"`)
	if got, err := env.Call(t, "sysctl.get", strconv.Quote(tooltest.Hostile)); err != nil || got.Value != "cannot stat" || got.Retcode != 1 {
		t.Errorf("got %v, %v for an unknown name", got, err)
	}
	env.ExpectError(t, "sysctl.get", "vm.x=1", "would set")
	env.ExpectError(t, "sysctl.get", "--system", "dash")
	stub.ExpectLast(t, "-n", tooltest.Hostile)
}

func TestShow(t *testing.T) {
	tooltest.Install(t, "sysctl", `printf 'a.b = x = y\nempty = \nc = 1\n'; echo denied >&2`)
	root := tooltest.Root(t, map[string]string{"conf": "# a = 1\n; b = 1\n c=2 \r\nodd\n"})
	env := fntest.New(Register)
	env.Expect(t, "sysctl.show", "", "{a.b: x = y, empty: '', c: '1'}")
	env.Expect(t, "sysctl.show", root+"/conf", "{c: '2'}")
	env.Expect(t, "sysctl.show", root+"/none", "[]")
}
