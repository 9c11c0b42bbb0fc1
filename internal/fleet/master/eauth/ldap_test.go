package eauth

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Groups can be read only after a bind.
const slapdConfig = `
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
include /etc/ldap/schema/inetorgperson.schema
TLSCertificateFile DIR/cert.pem
TLSCertificateKeyFile DIR/key.pem
allow bind_anon_dn
database ldif
directory DIR
suffix dc=test
access to attrs=userPassword by * auth
access to dn.subtree=ou=Groups,dc=test by users read
access to * by * read
`

type slapd struct{ plain, secure, caFile string }

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func startSlapd(t *testing.T) (s slapd) {
	t.Helper()
	const program = "/usr/sbin/slapd"
	if _, err := os.Stat(program); err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	web := httptest.NewTLSServer(nil) // for its certificate, which is for 127.0.0.1
	web.Close()
	key, err := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	must(t, err)
	for name, text := range map[string][]byte{
		"cert.pem":   pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}),
		"key.pem":    pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"slapd.conf": []byte(strings.ReplaceAll(slapdConfig, "DIR", dir)),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	conf := filepath.Join(dir, "slapd.conf")
	if output, err := exec.Command(program, "-T", "add", "-f", conf, "-l", "testdata/directory.ldif").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	var said strings.Builder
	for range 5 { // Another process may take a port first.
		plain, secure := listen(t), listen(t)
		s = slapd{plain.Addr().String(), secure.Addr().String(), filepath.Join(dir, "cert.pem")}
		must(t, errors.Join(plain.Close(), secure.Close()))
		server := exec.CommandContext(t.Context(), program, "-f", conf, "-d", "none", "-h", "ldap://"+s.plain+" ldaps://"+s.secure)
		log, err := server.StderrPipe()
		must(t, errors.Join(err, server.Start()))
		t.Cleanup(func() { _ = server.Wait() })
		for lines := bufio.NewScanner(log); lines.Scan(); {
			if said.WriteString(lines.Text() + "\n"); strings.HasSuffix(lines.Text(), "slapd starting") {
				go func() { _, _ = io.Copy(io.Discard, log) }()
				awaitPorts(s.plain, s.secure)
				return s
			}
		}
	}
	t.Fatal("slapd did not start: ", &said)
	return s
}

