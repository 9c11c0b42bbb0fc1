package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const managedFiles = 200

// stateTree writes the SLS files that both products apply, and returns its folder.
func (b *bench) stateTree() (string, error) {
	root := filepath.Join(b.dir, "states")
	self, err := user.Current()
	if err != nil {
		return "", err
	}
	tree := map[string]string{"top.sls": "base: {'*': [managed, packages]}\n", "large": strings.Repeat("0123456789abcdef", 1<<20)}
	var managed strings.Builder
	for n := range managedFiles {
		fmt.Fprintf(&managed, "{{ opts.root_dir }}/out/%d.conf:\n  file.managed:\n    - user: %s\n    - mode: 640\n    - makedirs: True\n", n, self.Username)
		source := fmt.Sprintf("files/%d.conf", n)
		tree[source] = strings.Repeat(fmt.Sprintf("setting_%d = {{ grains.id }}\n", n), 40)
		switch n % 3 {
		case 0:
			fmt.Fprintf(&managed, "    - contents: setting %d\n", n)
		case 1:
			fmt.Fprintf(&managed, "    - source: salt://%s\n", source)
		case 2:
			fmt.Fprintf(&managed, "    - source: salt://%s\n    - template: jinja\n", source)
		}
	}
	tree["managed.sls"] = managed.String()
	// Debian's essential packages are always there, so nothing is ever installed.
	tree["packages.sls"] = "{{ opts.root_dir }}/out/large:\n  file.managed: [source: salt://large]\n" +
		"{% if grains.os_family == 'Debian' %}{% for name in 'bash coreutils dash diffutils dpkg findutils grep gzip sed tar'.split() %}\n" +
		"{{ name }}: pkg.installed{% endfor %}{% endif %}\n"
	tree["linked.sls"] = `{% for n in range(pillar.count) %}
s{{ n }}:
  test.succeed_without_changes:
    - require: [test: s{{ n // 2 - 1 if n > 1 else 'tart' }}]
    - watch_in: [test: end]
{% endfor %}
start: test.nop
end: test.nop
`
	return root, writeTree(root, tree)
}

