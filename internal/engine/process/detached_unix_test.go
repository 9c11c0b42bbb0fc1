//go:build unix

package process

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestDetachedReturnsOutputAndStatus(t *testing.T) {
	got, err := RunDetached(t.Context(), Command{Args: []string{"sh", "-c", "cat; echo no >&2; exit 3"}, Stdin: []byte("in")})
	if err != nil || string(got.Stdout) != "in" || string(got.Stderr) != "no\n" || got.ExitCode != 3 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestDetachedOutlivesItsContextAndCanStillPrint(t *testing.T) {
	dir := t.TempDir()
	await := func(name string) {
		for start := time.Now(); time.Since(start) < 30*time.Second; time.Sleep(5 * time.Millisecond) {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				return
			}
		}
		t.Errorf("the program never made %q", name)
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() { await("started"); cancel() }()
	_, err := RunDetached(ctx, Command{Dir: dir, Args: []string{"sh", "-ec", ": >started; while [ -e started ]; do sleep 0.01; done; echo more; : >ended"}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	if err := os.Remove(filepath.Join(dir, "started")); err != nil {
		t.Fatal(err)
	}
	await("ended")
}
