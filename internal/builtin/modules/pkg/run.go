package pkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/cmd"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// maxLockWait is long enough for unattended upgrades to finish on a new machine.
const maxLockWait = 30 * time.Minute

// A call is one run of a package manager.
type call struct {
	program string
	args    []string
	env     []string
	stdin   string
	ok      []int // statuses besides 0 that mean success
	// transaction marks a call that changes packages. It is never cut short, and outlives the minion.
	transaction bool
}

// run makes a call, and tries again while another program holds the package manager's lock.
func (h *Host) run(ctx context.Context, c call) (hosttool.Output, error) {
	variables, _ := cmd.Variables(h.Options.Env) // Open has checked them.
	command := hosttool.Command{
		Name: c.program, Args: c.args, Env: slices.Concat(variables, c.env), Stdin: []byte(c.stdin),
		Timeout: maxLockWait, Detached: c.transaction,
	}
	if c.transaction && h.usesScope(ctx) {
		path, err := hosttool.Find(c.program)
		if err != nil {
			return hosttool.Output{}, err
		}
		command.Name, command.Args = "systemd-run", slices.Concat([]string{"--scope", "--quiet", "--description=Brine: " + c.program, "--", path}, c.args)
	}
	start := time.Now()
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, 10*time.Second) {
		out, err := command.Run(ctx)
		if err != nil || out.Code == 0 || slices.Contains(c.ok, out.Code) {
			return out, err
		}
		err = fmt.Errorf("%s exited with status %d: %s", c.program, out.Code, explanation(out))
		if !locked(c.program, out) || time.Since(start) > maxLockWait {
			return out, err
		}
		select {
		case <-ctx.Done():
			return out, fmt.Errorf("%w, while waiting for a lock: %w", context.Cause(ctx), err)
		case <-time.After(pause):
		}
	}
}

// read makes a call for its standard output.
func (h *Host) read(ctx context.Context, c call) (string, error) {
	out, err := h.run(ctx, c)
	return out.Stdout, err
}

// do makes a call for its effect.
func (h *Host) do(ctx context.Context, c call) error {
	_, err := h.run(ctx, c)
	return err
}

// explanation includes the end of standard output, where broken dependencies and failed scripts show.
func explanation(out hosttool.Output) string {
	lines := strings.Split(strings.ReplaceAll(out.Stdout, "\r", ""), "\n")
	return strings.TrimSpace(out.Stderr + "\n" + strings.Join(lines[max(0, len(lines)-20):], "\n"))
}

// locked reports whether a program gave up on a lock. dnf and yum wait by themselves.
func locked(program string, out hosttool.Output) bool {
	says := func(text string) bool { return strings.Contains(out.Stderr, text) }
	switch program {
	case "apt-get":
		return says("Could not get lock")
	case "dpkg":
		return says("locked by another process")
	case "zypper":
		return out.Code == zypperLocked
	case "pacman":
		return says("unable to lock database") && os.Geteuid() == 0
	case "apk":
		return says("Unable to lock database") && says("tempora")
	}
	return false
}

// usesScope reports whether to leave the minion's control group, which systemd empties when it stops the minion.
func (h *Host) usesScope(ctx context.Context) bool {
	if _, err := os.Stat(filepath.Join(h.module.root, "run/systemd/system")); err != nil {
		return false
	}
	wanted, err := fn.Call(ctx, h.env, "config.get", "systemd.scope", true)
	return err != nil || data.Truthy(wanted)
}

// scratch returns a folder in cachedir.
func (h *Host) scratch() (string, error) {
	cachedir, _ := h.env.Opts().Value("cachedir").(string)
	dir := filepath.Join(cmp.Or(cachedir, filepath.Join(h.module.root, "var/cache/brine")), "pkg")
	return dir, os.MkdirAll(dir, 0o700)
}

// mirror returns a folder in cachedir with a link to each thing in one of the host's caches.
// A program that is pointed at it reads what has been fetched, and adds its own files there.
// Queries take turns at it, since each makes it afresh: the caller must release it.
func (h *Host) mirror(cache, except string) (dir string, release func(), err error) {
	if dir, err = h.scratch(); err != nil {
		return "", nil, err
	}
	if release, err = statedir.Lock(dir); err != nil {
		return "", nil, err
	}
	dir, cache = filepath.Join(dir, filepath.Base(cache)), filepath.Join(h.module.root, cache)
	err = errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700))
	entries, _ := os.ReadDir(cache) // There is none before the first refresh.
	for _, entry := range entries {
		if err == nil && !glob.Match(except, entry.Name()) {
			err = os.Symlink(filepath.Join(cache, entry.Name()), filepath.Join(dir, entry.Name()))
		}
	}
	if err != nil {
		release()
		return "", nil, err
	}
	return dir, release, nil
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}
