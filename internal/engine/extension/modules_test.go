package extension

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const site = `
-- modules/site.py --
import logging, os, subprocess, sys
from os.path import join
from salt.exceptions import CommandExecutionError, SaltInvocationError
__func_alias__ = {'list_': 'list'}
__outputter__ = {'echo': 'txt'}
__opts__ = {'site.colour': 'blue', 'id': 'overridden'}
def __init__(opts):
    __context__['first'] = opts['id']
def echo(value, times=2, *rest, **named):
    """Return the value."""
    return value
def list_():
    return [__grains__['os'], __pillar__['port'], __opts__['id'], __opts__['site.colour'], __context__['first']]
def noisy():
    print('{"value": 1}\u00e9'); sys.stderr.write('x' * 100000); os.system('echo hello; cat')
    logging.getLogger(__name__).warning('disk %s', 'full'); logging.getLogger(__name__).trace('quiet')
    return 'clean'
def failing():
    __context__['retcode'] = 3
    return 'partly'
def run(*args, **kwargs):
    return __salt__['cmd.run'](*args, **kwargs)
def refuse():
    raise CommandExecutionError('no such site')
def divide():
    return 1 / 0
def spoil():
    __grains__['os'] = 'spoilt'; os.chdir('/proc')
    return __grains__['os'], os.getcwd()
def where():
    return __grains__['os'], os.getcwd() == '/proc'
def unsendable():
    return object()
def _private():
    pass
`

func TestPythonModulesSeeWhatSaltInjects(t *testing.T) {
	r := newRig(t, site)
	r.Expect(t, "site.list", "", "[Debian, 80, web1, blue, web1]")
	r.Expect(t, "site.noisy", "", "clean")
	if log := r.log.String(); !strings.Contains(log, `level=WARN msg="disk full" extension=_modules/site`) || strings.Contains(log, "quiet") {
		t.Errorf("log: %s", log)
	}
	if got, _ := r.Call(t, "site.failing", ""); got.Retcode != 3 || got.Value != "partly" {
		t.Errorf("got %+v", got)
	}
	if got, _ := r.Call(t, "site.echo", "1"); got.Retcode != 0 || got.Outputter != "txt" {
		t.Errorf("got %+v", got)
	}
	r.value(t, "site.spoil", "")
	if got := data.Repr(r.value(t, "site.where", "")); got != "('Debian', False)" {
		t.Errorf("a call left %s to the next", got)
	}

	for _, hidden := range []string{"site._private", "site.join", "site.list_"} {
		r.ExpectError(t, hidden, "", "is not available")
	}
	f, err := r.Registry.Find("site.echo")
	if err != nil {
		t.Fatal(err)
	}
	rest, keyword := f.Variadic()
	if p := f.Params(); f.Doc() != "Return the value." || len(p) != 2 || !p[0].Required || p[1].Default != 2 || rest.Name+keyword.Name != "restnamed" {
		t.Errorf("got %q, %+v, %s, %s", f.Doc(), p, rest.Name, keyword.Name)
	}
}

func TestPythonErrorsSayWhatAndWhere(t *testing.T) {
	r := newRig(t, site+`
-- modules/typo.py --
def f(:
-- modules/needy.py --
import salt.utils.vmware
-- modules/picky.py --
def __virtual__():
    return False, 'only on ' + __grains__['os'].upper()
`)
	r.ExpectError(t, "site.divide", "", "modules/site.py:26): ZeroDivisionError: division by zero")
	r.ExpectError(t, "site.echo", "", "Passed invalid arguments to site.echo: missing a required argument: 'value'")
	r.ExpectError(t, "site.ehco", "", "Did you mean 'site.echo'?")
	r.ExpectError(t, "site.unsendable", "", "a value of type object cannot be sent")
	r.ExpectError(t, "typo.f", "", "typo.py:1): SyntaxError")
	r.ExpectError(t, "needy.f", "", "needy.py:1): ModuleNotFoundError: No module named 'salt.utils.vmware'")
	r.ExpectError(t, "picky.f", "", "__virtual__ returned False: only on DEBIAN")
	if _, err := r.Call(t, "site.refuse", ""); err == nil || err.Error() != "no such site" {
		t.Errorf("got %v", err)
	}
}

