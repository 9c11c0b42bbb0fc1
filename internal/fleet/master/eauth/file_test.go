package eauth

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// configure reads one YAML text as both the back end's section and the master's options.
func configure(t *testing.T, name, text string) (Backend, error) {
	t.Helper()
	v, err := yaml.Load([]byte(text))
	must(t, err)
	values, _ := v.(*data.Map)
	return New(name, values, values)
}

func backend(t *testing.T, name, text string) Backend {
	t.Helper()
	b, err := configure(t, name, text)
	must(t, err)
	return b
}

func wantLogin(t *testing.T, b Backend, user, password string, groups ...string) {
	t.Helper()
	if got, err := b.Authenticate(t.Context(), user, password); err != nil || !slices.Equal(got, groups) {
		t.Errorf("%q: got groups %q and error %v, want %q", user, got, err, groups)
	}
}

func wantDenied(t *testing.T, b Backend, user, password string) {
	t.Helper()
	if got, err := b.Authenticate(t.Context(), user, password); !errors.Is(err, ErrDenied) || got != nil {
		t.Errorf("%q with %q: got groups %q and error %v, want a denial", user, password, got, err)
	}
}

// wantFailure expects ann's login to end in an error that does not blame her.
func wantFailure(t *testing.T, b Backend, password, cause string) {
	t.Helper()
	_, err := b.Authenticate(t.Context(), "ann", password)
	if err == nil || errors.Is(err, ErrDenied) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), password) {
		t.Errorf("got %v, want a failure with %q and without the password", err, cause)
	}
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "users")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestSharedSecretAdmitsAnyWellFormedName(t *testing.T) {
	b := backend(t, "sharedsecret", "sharedsecret: s3cret")
	wantLogin(t, b, "ann", "s3cret")
	for _, password := range []string{"", "s3cre", "s3cret ", "s3cret\x00"} {
		wantDenied(t, b, "ann", password)
	}
	for _, user := range []string{"", " ann", "ann\nroot", "ann\x1b[2J", "\xff", strings.Repeat("a", 257)} {
		wantDenied(t, b, user, "s3cret")
	}
}

// The hashes in testdata were written by Apache's htpasswd, and the yescrypt one by libxcrypt.
func TestHtpasswdHashesAreRead(t *testing.T) {
	text, err := os.ReadFile("testdata/htpasswd")
	must(t, err)
	b := backend(t, "file", "{^filetype: htpasswd, ^filename: "+writeFile(t, string(text))+"}")
	const password = "a pässword of more than sixteen bytes"
	for _, user := range []string{"bcrypt", "apr1", "sha1", "sha256", "sha512", "yescrypt"} {
		wantLogin(t, b, user, password)
		wantDenied(t, b, user, password[1:])
	}
	for _, user := range []string{"nobody", "des", "plain", "locked", "empty", "#gone"} {
		wantDenied(t, b, user, password)
	}
	for line := range strings.Lines(string(text)) {
		user, hash, _ := strings.Cut(strings.TrimSpace(line), ":")
		wantDenied(t, b, user, hash)
	}
}

func TestTextAndDigestFilesAreRead(t *testing.T) {
	for _, c := range []struct{ settings, text string }{
		{"", "# staff\n\nbob:other\r\nann:secret\r\nann:second\n"},
		{"^hashtype: sha256", "ann:2BB80D537B1DA3E38BD30361AA855686BDE0EACD7162FEF6A25FE97BF527A25B"},
		{"^hashtype: md5, ^field_separator: '|', ^username_field: '2', ^password_field: 3", "46|ann|5ebe2294ecd0e0f08eab7690d2a6ee69|x"},
		{"^filetype: htdigest, ^realm: ops", "ann:web:80861964ebeafd5d6a7fed35fca6fb91\nann:ops:b310772a458c24fc1da418c034a04422"},
	} {
		b := backend(t, "file", "{ann: [.*], ^filename: "+writeFile(t, c.text)+", "+c.settings+"}")
		wantLogin(t, b, "ann", "secret")
		wantDenied(t, b, "ann", "second")
		wantDenied(t, b, "Ann", "secret")
		wantDenied(t, b, "nobody", "other")
	}
}

