package audit

import "testing"

func TestOnlyRootCanNameSomeoneElse(t *testing.T) {
	for _, c := range []struct {
		account, claim, name, verified string
	}{
		{"root", "", "root", "root"},
		{"root", "alice", "sudo_alice", "root"},
		{"salt", "alice", "salt", "salt"},
		{"sudo_alice", "", "account:sudo_alice", "account:sudo_alice"},
	} {
		name := UserName(c.account, c.account == "root", c.claim)
		if name != c.name || verified(name) != c.verified {
			t.Errorf("%s for %q is %s, verified as %s; want %s and %s", c.account, c.claim, name, verified(name), c.name, c.verified)
		}
	}
}
