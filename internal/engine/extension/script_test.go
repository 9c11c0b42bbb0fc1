package extension

import (
	"errors"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const helpers = `
-- utils/sums.py --
def double(n):
    return 2 * n
-- modules/site.py --
def broken():
    return {}['secret']
`

func (r *rig) script(text string) render.Request {
	return render.Request{Env: r.Env, Saltenv: "dev", SLS: "a", Path: "a/init.sls", Text: []byte(text), Context: data.MapOf("colour", "red")}
}

func TestThePyRendererSeesSaltsNames(t *testing.T) {
	r := newRig(t, helpers)
	got, err := render.Render(t.Context(), r.script(`#!py
import salt.utils.json
import sums
def run():
    return {'z': [__grains__['os'], pillar['port'], __opts__['id'], __env__, saltenv, __sls__, colour],
            'a': [__salt__['test.ping'](), salt['test.version'](), sums.double(2), __utils__['sums.double'](3)]}
`))
	want := "{'z': ['Debian', 80, 'web1', 'dev', 'dev', 'a', 'red'], 'a': [True, 'built in', 4, 6]}"
	if err != nil || data.Repr(got) != want {
		t.Errorf("got %s, %v", data.Repr(got), err)
	}
}

func TestThePyTemplateEngineGivesText(t *testing.T) {
	r := newRig(t, helpers)
	got, err := render.Text(t.Context(), "py", r.script("def run():\n    return context['colour'] + ' ' + __env__\n"))
	if err != nil || got != "red dev" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err = render.Text(t.Context(), "py", r.script("def run(): pass\n")); err == nil {
		t.Fatal("None was taken as text")
	}
	expectText(t, err.Error(), "run() returned a NoneType, want text")
}

func TestFaultsInScriptsArePlacedAndBriefHasNoValues(t *testing.T) {
	r := newRig(t, helpers)
	for text, want := range map[string]string{
		"def run():\n    return {}['secret']\n":           "a/init.sls, line 3: KeyError",
		"secret = (\n":                                    "a/init.sls, line 2: SyntaxError",
		"secret = 1\n":                                    "a/init.sls: NameError",
		"def run():\n    __salt__['site.broken']()\n":     "modules/site.py:2",
		"import os\ndef run():\n    os._exit(3) # secret": "a/init.sls: exited with code 3",
	} {
		_, err := render.Render(t.Context(), r.script("#!py\n"+text))
		if _, ok := errors.AsType[*render.Error](err); !ok || !strings.HasSuffix(render.Brief(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestOnlyAFilesOwnTextIsRun(t *testing.T) {
	r := newRig(t, helpers)
	request := r.script("#!jinja|py\ndef run():\n    return '{{ colour }}'\n")
	if got, err := render.Render(t.Context(), request); err != nil || got != "{{ colour }}" {
		t.Errorf("got %v, %v", got, err)
	}
	request.Path = ""
	if _, err := render.Render(t.Context(), request); err == nil {
		t.Error("a bare string was run")
	}
}