// awaitPorts covers the moment between slapd's saying that it starts and its listening.
func awaitPorts(addresses ...string) {
	for _, address := range addresses {
		for range 3000 {
			if conn, err := net.Dial("tcp", address); err == nil {
				_ = conn.Close()
				break
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func TestLDAP(t *testing.T) {
	s := startSlapd(t)
	// Later settings replace earlier ones.
	with := func(t *testing.T, settings ...string) Backend {
		t.Helper()
		lines := map[string]string{"uri": "ldap://" + s.plain, "basedn": "dc=test", "timeout": "60"}
		for setting := range strings.SplitSeq(strings.Join(settings, "; "), "; ") {
			key, value, _ := strings.Cut(setting, ": ")
			lines[key] = value
		}
		var text strings.Builder
		for key, value := range lines {
			fmt.Fprintf(&text, "auth.ldap.%s: %s\n", key, value)
		}
		return backend(t, "ldap", text.String())
	}
	const (
		direct = "binddn: uid={{username}},ou=People,dc=test"
		search = "binddn: cn=master,dc=test; bindpw: master-secret; filter: uid={{ username }}"
		bob    = "o, (b*b)+"
	)

	t.Run("a password is checked, and a name is only a name", func(t *testing.T) {
		for _, mode := range []string{direct, search, "anonymous: true; filter: (uid={{ username }})"} {
			b := with(t, mode)
			wantLogin(t, b, "ann", "ann-secret", "ops")
			wantLogin(t, b, bob, "bob-secret", "ops")
			wantDenied(t, b, "ann", "bob-secret")
			wantDenied(t, b, "ann", "") // This server would take it as an anonymous bind.
			wantDenied(t, b, "eve,ou=Guests", "eve-secret")
			for _, user := range []string{"nobody", "an*", `\61nn`, "ann)(sn=Smith", "ａnn", "ann ", "a\u00adnn"} {
				wantDenied(t, b, user, "ann-secret")
			}
		}
	})
	t.Run("a search must find one entry", func(t *testing.T) {
		wantDenied(t, with(t, search, "filter: sn={{ username }}"), "Smith", "ann-secret")
		wantDenied(t, with(t, search, "filter: sn={{ username }}"), "Smith", "bob-secret")
		wantDenied(t, with(t, search, "basedn: ou=People,dc=test; scope: 1"), "eve", "eve-secret")
		wantLogin(t, with(t, search, "basedn: ou=People,dc=test"), "eve", "eve-secret")
		wantFailure(t, with(t, search, "bindpw: stale"), "ann-secret", "auth.ldap.bindpw")
		wantFailure(t, with(t, search, "basedn: dc=other"), "ann-secret", "dc=other")
	})
	t.Run("groups are found in each layout", func(t *testing.T) {
		for _, mode := range []string{direct, search} {
			for _, layout := range []string{
				"activedirectory: true; accountattributename: uid; groupclass: groupOfNames",
				"freeipa: true; accountattributename: member; group_basedn: ou=Groups,dc=test; group_filter: (member=uid={{ username }},ou=People,dc=test)",
			} {
				wantLogin(t, with(t, mode, layout), "ann", "ann-secret", "Web Team")
			}
			wantLogin(t, with(t, mode, "activedirectory: true; accountattributename: uid; groupclass: groupOfNames"), bob, "bob-secret", "Web Team")
			// Her own cn, admins, is not among them.
			own := "groupou: People; accountattributename: uid; groupclass: person; groupattribute: seeAlso"
			wantLogin(t, with(t, mode, own), "ann", "ann-secret", "oncall, nights")
			wantLogin(t, with(t, mode, "groupou: ''"), "ann", "ann-secret", "ops")
		}
	})
	t.Run("a certificate is verified unless no_verify is set", func(t *testing.T) {
		_, port, _ := net.SplitHostPort(s.secure)
		for _, mode := range []string{"starttls: true", "uri: ldaps://" + s.secure, "uri: ''; tls: true; server: 127.0.0.1; port: " + port} {
			wantFailure(t, with(t, direct, mode), "ann-secret", "certificate")
			wantLogin(t, with(t, direct, mode, "ca_file: "+s.caFile), "ann", "ann-secret", "ops")
			wantLogin(t, with(t, direct, mode, "no_verify: true"), "ann", "ann-secret", "ops")
		}
		wantFailure(t, with(t, direct, "uri: ldaps://localhost:"+port, "ca_file: "+s.caFile), "ann-secret", "not localhost")
	})
	t.Run("a server that fails is passed over", func(t *testing.T) {
		silent := listen(t).Addr().String()
		for _, mode := range []string{"uri: ldap://" + silent, "uri: ldaps://" + silent, "starttls: true; uri: ldap://" + silent} {
			wantFailure(t, with(t, direct, mode, "timeout: 0.1"), "ann-secret", "no answer within")
		}
		wantLogin(t, with(t, direct, "uri: ldap://"+s.secure+" ldap://"+s.plain), "ann", "ann-secret", "ops")
	})
}

func TestANameCannotChooseItsDomain(t *testing.T) {
	for _, c := range []struct{ template, user, want string }{
		{"{{ username }}@corp.test", "o'neil, b", "o'neil, b@corp.test"},
		{`CORP\{{ username }}`, "ann", `CORP\ann`},
		{"{{ username }}", "ann@corp.test", "ann@corp.test"},
		{"{{ username }}@corp.test", `OTHER\ann`, ""},
		{`CORP\{{ username }}`, "ann@other.test", ""},
		{"{{ username }}", "cn=ann,dc=test", ""},
	} {
		name, err := parseTemplate(c.template)
		must(t, err)
		if got, err := (&directory{bindName: name}).directName(c.user); got != c.want || errors.Is(err, ErrDenied) != (c.want == "") {
			t.Errorf("%s in %s: got %q and %v, want %q", c.user, c.template, got, err, c.want)
		}
	}
}
