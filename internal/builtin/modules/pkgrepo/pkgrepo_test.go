package pkgrepo

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newKey(t *testing.T) (public, secret []byte, fingerprint string) {
	entity, err := openpgp.NewEntity("Archive", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must(t, err)
	var a, b bytes.Buffer
	must(t, entity.Serialize(&a))
	must(t, entity.SerializePrivate(&b, nil))
	return a.Bytes(), b.Bytes(), fmt.Sprintf("%X", entity.PrimaryKey.Fingerprint)
}

// newApt has a Launchpad that names one fingerprint, and a key server that always gives one answer.
func newApt(t *testing.T, files map[string]string, fingerprint string, answer []byte) *Apt {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/pks/lookup":
			_, _ = w.Write(answer)
		case "/~team/+archive/ubuntu/tools":
			_, _ = fmt.Fprintf(w, `{"signing_key_fingerprint": %q}`, fingerprint)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	env := fntest.New()
	env.GrainsMap = data.MapOf("os", "Ubuntu", "oscodename", "noble")
	return &Apt{env: env, dir: filepath.Join(tooltest.Root(t, files), "apt"), launchpad: server.URL, ppaKeyServer: strings.Replace(server.URL, "http", "hkp", 1)}
}

// configure applies a definition, and checks that it is then in force.
func configure(t *testing.T, r Repos, name string, d Definition) error {
	t.Helper()
	edit, err := r.Configure(name, d)
	if err == nil {
		_, err = edit.Apply(t.Context())
	}
	if again, _ := r.Configure(name, d); err == nil && again.Apply != nil {
		t.Errorf("%s is still to be configured", name)
	}
	return err
}

func remove(t *testing.T, r Repos, name string) error {
	t.Helper()
	edit, err := r.Remove(name, nil)
	if err == nil {
		_, err = edit.Apply(t.Context())
	}
	return err
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, _ := readIfThere(path); got != want {
		t.Errorf("%s: got %q, want %q", path, got, want)
	}
}

const line = "deb https://example.com/debian stable main"

func TestOnlyTheKeyThatWasAskedForIsTrusted(t *testing.T) {
	wanted, _, fingerprint := newKey(t)
	other, _, _ := newKey(t)
	apt := newApt(t, nil, "", append(other, wanted...))
	d := Definition{AptKey: true, KeyID: "0123456789ABCDEF", KeyServer: apt.ppaKeyServer}
	if err := configure(t, apt, line, d); err == nil || !strings.Contains(err.Error(), "sent 0 keys") {
		t.Errorf("got %v", err)
	}
	wantFile(t, apt.dir+"/sources.list", "")

	d.KeyID = "0x" + strings.ToLower(fingerprint[24:])
	must(t, configure(t, apt, line, d))
	keyring := apt.dir + "/trusted.gpg.d/" + fingerprint + ".gpg"
	wantFile(t, keyring, string(wanted))
	if got := apt.keyrings(""); len(got) != 2 {
		t.Errorf("got the keyrings %q", got)
	}

	_, err := apt.RemoveKey(t.Context(), "", fingerprint[32:], "")
	must(t, err)
	wantFile(t, keyring, "")
	must(t, configure(t, apt, line, d)) // The line is right, and the key comes back.
	wantFile(t, keyring, string(wanted))
}

func TestSignedByKeepsOtherKeysUnlessAptkeyIsFalse(t *testing.T) {
	first, secret, _ := newKey(t)
	second, _, _ := newKey(t)
	third, _, _ := newKey(t)
	apt := newApt(t, map[string]string{"apt/k.gpg": string(first)}, "", nil)
	path := apt.dir + "/k.gpg"
	must(t, configure(t, apt, line, Definition{SignedBy: path, AptKey: true, KeyText: string(second)}))
	wantFile(t, path, string(first)+string(second))
	must(t, configure(t, apt, line, Definition{SignedBy: path, KeyText: string(third)}))
	wantFile(t, path, string(third))
	if err := configure(t, apt, line, Definition{SignedBy: path, KeyText: string(secret)}); err == nil || !strings.Contains(err.Error(), "secret key") {
		t.Errorf("got %v", err)
	}
}

func TestParallelStatesShareANewKeyring(t *testing.T) {
	apt := newApt(t, nil, "", nil)
	path := apt.dir + "/keyrings/k.gpg"
	defer syscall.Umask(syscall.Umask(0o077))
	var wanted []wantedKey
	for range 8 {
		public, _, _ := newKey(t)
		wanted = append(wanted, wantedKey{text: string(public), file: path})
	}
	var states sync.WaitGroup
	for _, w := range wanted {
		states.Go(func() {
			if err := apt.addKey(t.Context(), w); err != nil {
				t.Error(err)
			}
		})
	}
	states.Wait()
	if keys, err := readKeyring(path); len(keys) != len(wanted) {
		t.Errorf("got %d keys, %v", len(keys), err)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || info.Mode().Perm() != 0o755 {
		t.Errorf("got %v, %v; want a folder that all can read", info, err)
	}
}

func TestPPA(t *testing.T) {
	key, _, fingerprint := newKey(t)
	const theirs = "Types: deb\nURIs: https://ppa.launchpadcontent.net/old/one/ubuntu/\nSuites: noble\nComponents: main\nSigned-By:\n -----BEGIN PGP PUBLIC KEY BLOCK-----\n"
	apt := newApt(t, map[string]string{"apt/sources.list.d/old.sources": theirs}, fingerprint, key)
	list, keyring := apt.dir+"/sources.list.d/team-ubuntu-tools-noble.list", apt.dir+"/keyrings/team-ubuntu-tools.gpg"
	must(t, configure(t, apt, "ppa:team/tools", Definition{AptKey: true}))
	wantFile(t, list, "deb [signed-by="+keyring+"] https://ppa.launchpadcontent.net/team/tools/ubuntu noble main\n")
	wantFile(t, keyring, string(key))
	if err := configure(t, apt, "ppa:team/none", Definition{AptKey: true}); err == nil || !strings.Contains(err.Error(), "404") {
		t.Errorf("got %v", err)
	}
	if edit, err := apt.Configure("ppa:old/one", Definition{AptKey: true}); err != nil || edit.Apply != nil {
		t.Errorf("the archive of add-apt-repository was not recognised: %v", err)
	}
	must(t, remove(t, apt, "ppa:old/one"))
	must(t, remove(t, apt, "ppa:team/tools"))
	_, err := apt.RemoveKey(t.Context(), "ppa:team/tools", "", "")
	must(t, err)
	if left, _ := filepath.Glob(apt.dir + "/*/*"); len(left) > 0 {
		t.Errorf("%q are left", left)
	}
}

func TestBadDefinitionsChangeNothing(t *testing.T) {
	const stanza = "Types: deb deb-src\nURIs: https://example.com/debian\nSuites: stable\nComponents: main\n"
	apt := newApt(t, map[string]string{"apt/sources.list.d/a.sources": stanza}, "", nil)
	const other = "deb https://example.org/ stable main"
	for name, d := range map[string]Definition{
		other + "\n" + line: {}, "example": {}, line + " contrib": {}, "ppa:a/../b": {},
		other: {Dist: "stable main\ndeb file:/x"}, other + " a": {Comps: []string{"a#b"}}, other + " b": {KeyID: "ABCD1234"}, other + " c": {CleanFile: true},
	} {
		d.AptKey = true
		if _, err := apt.Configure(name, d); err == nil {
			t.Errorf("%q was accepted with %+v", name, d)
		}
	}
	if err := remove(t, apt, line); err == nil {
		t.Error("deb-src would have gone with deb")
	}
}

func TestRepoFilesAreEditedInPlace(t *testing.T) {
	const head, tail = "; mine\r\n[a]\r\nname = A\r\n", "# keys\r\ngpgkey=one\r\n  two\r\n\r\n[b]\r\nbaseurl=b\r\n"
	dir := tooltest.Root(t, map[string]string{"x.repo": head + "mirrorlist=m\r\ngpgcheck=yes\r\n" + tail})
	repos := &repoFiles{dirs: []string{dir}}
	others := data.MapOf("gpgcheck", true, "gpgkey", data.ListOf("one", "two"), "baseurl", "u\n[c]")
	must(t, configure(t, repos, "a", Definition{Enabled: new(true), Others: others}))
	wantFile(t, dir+"/x.repo", head+"gpgcheck=yes\r\n"+strings.Replace(tail, "two\r\n", "two\r\nbaseurl=u\n [c]\n", 1))
	must(t, remove(t, repos, "a"))
	wantFile(t, dir+"/x.repo", "; mine\r\n[b]\r\nbaseurl=b\r\n")
	for _, id := range []string{"../a", "a]\n[b", "nowhere"} {
		if _, err := repos.Configure(id, Definition{}); err == nil {
			t.Errorf("%q was accepted", id)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("got %v", entries)
	}
}

func TestAnEditUndoesNoOtherThatCameBetween(t *testing.T) {
	apt := newApt(t, map[string]string{"apt/sources.list.d/a.list": line + "\n"}, "", nil)
	dnf := &repoFiles{dirs: []string{tooltest.Root(t, map[string]string{"b.repo": "[a]\nbaseurl=a\n"})}}
	for _, c := range []struct {
		repos      Repos
		old, added string
		d          Definition
	}{
		{apt, line, "deb https://example.org/ stable main", Definition{AptKey: true, File: apt.dir + "/sources.list.d/a.list"}},
		{dnf, "a", "b", Definition{Others: data.MapOf("baseurl", "b")}},
	} {
		removal, err := c.repos.Remove(c.old, nil)
		must(t, err)
		c.d.Disabled = new(true)
		change, err := c.repos.Configure(c.old, c.d)
		must(t, err)
		must(t, configure(t, c.repos, c.added, c.d))
		for _, stale := range []Edit{change, removal} {
			if _, err := stale.Apply(t.Context()); !errors.Is(err, textfile.ErrChanged) {
				t.Errorf("%s: got %v", c.old, err)
			}
		}
	}
}

func FuzzParsers(f *testing.F) {
	f.Add("# deb [ arch=a,b x=y ] cdrom:[A disc]/ stable main # why")
	f.Add("[a]\nk=v\n more\n")
	f.Add("-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmDMEAAAA\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseKeys([]byte(text))
		if s, ok := parseSource(text); ok && !s.same(s) {
			t.Errorf("%v differs from itself", s)
		}
		if got := parseRepoFile("", text).text(); got != terminated(text) {
			t.Errorf("got %q", got)
		}
	})
}
