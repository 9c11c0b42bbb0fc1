package pip

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestVersionsAreOrderedAsPEP440Says(t *testing.T) {
	ordered := strings.Fields("0.9 1.0.dev1 1.0a1.dev1 1.0a1 1.0a1.post1 1.0b2 1.0rc1 1.0 1.0.post1.dev1 1.0-1 1.0.1 1.10 1!0.1")
	for i := 1; i < len(ordered); i++ {
		low, lowOK := parseVersion(ordered[i-1])
		high, highOK := parseVersion(ordered[i])
		if !lowOK || !highOK || low.compare(high) >= 0 {
			t.Errorf("%s should come before %s", ordered[i-1], ordered[i])
		}
	}
}

func TestRequirements(t *testing.T) {
	for _, c := range []struct{ text, fits, misfits string }{
		{"My.Pkg", "0.1 2.0rc1", ""},
		{"my_pkg==1.0", "1 1.0.0 1.0+local", "1.0.1 1.0rc1 1.0.post1"},
		{"my-pkg == 1.2.*", "1.2 1.2.9", "1.20 1.3"},
		{"my-pkg[extra] (>=1.2, !=1.4, <2)", "1.2 1.9", "1.1 1.4 2.0 2.0a1"},
		{"my-pkg~=1.4.2; python_version > '3'", "1.4.2 1.4.10", "1.4.1 1.5"},
		{"my-pkg>1.0", "1.0.1", "1.0 1.0.post1 1.0+local"},
		{"my-pkg===odd", "odd", "1.0"},
		{"my-pkg @ https://example.com/a.zip", "1", ""},
		{"git+https://example.com/r.git@v1#egg=my_pkg", "1", ""},
		{"/w/my_pkg-1.0-py3-none-any.whl", "1.0", "1.1"},
		{"my-pkg.tar.gz", "", "1"},
	} {
		r, err := ParseRequirement(c.text)
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
		}
		for want, versions := range map[bool]string{true: c.fits, false: c.misfits} {
			for version := range strings.FieldsSeq(versions) {
				if r.MetBy(Packages{"my-pkg": version}) != want {
					t.Errorf("%s met by %s: want %v", c.text, version, want)
				}
			}
		}
	}
	for _, text := range []string{"", "a=1", "--index-url=/x", "a\n/b", "a b"} {
		if _, err := ParseRequirement(text); err == nil {
			t.Errorf("%q should be refused", text)
		}
	}
}

func TestCommasAndSemicolonsBetweenVersions(t *testing.T) {
	got := SplitPackages("a>=1;<2, b>1, <3,c; os_name=='posix'")
	if want := []string{"a>=1,<2", "b>1,<3", "c; os_name=='posix'"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCredentialsStayOutOfArgumentsAndOutput(t *testing.T) {
	program := filepath.Join(t.TempDir(), "pip")
	const script = `#!/bin/sh
echo "$@" >"$0.args"
for last; do :; done
{ echo "$PIP_INDEX_URL $PIP_PROXY"; cat "${last#*=}"; } | tee "$0.seen"
`
	if err := os.WriteFile(program, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	result, err := fntest.New(Register).Call(t, "pip.install", `[plain, 'git+https://s3cret@host/r'], 'https://u:s3cret@host/r.txt', `+program+
		`, "**": {index_url: 'https://u:s3cret@host/simple', proxy: 'http://u:s3cret@proxy'}`)
	args, _ := os.ReadFile(program + ".args")
	seen, _ := os.ReadFile(program + ".seen")
	if err != nil || strings.Contains(string(args)+data.Str(result.Value), "s3cret") || strings.Count(string(seen), "s3cret") != 4 {
		t.Errorf("error %v\narguments: %s\nvariables and file: %s\nresult: %s", err, args, seen, data.Str(result.Value))
	}
}

func TestAUserIsGivenNoFileThatAnotherAskedFor(t *testing.T) {
	dir := tooltest.Root(t, map[string]string{"app.txt": "-r secret", "secret": "hash"})
	for mode, want := range map[os.FileMode]int{0o600: 2, 0o666: 0} {
		if err := os.Chmod(dir+"/app.txt", mode); err != nil {
			t.Fatal(err)
		}
		files, err := Pip{}.readRequirements(t.Context(), nil, []string{dir + "/app.txt"}, "")
		if got := files.copies(true); err != nil || len(got) != want {
			t.Errorf("with the mode %v, got %q, %v", mode, got, err)
		}
	}
	if _, err := (Pip{}).readRequirements(t.Context(), nil, []string{os.DevNull}, ""); err == nil {
		t.Error("a device was read")
	}
}
