// Packaging builds a release: archives, deb and rpm packages, and their checksums.
//
//	go run ./packaging [-version 1.2.3] [-targets linux/amd64] [-out dist]
//
// Run it at the top of a clone. The same commit, version and Go give the same bytes.
package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"
	"time"

	"golang.org/x/mod/semver"

	"github.com/brine-fleet/brine/internal/lang/version"
)

const (
	allTargets = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"
	homepage   = "https://github.com/brine-fleet/brine"
)

// A release is one run's settings, and what it has made.
type release struct {
	version, maintainer, out string
	quick                    bool

	date time.Time // of every file
	work string    // a temporary folder
	made []string  // names in out
}

// A target is a system to build for, by Go's names.
type target struct{ os, arch string }

func (t target) env() []string { return []string{"CGO_ENABLED=0", "GOOS=" + t.os, "GOARCH=" + t.arch} }

// A tree is files by their paths.
type tree = fstest.MapFS

func plain(content []byte) *fstest.MapFile { return &fstest.MapFile{Data: content, Mode: 0o644} }

func symlink(to string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(to), Mode: fs.ModeSymlink | 0o777}
}

func main() {
	r := &release{}
	targets := flag.String("targets", allTargets, "the `systems` to build for")
	flag.StringVar(&r.version, "version", version.Brine, "the `version` to stamp in, such as 1.2.3 or 1.2.3-rc.1")
	flag.StringVar(&r.maintainer, "maintainer", "The Brine project", "who answers for the packages, as `NAME <ADDRESS>`")
	flag.StringVar(&r.out, "out", "dist", "the `folder` to write to")
	flag.BoolVar(&r.quick, "quick", false, "for tests: barely compress, and keep source paths in the program, so that earlier builds are reused")
	flag.Parse()
	if err := r.build(strings.Split(*targets, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "packaging:", err)
		os.Exit(1)
	}
}

func (r *release) build(targets []string) (err error) {
	if err := r.check(targets); err != nil {
		return err
	}
	if r.date, err = sourceDate(); err != nil {
		return err
	}
	if r.out, err = filepath.Abs(r.out); err != nil {
		return err
	}
	if r.work, err = os.MkdirTemp("", "brine-packaging-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.work)
	// That variable would show in the man pages, as a default.
	if err := errors.Join(os.Unsetenv("SALT_CONFIG_DIR"), os.MkdirAll(r.out, 0o755)); err != nil {
		return err
	}
	for _, name := range targets {
		system, arch, _ := strings.Cut(name, "/")
		if err := r.buildFor(target{system, arch}); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return r.writeChecksums()
}

func (r *release) check(targets []string) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	if tag := "v" + r.version; semver.Canonical(tag) != tag {
		return fmt.Errorf("-version: got %q, want one such as 1.2.3 or 1.2.3-rc.1", r.version)
	}
	for _, name := range targets {
		if !slices.Contains(strings.Split(allTargets, ","), name) {
			return fmt.Errorf("-targets: got %q, want some of %s", name, allTargets)
		}
	}
	if _, err := os.Stat(nfpmModule); err != nil {
		return fmt.Errorf("run this at the top of a clone: %w", err)
	}
	return nil
}

// sourceDate returns SOURCE_DATE_EPOCH, or else the time of the last commit.
func sourceDate() (_ time.Time, err error) {
	epoch := os.Getenv("SOURCE_DATE_EPOCH")
	if epoch == "" {
		if epoch, err = run(nil, "git", "log", "-1", "--format=%ct"); err != nil {
			return time.Time{}, fmt.Errorf("outside a clone, set SOURCE_DATE_EPOCH: %w", err)
		}
	}
	seconds, err := strconv.ParseInt(epoch, 10, 64)
	if err != nil {
		return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH: %w", err)
	}
	return time.Unix(seconds, 0).UTC(), nil
}

func (r *release) buildFor(t target) error {
	program, err := r.compile(t)
	if err != nil {
		return err
	}
	notices, err := licenceNotices(t)
	if err != nil {
		return err
	}
	if err := r.archive(t, program, notices); err != nil || t.os != "linux" {
		return err
	}
	return r.linuxPackages(t, program, notices)
}

func (r *release) compile(t target) (*fstest.MapFile, error) {
	path := filepath.Join(r.work, "program")
	args := []string{"build", "-buildvcs=false", "-o", path, "-ldflags=-s -w -X github.com/brine-fleet/brine/internal/lang/version.Brine=" + r.version}
	if !r.quick {
		args = append(args, "-trimpath")
	}
	if _, err := run(t.env(), "go", append(args, "./cmd/brine")...); err != nil {
		return nil, err
	}
	program, err := os.ReadFile(path)
	return &fstest.MapFile{Data: program, Mode: 0o755}, err
}

// add reads the clone's files that fit the patterns into folder, keeping their paths below from.
func add(files tree, folder, from string, patterns ...string) error {
	source := os.DirFS(from)
	for _, pattern := range patterns {
		names, err := fs.Glob(source, pattern)
		if len(names) == 0 {
			return cmp.Or(err, fmt.Errorf("%s has no %s", from, pattern))
		}
		for _, name := range names {
			content, err := fs.ReadFile(source, name)
			if err != nil {
				return err
			}
			files[folder+name] = plain(content)
		}
	}
	return nil
}

func addManual(files tree, folder string) error {
	return add(files, folder, ".", "*.md", "docs/*.*", "docs/*/*.md")
}

// output returns the path for one of the release's files.
func (r *release) output(name string) string {
	r.made = append(r.made, name)
	return filepath.Join(r.out, name)
}

func (r *release) writeChecksums() error {
	var sums []byte
	for _, name := range slices.Sorted(slices.Values(r.made)) {
		content, err := os.ReadFile(filepath.Join(r.out, name))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), name)
	}
	fmt.Print(string(sums))
	return os.WriteFile(filepath.Join(r.out, "SHA256SUMS"), sums, 0o644)
}

// run returns what a program prints, which it is given these further variables for.
func run(env []string, name string, args ...string) (string, error) {
	command := exec.Command(name, args...)
	command.Env, command.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", name, args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}
