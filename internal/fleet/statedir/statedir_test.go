package statedir

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAClaimKeepsOthersOutUntilItIsReleased(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "deep", "state")
	for range 2 {
		release, err := Claim(dir)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Claim(dir); err == nil || !strings.Contains(err.Error(), "already running") {
			t.Errorf("a second claim got %v", err)
		}
		release()
	}
}

func TestPrivateClosesAReadableFolderAndRefusesAWritableOne(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Chmod(dir, 0o755), Private(dir)); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v", info, err)
	}
	if err := errors.Join(os.Chmod(dir, 0o777), Private(dir)); err == nil || !strings.Contains(err.Error(), "changed by anyone") {
		t.Errorf("a folder open to all got %v", err)
	}
}

func TestAnotherUsersFolderIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.Chown(dir, os.Geteuid()+1, -1); err != nil {
		t.Skipf("cannot give a folder away: %v", err)
	}
	if err := Own(dir); err == nil || !strings.Contains(err.Error(), "another user") {
		t.Errorf("got %v", err)
	}
}