func writeTree(root string, tree map[string]string) (err error) {
	for name, content := range tree {
		path := filepath.Join(root, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	}
	return err
}

// A localCall is a salt-call without a master, and what its output must hold.
type localCall struct {
	name     string
	settings *data.Map
	args     []string
	want     string
	salts    []string // the releases to compare with
}

func (b *bench) localCalls(root string) ([]localCall, error) {
	all := sandbox.SaltBins()
	first := all[:min(1, len(all))]
	calls := []localCall{{
		fmt.Sprintf("%d `file.managed` states with nothing to change, by `salt-call --local`", managedFiles),
		fileRoots(root), []string{"state.apply", "managed"}, fmt.Sprintf("Succeeded: %d\n", managedFiles), all,
	}}
	for i, count := range []int{2_000, 20_000} {
		calls = append(calls, localCall{
			fmt.Sprintf("%d states with requisites", count), fileRoots(root),
			[]string{"state.apply", "linked", fmt.Sprintf("pillar={count: %d}", count)}, fmt.Sprintf("Succeeded: %d\n", count+2), [][]string{first, nil}[i],
		})
	}
	if folder := os.Getenv("FORMULAS"); folder != "" {
		for _, mods := range []string{"openssh,openssh.config,openssh.auth", "apache,apache.config", "users"} {
			name, _, _ := strings.Cut(mods, ",")
			formula, pillar := filepath.Join(folder, name+"-formula"), filepath.Join(b.dir, name+"-pillar")
			example, err := os.ReadFile(filepath.Join(formula, "pillar.example"))
			if err := errors.Join(err, writeTree(pillar, map[string]string{"top.sls": "base: {'*': [example]}", "example.sls": string(example)})); err != nil {
				return nil, err
			}
			settings := fileRoots(formula)
			settings.Set("pillar_roots", data.MapOf("base", data.ListOf(pillar)))
			calls = append(calls, localCall{"The " + name + " formula, by `state.apply test=True`", settings, []string{"state.apply", mods, "test=True"}, "Total states run", first})
		}
	}
	return calls, nil
}

func (c localCall) isTest() bool { return slices.Contains(c.args, "test=True") }

func (c localCall) command(ctx context.Context, dir, bin string) *exec.Cmd {
	line := append([]string{filepath.Join(bin, "salt-call"), "-c", dir, "--local"}, c.args...)
	if c.isTest() { // A formula's examples name other hosts, so it gets no network.
		line = append([]string{"unshare", "--map-root-user", "--net"}, line...)
	}
	return exec.CommandContext(ctx, line[0], line[1:]...)
}

// peak returns the most memory that the call takes. It reads that while the call waits for its
// output to be read, so it shows nothing for one whose output fits a pipe.
func (c localCall) peak(ctx context.Context, dir, bin string) (string, error) {
	command := c.command(ctx, dir, bin)
	out, err := command.StdoutPipe()
	if err := cmp.Or(err, command.Start()); err != nil {
		return "", err
	}
	_, err = out.Read(make([]byte, 1))
	peak, gone := memory(command.Process.Pid, "VmHWM")
	size, unread := io.Copy(io.Discard, out)
	if err := errors.Join(err, unread); command.Wait() != nil || err != nil || gone != nil || size < 128<<10 {
		return "", err
	}
	return ", " + showMemory(peak), nil
}

func (c localCall) configure(dir string) error {
	settings := data.MapOf("id", "web1", "root_dir", dir)
	settings.Update(c.settings)
	text, err := data.JSON(settings, data.JSONOptions{})
	return errors.Join(err, writeTree(dir, map[string]string{"minion": string(text)}))
}

func (c localCall) time(ctx context.Context, dir, bin string, runs int) (time.Duration, error) {
	if err := c.configure(dir); err != nil {
		return 0, err
	}
	first := true // It makes the changes.
	return median(runs, func() error {
		out, err := c.command(ctx, dir, bin).Output()
		if _, exited := errors.AsType[*exec.ExitError](err); exited && c.isTest() {
			err = nil // Some states cannot pass a test until those before them have really run.
		}
		if err != nil || (!first && !strings.Contains(string(out), c.want)) {
			return fmt.Errorf("%v did not print %q: %w: %.300s", c.args, c.want, err, out)
		}
		first = false
		return nil
	})
}

// stateRuns times state runs without a master and through one, on Brine and then on Salt.
func (b *bench) stateRuns(ctx context.Context) error {
	root, err := b.stateTree()
	if err != nil {
		return err
	}
	calls, err := b.localCalls(root)
	if err != nil {
		return err
	}
	for _, c := range calls {
		dir := filepath.Join(b.dir, "brine-call")
		took, err := c.time(ctx, dir, b.bin, b.runs)
		if err != nil {
			return err
		}
		peak, err := c.peak(ctx, dir, b.bin)
		if err != nil {
			return err
		}
		peers, err := besideEachSalt(ctx, c.salts, []time.Duration{took}, func(n int, bin string) ([]time.Duration, error) {
			took, err := c.time(ctx, filepath.Join(b.dir, fmt.Sprint("salt-call", n)), bin, 1)
			return []time.Duration{took}, err
		})
		if err != nil {
			return err
		}
		b.add(c.name, showTime(took)+peak, peers[0])
	}

	brine, sent, err := b.statesThroughMaster(ctx, "brine-states", b.bin, root, b.runs)
	if err != nil {
		return err
	}
	peers, err := besideEachSalt(ctx, sandbox.SaltBins(), brine, func(n int, bin string) ([]time.Duration, error) {
		times, _, err := b.statesThroughMaster(ctx, fmt.Sprint("salt-states", n), bin, root, 1)
		return times, err
	})
	if err != nil {
		return err
	}
	b.add(fmt.Sprintf("The %d `file.managed` states through a master", managedFiles), showTime(brine[0]), peers[0])
	b.add("A highstate of those, a 16 MiB file and 10 packages", fmt.Sprintf("%s; %d KiB on loopback", showTime(brine[1]), sent>>10), peers[1])
	return nil
}

// statesThroughMaster returns the times of the managed files and of a highstate, and the bytes that one of Brine's sends.
func (b *bench) statesThroughMaster(ctx context.Context, name, bin, root string, runs int) (times []time.Duration, sent int, err error) {
	fleet, err := b.newFleet(name, bin, fileRoots(root))
	if err != nil {
		return nil, 0, err
	}
	defer fleet.Close()
	if err := b.startProcesses(ctx, fleet, 1); err != nil {
		return nil, 0, err
	}
	highstate := check{command: []string{"salt", "minion0", "state.apply"}}
	if err := highstate.run(ctx, fleet); err != nil {
		return nil, 0, err
	}
	highstate.counts = map[string]int{"changed=": 0, "Summary": 1}
	managed := check{command: []string{"salt", "minion0", "state.apply", "managed"}, counts: map[string]int{fmt.Sprintf("Succeeded: %d\n", managedFiles): 1}}
	for _, c := range []check{managed, highstate} {
		began := time.Now()
		err := c.run(ctx, fleet)
		took := time.Since(began)
		if runs > 1 && err == nil {
			took, err = c.time(ctx, fleet, runs)
		}
		if times = append(times, took); err != nil {
			return nil, 0, err
		}
	}
	if bin != b.bin {
		return times, 0, nil
	}
	before, unread := loopbackBytes()
	err = highstate.run(ctx, fleet)
	after, _ := loopbackBytes()
	return times, after - before, errors.Join(unread, err)
}

func loopbackBytes() (count int, err error) {
	text, err := os.ReadFile("/sys/class/net/lo/statistics/tx_bytes")
	if err == nil {
		_, err = fmt.Sscan(string(text), &count)
	}
	return count, err
}
