package e2e

import (
	"encoding/csv"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A formula is a row of formulas.tsv: states of a public formula, with one of its own pillars.
type formula struct {
	name, dir, sls string
	pillars        []string
}

// readFormulas skips the test unless FORMULAS names a folder with a checkout of each, and SALT_BIN is set.
func readFormulas(t *testing.T) (all []formula) {
	t.Helper()
	folder := os.Getenv("FORMULAS")
	if folder == "" || sandbox.SaltBin() == "" {
		t.Skip("set FORMULAS to the folder of the formulas, and SALT_BIN to that of Salt's programs")
	}
	dependOnSources(t)
	file, err := os.Open("testdata/formulas/formulas.tsv")
	must(t, err)
	defer file.Close()
	table := csv.NewReader(file)
	table.Comma = '\t'
	rows, err := table.ReadAll()
	must(t, err)
	for _, row := range rows[1:] {
		all = append(all, formula{row[0], filepath.Join(folder, path.Base(row[1])), row[3], strings.Split(row[4], ",")})
	}
	return all
}

// install returns a minion that serves the formula after /srv/salt, and has its pillars before /srv/pillar/last.sls.
func (f formula) install(t *testing.T, lower, saltBin string) masterless {
	const served = "/srv/formula"
	m := newMasterless(t, lower, saltBin, map[string]any{"file_roots": map[string]any{"base": []string{"/srv/salt", served}}}, f.dir+":"+served)
	var parts []string
	for i, pillar := range f.pillars {
		m.sh("copying a pillar", fmt.Sprintf("cp %s/%s /srv/pillar/part%d.sls", served, pillar, i))
		parts = append(parts, fmt.Sprint("part", i))
	}
	m.write("/srv/pillar/top.sls", "base: {'*': ["+strings.Join(append(parts, "last"), ", ")+"]}\n")
	m.write("/srv/pillar/last.sls", "")
	return m
}

// TestFormulasRender compares state.show_sls with real Salt's, and then the files that the templates give.
func TestFormulasRender(t *testing.T) {
	for _, f := range readFormulas(t) {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			salt, brine := f.install(t, "/", sandbox.SaltBin()), f.install(t, "/", "")
			theirs, ours := f.show(salt), f.show(brine)
			if diff := cmp.Diff(indented(t, theirs), indented(t, ours)); diff != "" {
				t.Errorf("state.show_sls (-Salt +Brine):\n%s", diff)
			}
			templates := templateStates(theirs)
			if templates.Len() == 0 {
				return
			}
			want, got := renderAll(salt, templates), renderAll(brine, templates)
			for key, state := range want.real.states {
				if ours := got.real.states[key]; ours.failed() || state.failed() || !ours.changed() {
					t.Errorf("%s should make a file:\nSalt:  %v\nBrine: %v", key, state.Comment, ours.Comment)
				}
			}
			got.wantSameFiles(t, want, nil)
			t.Logf("%d states rendered %d paths", templates.Len(), len(got.real.files.changedSince(got.start)))
		})
	}
}

func (f formula) show(m masterless) *data.Map {
	text, printed := m.call("state.show_sls", f.sls)
	value, err := data.ParseJSON(text)
	high, isMap := value.(*data.Map)
	if err != nil || !isMap || high.Len() == 0 {
		m.t.Fatalf("%s shows no states: %s%s", m.saltCall, printed.stdout, printed.stderr)
	}
	return high
}

// indented writes each id's states with their keys in order, since that of a template's context shows in its file.
func indented(t *testing.T, high *data.Map) map[string]string {
	all := map[string]string{}
	for id, declaration := range high.All() {
		modules, isMap := declaration.(*data.Map)
		if !isMap {
			modules = data.MapOf("", declaration)
		}
		for module, arguments := range modules.All() {
			text, err := data.JSON(arguments, data.JSONOptions{Indent: new(1)})
			must(t, err)
			all[data.Str(id)+" "+data.Str(module)] = string(text)
		}
	}
	return all
}

// templateStates returns the file states that render a template, freed of all that ties them to the host or each other.
func templateStates(high *data.Map) *data.Map {
	states := &data.Map{}
	for id, declaration := range high.All() {
		modules, _ := declaration.(*data.Map)
		items, _ := data.Items(modules.Value("file"))
		place := fmt.Sprintf("/rendered/%d-%s", states.Len(), strings.ReplaceAll(data.Str(id), "/", "_"))
		kept, function, renders := data.ListOf[data.Value](data.MapOf("name", place)), "", false
		for _, item := range items {
			argument, isMap := item.(*data.Map)
			if !isMap {
				function = data.Str(item)
				continue
			}
			name := data.Str(argument.Keys()[0])
			renders = renders || (name == "template" && data.Truthy(argument.Value(name)))
			if !state.IsGlobal(name) && !slices.Contains([]string{"name", "user", "group", "create"}, name) {
				kept.Items = append(kept.Items, argument)
			}
		}
		if renders {
			states.Set(id, data.MapOf("file."+function, kept))
		}
	}
	return states
}

func renderAll(m masterless, states *data.Map) trial {
	text, err := data.JSON(states, data.JSONOptions{})
	must(m.t, err)
	m.write("/srv/salt/templates.sls", "#!json\n"+string(text))
	m.write("/usr/local/sbin/dig", "#!/bin/sh\necho 192.0.2.1\n") // The openssh formula looks names up.
	m.sh("preparing to render", "mkdir /rendered; chmod +x /usr/local/sbin/dig")
	return trial{masterless: m, start: m.snapshot(nil), real: m.apply(nil, "templates")}
}
