package render

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// newKeyring makes a GnuPG home with one key, and returns a function that encrypts for it.
func newKeyring(t *testing.T, home string) (encrypt func(string) string) {
	if _, err := exec.LookPath("gpg"); err != nil {
		t.Skip("gpg is not installed")
	}
	if err := os.Mkdir(home, 0o700); err != nil {
		t.Fatal(err)
	}
	run := func(input, program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, append([]string{"--homedir", home}, args...)...)
		cmd.Stdin = strings.NewReader(input)
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s %s: %v", program, args, err)
		}
		return string(output)
	}
	run("", "gpg", "--batch", "--passphrase", "", "--quick-generate-key", "master", "future-default")
	run("", "gpgconf", "--kill", "all")
	return func(text string) string {
		return run(text, "gpg", "--no-autostart", "--armor", "-r", "master", "--encrypt")
	}
}

func TestGPG(t *testing.T) {
	config, other, scratch := t.TempDir(), filepath.Join(t.TempDir(), "keys"), t.TempDir()
	encrypt := newKeyring(t, filepath.Join(config, "gpgkeys"))
	newKeyring(t, other)
	t.Setenv("TMPDIR", scratch)
	quoted := func(text string) string { return data.Repr(text) }
	password := encrypt("hunter2\n")
	text := "#!yaml|gpg\nblock: |\n  " + strings.ReplaceAll(password, "\n", "\n  ") +
		"\nlist: [1, {one_line: " + quoted("x"+strings.TrimSpace(password)+strings.TrimSpace(encrypt("{{ 1 }}"))) + "}]" +
		"\nbinary: " + quoted(strings.TrimSpace(encrypt("\xff")))
	const want = `{'block': 'hunter2', 'list': [1, {'one_line': 'xhunter2\n{{ 1 }}'}], 'binary': b'\xff'}`
	opts := "config_dir: " + quoted(config)
	expect(t, request(t, opts, text), want)
	expect(t, request(t, opts, "#!gpg|yaml\n"+encrypt("whole: file")), "{'whole': 'file'}")

	for _, c := range []struct{ opts, text, want string }{
		{"gpg_keydir: " + quoted(other), text, "none is its secret key"},
		{"gpg_keydir: " + quoted(other+"/absent"), text, "no such file"},
		{opts, "#!gpg\n" + armorStart + " hunter2 " + armorEnd, "damaged"},
		{opts, "#!gpg\n" + armorStart, "no END line"},
	} {
		_, err := Render(t.Context(), request(t, c.opts, c.text))
		if err == nil || !strings.Contains(Brief(err), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v; want an error with %q", err, c.want)
		}
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("left behind %v", left)
	}

	t.Setenv("PATH", "") // What was decrypted once needs no gpg again.
	expect(t, request(t, opts, text), want)
}
