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

func TestNamesStayBelowProcSys(t *testing.T) {
	for name, want := range map[string]string{
		"vm.swappiness":                   "/proc/sys/vm/swappiness",
		"net.ipv4.conf.eth0/10.rp_filter": "/proc/sys/net/ipv4/conf/eth0.10/rp_filter",
		"net/ipv4/conf/eth0.10/rp_filter": "/proc/sys/net/ipv4/conf/eth0.10/rp_filter",
		"vm.//.x":                         "", "vm/../x": "", "/x": "", "": "", "a=b": "", "#a": "", "a\nb": "",
	} {
		if s, err := NewSetting(name, "1"); s.path != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v", name, s.path, err)
		}
	}
}

func TestEdit(t *testing.T) {
	s, _ := NewSetting("a.b", "1 2\n")
	for before, want := range map[string]string{
		"a.b=1\t2\r\n":            "a.b=1\t2\r\n",
		"# a.b = 0\na.bc = 0":     "# a.b = 0\na.bc = 0\na.b = 1 2\n",
		"a.b = 1 2\nx\na/b = 3\n": "a.b = 1 2\nx\na.b = 1 2\n",
	} {
		if got := s.edit(before); got != want {
			t.Errorf("%q became %q, want %q", before, got, want)
		}
	}
}
