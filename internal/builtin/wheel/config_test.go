package wheel

import (
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

func TestSecretsInTheConfigurationAreMasked(t *testing.T) {
	const text = `
sharedsecret: HIDE
auth.ldap.bindpw: HIDE
auth.ldap.server: keep
consul.token: HIDE
mysql.pass: 987654
gitfs_passphrase: HIDE
gitfs_remotes:
  - https://HIDE@keep.test/a.git
  - https://u:HI/DE@HIDE@keep.test/b.git: [{password: HIDE}, {root: keep}]
ext_pillar: [{cmd_json: 'curl https://keep.test/?token=HIDE'}]
vault: {url: keep, auth: {role_id: HIDE}}
s3: {key: HIDE, bucket: keep}
pillar: {anything: HIDE}
external_auth: {pam: {keep: [.*]}}
nodegroups: {passive: keep}
reactor: [{salt/key: [keep]}]
saltgui_templates: {one: {key: keep}}
`
	opts, err := yaml.Load([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	before := data.Repr(opts)
	shown := data.Repr(withoutSecrets(opts.(*data.Map)))
	if strings.Contains(shown, "HI") || strings.Contains(shown, "987654") || strings.Count(shown, "keep") != strings.Count(text, "keep") {
		t.Errorf("got %s", shown)
	}
	if data.Repr(opts) != before {
		t.Error("the configuration itself was changed")
	}
}
