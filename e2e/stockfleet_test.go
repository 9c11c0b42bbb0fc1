package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Every release in SALT_BIN is in one fleet with Brine's minions, and is driven through REST.
func TestStockReleasesShareAFleet(t *testing.T) {
	t.Parallel()
	all := releases(t)
	f := newRESTFleet(t, nil, map[string]string{
		"pillar/top.sls":  "base: {'*': [word]}",
		"pillar/word.sls": "word: for-{{ grains.id }}",
		"salt/app.sls":    "{{ pillar.out }}/{{ grains.id }}: {file.managed: [source: salt://word.j2, template: jinja]}",
		"salt/word.j2":    "{{ pillar.word }}",
	})
	settings := stockSettings(f.Fleet, all...)
	settings.Set("file_roots", data.MapOf("base", data.ListOf(filepath.Join(f.Master.Dir, "salt"))))
	f.write("master.d/stock.conf", data.Str(settings))
	must(t, f.Master.Stop())
	must(t, f.StartMaster(f.patient()))
	ids := []string{"web1", "web2"}
	for _, r := range all {
		id := "stock" + r.version
		minion := f.addMinion(id)
		must(t, f.UseSalt(minion, r.bin))
		must(t, minion.Start())
		ids = append(ids, id)
	}
	must(t, f.AwaitConnected(f.patient(), ids...))
	f.alice = f.login("alice")

	out := t.TempDir()
	f.run(fmt.Sprintf(`"client": "local", "tgt": "*", "fun": "state.apply", "arg": ["app"], "kwarg": {"pillar": {"out": %q}}`, out), `"result": true`)
	for _, id := range ids {
		text, err := os.ReadFile(filepath.Join(out, id))
		must(t, err)
		if diff := cmp.Diff("for-"+id, strings.TrimSpace(string(text))); diff != "" {
			t.Errorf("the file of %s (-want +got):\n%s", id, diff)
		}
	}
	for _, r := range all {
		id := "stock" + r.version
		f.run(`"client": "local", "tgt": "role:role-of-`+id+`", "tgt_type": "grain", "fun": "test.version"`, `[{"`+id+`": "`+r.version+`"}]`)
		f.run(`"client": "runner", "fun": "manage.versions"`, `"`+id+`": "<[^"]*>`+r.version)
	}
}