func TestValuesKeepTheirTypes(t *testing.T) {
	r := newRig(t, site+`
-- modules/types.py --
import collections, datetime
def show(value):
    return repr(value)
def made():
    return [collections.OrderedDict(b=1, a=2), {3}, datetime.date(2020, 1, 2), range(2)]
`)
	value := data.MapOf("z", 1, "y", 1.0, 3, []byte{0, 0xff}, nil, data.Tuple{true, data.Tuple{}},
		data.Tuple{1, "k"}, data.MapOf(tagKey, data.ListOf("bytes", "")), 2.5, data.ListOf[data.Value]("é\n😀", "\xff", math.Inf(1), math.MaxInt))
	for _, name := range []string{"site.echo", "types.show"} {
		got, err := fn.Call(t.Context(), r, name, value)
		if want := data.Repr(value); err != nil || data.Str(got) != want {
			t.Errorf("%s: got %s, %v; want %s", name, data.Str(got), err, want)
		}
	}
	made := r.value(t, "types.made", "").(*data.List)
	if data.Repr(made) != "[{'b': 1, 'a': 2}, [3], '2020-01-02', [0, 1]]" || !made.Items[0].(*data.Map).Ordered {
		t.Errorf("got %s", data.Repr(made))
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"value":{"__brine__":["dict",[1,{"__brine__":["tuple",[{"__brine__":["bytes","AA=="]}]]}]]}}`))
	f.Add([]byte(`{"value":{"__brine__":["ordered",[[],1,2]]}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		message, err := decode(line)
		if err != nil {
			return
		}
		if line, err = encode(message); err != nil {
			return // The tags made it too deep.
		}
		if again, err := decode(line); err != nil || data.Repr(again) != data.Repr(message) {
			t.Errorf("%s came back as %s, %v", data.Repr(message), data.Repr(again), err)
		}
	})
}

func TestCommandsFromPythonGetNoShellUnlessAsked(t *testing.T) {
	r := newRig(t, site)
	r.Expect(t, "site.run", "a;b", "[a;b, false]")
	r.Expect(t, "site.run", "a;b, null", "[a;b, false]")
	r.Expect(t, "site.run", "a;b, true", "[a;b, true]")
	r.Expect(t, "site.run", "a;b, '**': {python_shell: true}", "[a;b, true]")
	r.ExpectError(t, "site.run", "", `missing required argument "cmd"`)
	if got, _ := r.Call(t, "site.run", "'false'"); got.Retcode != 1 {
		t.Errorf("the command's failure was lost: %+v", got)
	}
}

