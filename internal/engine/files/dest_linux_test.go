package files_test

import (
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/engine/files"
)

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// What the folder holds in the middle of a write is what a killed process would leave.
func TestAFileHasNoNameUntilItIsWhole(t *testing.T) {
	t.Chdir(t.TempDir())
	probe, err := unix.Open(".", unix.O_TMPFILE|unix.O_RDWR, 0o600)
	if err != nil {
		t.Skipf("no O_TMPFILE here: %v", err)
	}
	succeed(t, unix.Close(probe), os.WriteFile("f", []byte("old"), 0o600))
	look := readerFunc(func([]byte) (int, error) {
		if entries, _ := os.ReadDir("."); len(entries) != 1 {
			t.Errorf("the folder holds %v", entries)
		}
		return 0, io.EOF
	})
	if _, err := (files.Dest{Path: "f"}).Write(io.MultiReader(strings.NewReader("new"), look, iotest.ErrReader(io.ErrClosedPipe))); err == nil {
		t.Error("content that broke off was accepted")
	}
	wantContent(t, "f", "old")
	succeed(t, files.Dest{Path: "f"}.Replace([]byte("new")))
	wantContent(t, "f", "new")
	_, _ = look(nil)
}

func TestExtendedAttributesAreKept(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, os.WriteFile("f", nil, 0o600))
	if err := unix.Setxattr("f", "user.note", []byte("kept"), 0); err != nil {
		t.Skipf("no extended attributes here: %v", err)
	}
	succeed(t, files.Dest{Path: "f"}.Replace([]byte("new")))
	value := make([]byte, 4)
	if _, err := unix.Getxattr("f", "user.note", value); string(value) != "kept" {
		t.Errorf("got %q, %v", value, err)
	}
}

func TestAMountedFileIsWrittenInPlace(t *testing.T) {
	dir := t.TempDir()
	succeed(t, os.WriteFile(dir+"/real", []byte("a longer text"), 0o600), os.WriteFile(dir+"/hosts", nil, 0o600))
	var mounted, written error
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // The thread ends with the goroutine, and takes its mounts along.
		if mounted = unix.Unshare(unix.CLONE_NEWNS); mounted == nil {
			mounted = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
		}
		if mounted == nil {
			mounted = unix.Mount(dir+"/real", dir+"/hosts", "", unix.MS_BIND, "")
		}
		if mounted == nil {
			written = errors.Join(files.Dest{Path: dir + "/hosts"}.Replace([]byte("new")), unix.Unmount(dir+"/hosts", unix.MNT_DETACH))
		}
	}()
	if <-done; mounted != nil {
		t.Skipf("cannot mount: %v", mounted)
	}
	succeed(t, written)
	wantContent(t, dir+"/real", "new")
}

func TestRootFollowsAUsersLinkOnlyToWhatIsTheirs(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	t.Chdir(t.TempDir())
	const user = 1234
	succeed(t, os.Mkdir("home", 0o755), os.Mkdir("etc", 0o755), os.WriteFile("home/own", nil, 0o600), os.WriteFile("etc/conf", nil, 0o600))
	succeed(t, os.Chown("home", user, -1), os.Chown("home/own", user, -1), os.Symlink("../etc/conf", "home/roots"), os.Symlink("loop", "loop"))
	for link, target := range map[string]string{
		"home/mine": "own", "home/fresh": "new", "home/file": "../etc/conf", "home/dir": "../etc",
		"home/dangling": "../etc/new", "home/chain": "roots", "etc/given": "conf",
	} {
		succeed(t, os.Symlink(target, link), os.Lchown(link, user, -1))
	}
	for path, want := range map[string]error{
		"home/mine": nil, "home/fresh": nil, "home/roots": nil, "etc/given": nil, "loop": unix.ELOOP,
		"home/file": files.ErrRefused, "home/dir/conf": files.ErrRefused, "home/dangling": files.ErrRefused, "home/chain": files.ErrRefused,
	} {
		if err := (files.Dest{Path: path, Mode: 0o600}).Replace([]byte("x")); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
}

func TestAFolderThatBecameALinkIsNotEnteredAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, os.Mkdir("a", 0o755), os.Mkdir("b", 0o755))
	p, err := files.Locate("a/f", false)
	succeed(t, err)
	p.Close()
	succeed(t, os.Remove("a"), os.Symlink("b", "a"))
	if _, err := files.Relocate(p.Path); !errors.Is(err, unix.ELOOP) {
		t.Errorf("got %v", err)
	}
}
