package access

import "testing"

func TestNoLoginPassesForTheMaster(t *testing.T) {
	for _, user := range []string{"root", "Reactor", "salt-call", "autosign", "succession", "migrate", "peer:web1"} {
		if got := actingName("ldap", user); got != "ldap:"+user {
			t.Errorf("%s acts as %s", user, got)
		}
	}
}