func TestFileIsJudgedAtEachLogin(t *testing.T) {
	path := writeFile(t, "ann:secret\n")
	b := backend(t, "file", "^filename: "+path)
	for file, mode := range map[string]os.FileMode{path: 0o602, filepath.Dir(path): 0o777} {
		must(t, os.Chmod(file, mode))
		wantFailure(t, b, "secret", file+": refused because it is world-writable")
		must(t, os.Chmod(file, 0o700))
		wantLogin(t, b, "ann", "secret")
	}
	must(t, os.WriteFile(path, nil, 0o600))
	wantDenied(t, b, "ann", "secret")
	must(t, os.WriteFile(path, []byte("bob:x\nann secret\n"), 0o600))
	wantFailure(t, b, "secret", path+":2: want 2 fields")
	must(t, os.Remove(path))
	wantFailure(t, b, "secret", "no such file")
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	const direct = "auth.ldap.binddn: 'uid={{ username }}', "
	const search = "auth.ldap.binddn: cn=m, auth.ldap.bindpw: x, "
	for _, c := range []struct{ name, settings, want string }{
		{"auto", "", "no such back end"},
		{"sharedsecret", "", "sharedsecret: want the secret"},
		{"sharedsecret", "sharedsecret: 0x10", "in quotes"},
		{"file", "", "^filename"},
		{"file", "^filename: users", "absolute"},
		{"file", "^filename: /u, ^hash_type: md5", "^hash_type: unknown setting"},
		{"file", "^filename: /u, ^hashtype: rot13", "^hashtype"},
		{"file", "^filename: /u, ^filetype: csv", "^filetype"},
		{"file", "^filename: /u, ^filetype: htdigest", "^realm"},
		{"file", "^filename: /u, ^password_field: 1", "^password_field"},
		{"file", "^filename: /u, ^username_field: 0", "at least 1"},
		{"pam", "auth.pam.service: ../x", "auth.pam.service"},
		{"ldap", "", "auth.ldap.binddn"},
		{"ldap", "auth.ldap.binddn: cn=admin", "one password would fit every name"},
		{"ldap", "auth.ldap.binddn: 'uid={{ username|lower }}'", "only Jinja"},
		{"ldap", search + "auth.ldap.filter: uid=admin", "one password would fit every name"},
		{"ldap", search + "auth.ldap.filter: '(&(uid={{ username }})'", "auth.ldap.filter"},
		{"ldap", direct + "auth.ldap.bindpw: x", "cannot be a template"},
		{"ldap", direct + "auth.ldap.anonymous: true, auth.ldap.auth_by_group_membership_only: true", "without checking their passwords"},
		{"ldap", direct + "auth.ldap.tls: true, auth.ldap.starttls: true", "auth.ldap.starttls"},
		{"ldap", direct + "auth.ldap.tls: true, auth.ldap.uri: 'ldap://localhost'", "in the clear"},
		{"ldap", direct + "auth.ldap.uri: localhost", "auth.ldap.uri"},
		{"ldap", direct + "auth.ldap.freeipa: true", "auth.ldap.group_filter"},
	} {
		if _, err := configure(t, c.name, "{"+c.settings+"}"); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s {%s}: got %v, want %q", c.name, c.settings, err, c.want)
		}
	}
}

func TestOnlyPAMsOwnVerdictAdmits(t *testing.T) {
	wantFailure(t, backend(t, "pam", "auth.pam.python: 'true'"), "secret", "gave no answer")
	wantFailure(t, backend(t, "pam", "auth.pam.python: /no/python"), "secret", "auth.pam.python")
	stuck := writeFile(t, "#!/bin/sh\nexec sleep 600\n")
	must(t, os.Chmod(stuck, 0o700))
	wantFailure(t, backend(t, "pam", "{auth.pam.timeout: 0.1, auth.pam.python: "+stuck+"}"), "secret", "no answer within")
}
