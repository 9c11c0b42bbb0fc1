package e2e

import (
	"os"
	"strings"
	"testing"
)

// S14: an account's status is checked at login, and only the master's configuration chooses the service.
func TestPAMAdmitsOnlyAccountsInGoodStanding(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	if _, err := os.Stat("/usr/bin/python3"); err != nil {
		t.Skip(err)
	}
	m := newMasterless(t, "/", "", nil)
	m.write("/etc/pam.d/brine", "auth required pam_unix.so nullok nodelay\naccount required pam_unix.so\n")
	m.write("/etc/pam.d/login", "auth required pam_permit.so\naccount required pam_permit.so\n")
	// What any local user could read of the process that is given the password.
	m.write("/usr/local/sbin/python", "#!/bin/sh\n{ echo \"$@\"; env; } >>/run/seen\nexec /usr/bin/python3 \"$@\"\n")
	m.write("/etc/salt/master", `
interface: 127.0.0.1
log_level: debug
auth.pam.service: brine
auth.pam.python: /usr/local/sbin/python
external_auth: {pam: {'crew%': ['@runner']}}
`)
	m.sh("setup", `chmod +x /usr/local/sbin/python; groupadd crew; useradd outsider
		for name in ann locked expired stale blank; do useradd -G crew $name; done
		for name in ann locked expired stale outsider; do echo $name:pässw0rd; done | chpasswd -c SHA512
		usermod -L locked; chage -E 1 expired; chage -d 0 stale; passwd -d blank
		salt-master >/run/log 2>&1 &
		until salt-key -L; do kill -0 $!; sleep 0.1; done`)
	for _, c := range []struct {
		user, password string
		admitted       bool
	}{
		{"ann", "pässw0rd", true}, {"ann", "wrong", false}, {"locked", "pässw0rd", false}, {"expired", "pässw0rd", false},
		{"stale", "pässw0rd", false}, {"blank", "pässw0rd", false}, {"outsider", "pässw0rd", false}, {"missing", "pässw0rd", false},
	} {
		got := m.run("", "salt-run", "-a", "pam", "--username", c.user, "--password", c.password, "doc.wheel")
		if (got.exit == 0) != c.admitted || strings.Contains(got.stdout, "key.accept") != c.admitted {
			t.Errorf("%s with %s: exit status %d: %s", c.user, c.password, got.exit, got.stderr)
		}
	}
	seen := m.sh("reading the logs", "cat /run/seen /run/log")
	if asked := strings.Count(seen, "pam_acct_mgmt"); asked != 8 || strings.Contains(seen, "ssw0rd") {
		t.Errorf("PAM should be asked 8 times, not %d, and no password shown:\n%s", asked, m.sh("the log", "cat /run/log"))
	}
}
