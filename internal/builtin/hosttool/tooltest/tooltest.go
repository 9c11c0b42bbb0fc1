// Package tooltest stands in for the host's programs in tests.
package tooltest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Hostile is an operand that a shell would split, expand and run.
const Hostile = `a b;$(echo c)|'d'>e`

// A Stub is a program that records its arguments.
type Stub struct{ log string }

// Install puts a program first on PATH until the test ends. It records each call, then runs script in sh.
func Install(t testing.TB, name, script string) Stub {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	const record = "#!/bin/sh\n" + `printf '%s\0' "$@" "--end--" >> "$0.log"` + "\n"
	if err := os.WriteFile(path, []byte(record+script+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(path)+":"+os.Getenv("PATH"))
	return Stub{path + ".log"}
}

// Calls returns the arguments of each call so far.
func (s Stub) Calls(t testing.TB) [][]string {
	t.Helper()
	log, err := os.ReadFile(s.log)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	var calls [][]string
	for call := range strings.SplitSeq(string(log), "--end--\x00") {
		if call != "" {
			calls = append(calls, strings.Split(strings.TrimSuffix(call, "\x00"), "\x00"))
		}
	}
	return calls
}

// ExpectLast fails the test unless the latest call had exactly these arguments.
func (s Stub) ExpectLast(t testing.TB, want ...string) {
	t.Helper()
	if calls := s.Calls(t); len(calls) == 0 || !slices.Equal(calls[len(calls)-1], want) {
		t.Errorf("the calls were %q, want the last to be %q", calls, want)
	}
}

// Root returns a new folder that holds files, by relative path. Content that starts with "-> "
// makes a link, and a path that ends with a slash a folder. A script is executable.
func Root(t testing.TB, files map[string]string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		if err := create(root+"/"+name, content); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func create(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil || strings.HasSuffix(path, "/") {
		return err
	}
	if target, isLink := strings.CutPrefix(content, "-> "); isLink {
		return os.Symlink(target, path)
	}
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	return errors.Join(os.WriteFile(path, []byte(content), mode), os.Chmod(path, mode))
}
