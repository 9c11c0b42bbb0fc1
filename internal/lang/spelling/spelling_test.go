package spelling

import "testing"

func TestNearest(t *testing.T) {
	candidates := []string{"test.ping", "test.echo", "cmd.run", "cmd.run_bg", "id", "ip"}
	for name, want := range map[string]string{
		"test.pign": "test.ping",
		"TEST.ECHO": "test.echo",
		"cmd.run_b": "cmd.run_bg",
		"ix":        "id", // The first of equals wins.
		"os":        "",
		"pkg.purge": "",
	} {
		if got := Nearest(name, candidates); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestWithinKeepsToItsLimit(t *testing.T) {
	for edits, want := range []string{"", "", "master"} {
		if got := Within("mastre", []string{"master"}, edits); got != want {
			t.Errorf("within %d edits: got %q, want %q", edits, got, want)
		}
	}
}
