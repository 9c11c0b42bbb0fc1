package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// wineDir is where Debian keeps Wine's programs.
const wineDir = "/usr/lib/wine"

// A wine is a Windows of its own in a temporary folder, with Brine installed.
type wine struct {
	env   []string
	drive string // C:
}

const brineExe = `C:\Program Files\Brine\brine.exe`

// forWindows runs a go command for Windows. Code that is not optimized takes half the time to compile.
func forWindows(verb string, args ...string) *exec.Cmd {
	command := exec.Command("go", append([]string{verb, "-buildvcs=false", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-w"}, args...)...)
	command.Env = append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
	return command
}

func startWine(t *testing.T) *wine {
	t.Helper()
	const linker = "x86_64-w64-mingw32-ld"
	for _, program := range []string{wineDir + "/wine64", linker} {
		if _, err := exec.LookPath(program); err != nil || runtime.GOARCH != "amd64" {
			t.Skip("needs amd64, and Debian's wine64 and binutils-mingw-w64-x86-64")
		}
	}
	dependOnSources(t)
	dir := t.TempDir()
	w := &wine{drive: dir + "/prefix/drive_c", env: []string{
		"WINEPREFIX=" + dir + "/prefix", "HOME=" + dir, "TMPDIR=" + dir, "USER=ann", "WINEDEBUG=-all", "LC_ALL=C.UTF-8",
		"WINEDLLOVERRIDES=mscoree=;mshtml=;winemenubuilder.exe=", // Nothing is downloaded.
	}}
	built := make(chan error, 1)
	go func() { built <- succeed(forWindows("build", "-o", dir+"/brine.exe", "../cmd/brine")) }()

	must(t, os.Mkdir(dir+"/prefix", 0o755))
	stop := w.serve(t)
	must(t, w.tool("wine64", "winecfg", "-v", "win10").Run()) // The first program also fills the folder.
	stop()                                                    // Services get their environment only from the next boot on.
	w.serve(t)
	must(t, w.tool("wine64", "hostname").Run())

	// Go takes its random numbers from a library that Wine 8 lacks.
	must(t, os.WriteFile(dir+"/random.def", []byte("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n"), 0o644))
	must(t, succeed(exec.Command(linker, "--shared", "--entry=0", "-o", w.path(`C:\windows\system32\bcryptprimitives.dll`), dir+"/random.def")))
	must(t, <-built)
	must(t, errors.Join(os.Mkdir(filepath.Dir(w.path(brineExe)), 0o755), os.Rename(dir+"/brine.exe", w.path(brineExe))))
	return w
}

// serve runs Wine's server until stop is called or the test ends. As that goes, it ends all of its own processes.
func (w *wine) serve(t *testing.T) (stop func()) {
	t.Helper()
	listens := func() bool { return w.tool("wineserver64", "--kill=0").Run() == nil }
	listens() // The first use picks the folder of its socket, which two must not do at once.
	server := w.tool("wineserver64", "--foreground", "--persistent")
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGINT}
	must(t, server.Start())
	stop = sync.OnceFunc(func() { _, _ = server.Process.Signal(syscall.SIGINT), server.Wait() })
	t.Cleanup(stop)
	waitUntil(t, "Wine's server listens", listens) // Or a program would start another.
	return stop
}

func (w *wine) tool(name string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(wineDir, name), args...)
	command.Env = w.env
	return command
}

// path returns where a path on C: is.
func (w *wine) path(windows string) string {
	return w.drive + strings.ReplaceAll(strings.TrimPrefix(windows, "C:"), `\`, "/")
}

func (w *wine) write(t *testing.T, path, content string) {
	t.Helper()
	must(t, writeFile(w.path(path), content))
}

func (w *wine) holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(w.path(path)); err != nil || string(got) != want {
		t.Errorf("%s: got %q, %v; want %q", path, got, err, want)
	}
}

// allowsOthers goes by the mode in which Wine keeps an access list.
func (w *wine) allowsOthers(t *testing.T, path string) bool {
	t.Helper()
	info, err := os.Stat(w.path(path))
	must(t, err)
	return info.Mode()&0o007 != 0
}

// run returns all that a program prints, and its exit code. A file takes that, since a pipe would wait for what it starts.
func (w *wine) run(t *testing.T, words ...string) (string, int) {
	t.Helper()
	out, err := os.CreateTemp(t.TempDir(), "")
	must(t, err)
	defer out.Close()
	command := w.tool("wine64", words...)
	command.Stdout, command.Stderr, command.Dir = out, out, w.drive
	must(t, command.Start())
	defer time.AfterFunc(patience, func() { _ = command.Process.Kill() }).Stop()
	_ = command.Wait() // The code says the same.
	text, err := os.ReadFile(out.Name())
	must(t, err)
	return string(text), command.ProcessState.ExitCode()
}

// expect runs a program, and checks its exit code and some of what it prints.
func (w *wine) expect(t *testing.T, code int, want string, words ...string) {
	t.Helper()
	if out, got := w.run(t, words...); got != code || !strings.Contains(out, want) {
		t.Fatalf("%q exited with %d, want %d and %q:\n%s", words, got, code, want, out)
	}
}
