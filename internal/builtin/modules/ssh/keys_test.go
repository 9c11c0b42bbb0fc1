package ssh

import "testing"

func TestNamedKeys(t *testing.T) {
	for name, want := range map[string]Key{
		"YWJj":                  {"no-pty", "ssh-rsa", "YWJj", "given"},
		"YWJj it's \"mine\n":    {"no-pty", "ssh-rsa", "YWJj", `it's "mine`},
		"ssh-ed25519\tYWJj":     {"no-pty", "ssh-ed25519", "YWJj", "given"},
		"sk-a@openssh.com YWJj": {"no-pty", "sk-a@openssh.com", "YWJj", "given"},
		`command="ssh-add \" ssh-rsa x",pty ssh-dss YWJj a b`: {`command="ssh-add \" ssh-rsa x",pty`, "ssh-dss", "YWJj", "a b"},
	} {
		if got := (Key{"no-pty", "ssh-rsa", "", "given"}).Named(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestOptionsCannotHideAnotherKey(t *testing.T) {
	for _, options := range []string{"pty ssh-rsa ZXZpbA==", `command="open`, "pty\nssh-rsa", "#", "ssh-rsa"} {
		if _, err := (Key{options, "rsa", "YWJj", ""}).checked(); err == nil {
			t.Errorf("%q was accepted", options)
		}
	}
}

func TestWhichLinesCoverAHost(t *testing.T) {
	const name = "[a.example]:2222"
	for names, want := range map[string]bool{
		"b,[A.example]:2222": true, "[*.example]:22??": true, newHash(name): true,
		"a.example": false, "*,![a.*]:*": false, newHash("a.example"): false, "|1|": false,
	} {
		if (HostKey{Names: names}).covers(name) != want {
			t.Errorf("%s: want %v", names, want)
		}
	}
}
