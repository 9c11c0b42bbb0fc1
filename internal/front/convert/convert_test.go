package convert

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/files"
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

func TestInstallFollowsNoUsersLinkToAFolder(t *testing.T) {
	root, other := t.TempDir(), t.TempDir()
	link := filepath.Join(root, "brine")
	if os.Geteuid() != 0 || errors.Join(os.Symlink(other, link), os.Lchown(link, 54321, -1), os.Chown(root, 54321, -1)) != nil {
		t.Skip("needs root")
	}
	_, err := Install(root, false)
	if entries, _ := os.ReadDir(other); !errors.Is(err, files.ErrRefused) || len(entries) > 0 {
		t.Errorf("got %v, and %v", err, entries)
	}
}
