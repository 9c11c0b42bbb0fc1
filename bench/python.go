package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

var pythonTree = map[string]string{
	"_modules/own.py": "def add(a, b):\n    return a + b\n",
	"_states/own.py":  "def fine(name):\n    return dict(name=name, result=True, changes={}, comment='')\n",
	"calls.sls":       "{% for n in range(1000) %}{% if salt['own.add'](n, 1) == 1000 %}last: test.nop{% endif %}{% endfor %}\n",
	"states.sls":      "{% for n in range(1000) %}\ns{{ n }}: own.fine{% endfor %}\n",
}

var pythonCalls = []localCall{
	{name: "The first call of a Python module", args: []string{"own.add", "40", "2"}, want: " 42\n"},
	{name: "The next", args: []string{"own.add", "40", "2"}, want: " 42\n"},
	{name: "1,000 such calls from a template", args: []string{"state.apply", "calls"}, want: "Succeeded: 1\n"},
	{name: "1,000 states of a Python module", args: []string{"state.apply", "states"}, want: "Succeeded: 1000\n"},
}

// pythonTimes runs each call once through a master, and then once without.
func (b *bench) pythonTimes(ctx context.Context, name, bin, root string) (times []time.Duration, _ error) {
	fleet, err := b.newFleet(name, bin, fileRoots(root))
	if err != nil {
		return nil, err
	}
	defer fleet.Close()
	dir := filepath.Join(b.dir, name+"-local")
	if err := errors.Join(b.startProcesses(ctx, fleet, 1), localCall{settings: fileRoots(root)}.configure(dir)); err != nil {
		return nil, err
	}
	for _, command := range []func(localCall) *exec.Cmd{
		func(c localCall) *exec.Cmd {
			return fleet.Command(ctx, "salt", append([]string{"minion0"}, c.args...)...)
		},
		func(c localCall) *exec.Cmd { return c.command(ctx, dir, bin) },
	} {
		if err := command(localCall{args: []string{"saltutil.sync_all"}}).Run(); err != nil {
			return nil, err
		}
		for _, call := range pythonCalls {
			c, err := costOf(command(call), call.want, 1)
			if times = append(times, c.took); err != nil {
				return nil, err
			}
		}
	}
	return times, nil
}

// pythonExtensions times a user's own modules.
func (b *bench) pythonExtensions(ctx context.Context) error {
	root := filepath.Join(b.dir, "python")
	if err := writeTree(root, pythonTree); err != nil {
		return err
	}
	brine, err := b.pythonTimes(ctx, "brine-python", b.bin, root)
	if err != nil {
		return err
	}
	salt, release := make([]time.Duration, len(brine)), ""
	if b.saltBin != "" {
		release = saltRelease(ctx, b.saltBin)
		if salt, err = b.pythonTimes(ctx, "salt-python", b.saltBin, root); err != nil {
			return fmt.Errorf("in Salt: %w", err)
		}
	}
	for i, took := range brine {
		how := []string{", through a master", ", by `salt-call --local`"}[i/len(pythonCalls)]
		b.add(pythonCalls[i%len(pythonCalls)].name+how, showTime(took), beside(release, salt[i], took))
	}
	return nil
}