func TestModulesOverrideFunctionByFunction(t *testing.T) {
	r := newRig(t, `
-- modules/mytest.py --
import salt.modules.test
__virtualname__ = 'test'
def __virtual__():
    return __virtualname__
def version():
    return 'custom, not ' + salt.modules.test.version()
-- modules/computed.py --
def __virtual__():
    return __grains__['os'].lower()
def f():
    return 1
-- modules/cmd.py --
raise SystemExit(1)
-- modules/pack/__init__.py --
from .inner import g
__load__ = ['g']
def left_out():
    pass
-- modules/pack/inner.py --
import computed, helper
def g():
    return computed.f() + helper.two()
-- utils/helper.py --
def two():
    return 2
`)
	r.Expect(t, "test.version", "", "custom, not built in")
	r.Expect(t, "test.ping", "", "true")
	r.Expect(t, "cmd.run", "ls", "[ls, true]")
	r.Expect(t, "debian.f", "", "1")
	r.Expect(t, "pack.g", "", "3")
	r.Registry.Keep(func(name string) bool { return !strings.HasPrefix(name, "debian.") })
	r.ExpectError(t, "debian.f", "", "is not available")
	for name, want := range map[string]bool{"pack": true, "pack.g": true, "cmd": true, "pack.f": false, "debian.f": false, "pac": false} {
		if r.Registry.Provides(t.Context(), r, name) != want {
			t.Errorf("Provides(%s) is not %v", name, want)
		}
	}
	want := []string{"cmd.run", "pack.g", "test.call", "test.ping", "test.version"}
	if got := r.Registry.List(t.Context(), r); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPythonStartsOnlyForItsOwnFunctions(t *testing.T) {
	r := newRig(t, `extension_python: $ROOT/var/lib/brine/minion/extmods/python
-- python --
#!/bin/sh
touch "$0.started"; echo too old >&2; exit 7
-- modules/site.py --
def __virtual__():
    return __opts__.get('test')
-- modules/tool --
#!/bin/sh
echo '["f"]'
`)
	r.Expect(t, "test.ping", "", "true")
	r.Expect(t, "tool.f", "", "[f]")
	r.host.Grains(t.Context(), r.Grains())
	if _, err := os.Stat(filepath.Join(r.dir, "python.started")); err == nil {
		t.Error("Python was started")
	}
	r.ExpectError(t, "site.f", "", "exited with code 7: too old")
}

func TestNestedCallsNeedNoFreeWorker(t *testing.T) {
	r := newRig(t, `extension_workers: 1
-- modules/a.py --
from concurrent.futures import ThreadPoolExecutor
def __virtual__():
    return 'b.raises' in __salt__ and 'nobody.home' not in __salt__
def count(n):
    return n and 1 + __salt__['test.call']('a.count', n - 1)
def catches():
    try:
        __salt__.b.raises(object())
    except KeyError:
        return __context__['seen']
def threads():
    return list(ThreadPoolExecutor(8).map(lambda n: __salt__['cmd.run'](str(n))[0], range(200))) == list(map(str, range(200)))
-- modules/b.py --
def __virtual__():
    return 'a.count' in __salt__ or True
def raises(thing):
    __context__['seen'] = __utils__['helper.name']() + str(__utils__['stringutils.to_num']('1.50'))
    raise KeyError(thing)
-- utils/helper.py --
def name():
    return __opts__['id']
`)
	r.Expect(t, "a.count", "3", "3")
	r.Expect(t, "a.catches", "", "web11.5")
	r.Expect(t, "a.threads", "", "true")
	r.ExpectError(t, "a.count", "100", "nested more than 8 deep")
}

func TestExecutableModules(t *testing.T) {
	r := newRig(t, `module_dirs: [$ROOT/var/lib/brine/minion/extmods/first]
-- first/tool.sh --
#!/bin/sh
case $1 in
  "") echo '{"greet": "Say hello.", "request": null, "partly": "", "dies": "", "chats": ""}' ;;
  greet) echo "\"$BRINE_ARG_word $BRINE_ARG_1 from $BRINE_ID\"" ;;
  request) cat ;;
  partly) echo 1; exit 3 ;;
  dies) echo no disk >&2; exit 4 ;;
  chats) echo hello ;;
esac
-- modules/tool --
#!/bin/sh
exit 1
-- modules/mute --
#!/bin/sh
`)
	r.Expect(t, "tool.greet", "'$(id); -x', '**': {word: hi}", "hi $(id); -x from web1")
	r.Expect(t, "tool.request", "1, '**': {a: [b]}", "{id: web1, test: false, args: [1], kwargs: {a: [b]}, grains: {os: Debian}, pillar: {port: 80}}")
	if got, err := r.Call(t, "tool.partly", ""); err != nil || got.Value != 1 || got.Retcode != 3 {
		t.Errorf("got %+v, %v", got, err)
	}
	r.ExpectError(t, "tool.dies", "", "tool.sh): exited with code 4: no disk")
	r.ExpectError(t, "tool.chats", "", "its output is not JSON")
	r.ExpectError(t, "mute.f", "", "it must print its functions")
}

func TestRunnersPrintToTheirCaller(t *testing.T) {
	r := newRig(t, `
-- runners/deploy.py --
def go():
    print('step', 1)
    __jid_event__.fire_event({'message': 'step 2'}, 'progress')
    print('done', end='')
    return __salt__['test.version']()
`)
	r.Registry = r.host.Runners(builtins())
	r.Expect(t, "deploy.go", "", "built in")
	if !slices.Equal(r.Notices, []string{"step 1", "step 2", "done"}) {
		t.Errorf("got %q", r.Notices)
	}
	write(t, filepath.Join(r.dir, "runners/deploy.py"), "def go(): return 'edited'")
	r.Expect(t, "deploy.go", "", "edited")
}

func BenchmarkWarmCall(b *testing.B) {
	r := newRig(b, site)
	for _, name := range []string{"site.echo", "site.run", "cmd.run"} {
		b.Run(name, func(b *testing.B) {
			r.value(b, name, "x")
			for b.Loop() {
				if _, err := fn.Call(b.Context(), r, name, "x"); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
