package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/brine-fleet/brine/internal/front/sandbox"
)

// These hold the program under test, by each of its names. In plainBin it is as it ships. In bin it has the race
// detector if the tests do, except for the commands that only ask the master: that makes a start many times slower.
var bin, plainBin string

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	syscall.Umask(0o022)
	dir, err := os.MkdirTemp("", "brine-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	races := filepath.Join(dir, "races")
	// Some scripts run the program as another user.
	err = errors.Join(os.Chmod(dir, 0o755), os.Mkdir(races, 0o700), os.Chmod(races, 0o777|fs.ModeSticky),
		buildPrograms(dir),
		os.Setenv("GORACE", "atexit_sleep_ms=0 exitcode=0 log_path="+filepath.Join(races, "report")))
	if err != nil {
		return err
	}
	m.Run()
	return raceReports(races)
}

func buildPrograms(dir string) error {
	plain, watched := filepath.Join(dir, "brine"), filepath.Join(dir, "brine-race")
	bin, plainBin = filepath.Join(dir, "bin"), filepath.Join(dir, "bin")
	if err := errors.Join(build("../cmd/brine", plain, false), sandbox.Link(plain, plainBin)); err != nil || !raceDetector() {
		return err
	}
	bin += "-race"
	err := errors.Join(build("../cmd/brine", watched, true), sandbox.Link(watched, bin))
	for _, name := range []string{"salt", "salt-key", "salt-run"} {
		path := filepath.Join(bin, name)
		err = errors.Join(err, os.Remove(path), os.Symlink(plain, path))
	}
	return err
}

// raceDetector reports whether the tests were built with it.
func raceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func build(source, program string, race bool) error {
	command := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", program)
	if race {
		command.Args = append(command.Args, "-race")
	} else {
		command.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	command.Args = append(command.Args, source)
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("building brine: %w\n%s", err, out)
	}
	return nil
}

// NATS tests some maps for nil outside their lock. That is harmless, and not ours to mend.
var natsNilCheck = regexp.MustCompile(`(?i)read at .*\n +github.com/nats-io/nats-server/v2/server.\(\*jetStream\).applyStreamMsgOp\(`)

// raceReports returns what the race detector wrote, for any daemon or command.
func raceReports(dir string) error {
	reports, err := os.ReadDir(dir)
	for _, report := range reports {
		text, readErr := os.ReadFile(filepath.Join(dir, report.Name()))
		err = errors.Join(err, readErr)
		for race := range strings.SplitSeq(string(text), "==================\n") {
			if race != "" && !natsNilCheck.MatchString(race) {
				err = errors.Join(err, fmt.Errorf("a data race in brine:\n%s", race))
			}
		}
	}
	return err
}

// dependOnSources keeps go test from reusing a result after the program has changed. It knows
// only of the folders that a test opens, not of those that go build reads.
func dependOnSources(t *testing.T) {
	t.Helper()
	for _, dir := range []string{"../cmd", "../internal", "../packaging"} {
		must(t, filepath.WalkDir(dir, func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
}
