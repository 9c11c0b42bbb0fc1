package convert

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// Root installs into a tree that its authors can write to.
func TestInstallWritesThroughNoLinkToAFile(t *testing.T) {
	root, other := t.TempDir(), filepath.Join(t.TempDir(), "other")
	script := filepath.Join(root, "brine", "convert.sh")
	if err := errors.Join(os.Mkdir(filepath.Dir(script), 0o755), os.Symlink(other, script), os.Symlink(other, script+".new")); err != nil {
		t.Fatal(err)
	}
	if _, err := Install(root, false); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(other); err == nil {
		t.Error("the link was followed")
	}
	if info, err := os.Lstat(script); err != nil || info.Mode() != 0o644 {
		t.Errorf("got %v, %v; want a plain file that all can read", info, err)
	}
}
