package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A bulkSize is the size of the inputs. Salt gets only the small one, since the large takes it many minutes.
type bulkSize struct{ files, mib int }

var largeBulk, smallBulk = bulkSize{10_000, 100}, bulkSize{100, 10}

// A bulkStep is a call that runs once, on what the steps before it have left.
type bulkStep struct {
	name, call string // OUT in the call stands for a folder to write to
	want       string
	count      int  // how often want must be printed
	served     bool // whether the file server has a part in it
}

func (s bulkSize) steps() []bulkStep {
	const same = "Succeeded: 1\n"
	tree := "state.single file.recurse OUT/tree source=salt://tree"
	templates := "state.single file.recurse OUT/rendered source=salt://tree template=jinja"
	archive := "state.single archive.extracted OUT/unpacked source=salt://tree.tar.gz"
	managed := "state.single file.managed OUT/large source=salt://large"
	files, size := fmt.Sprintf(" of %d files", s.files), fmt.Sprintf(" on %d MiB", s.mib)
	return []bulkStep{
		{"`file.recurse`" + files, tree + " makedirs=True", "New file", s.files, true},
		{"The same with `clean` and nothing to change", tree + " clean=True", same, 1, true},
		{"`file.recurse`" + files + ", all templates", templates, "New file", s.files, true},
		{"The same with nothing to change", templates, same, 1, true},
		{"`file.directory`" + files + ", changing each mode", "state.single file.directory OUT/tree file_mode=600 recurse=[mode]", "(changed=1)", 1, false},
		{"`archive.extracted`" + files, archive, ".conf\n", s.files, true},
		{"`cp.get_dir`" + files, "cp.get_dir salt://tree OUT/copy", ".conf\n", s.files, true},
		{"`file.managed`" + size, managed, "New file", 1, true},
		{"The same with nothing to change", managed, same, 1, true},
		{"`file.replace`" + size, "file.replace OUT/large ^option_100000\\b.* replaced", "+replaced\n", 1, false},
		{"`file.line`" + size, "file.line OUT/large content=added after=option_150000\\s mode=ensure", "+added\n", 1, false},
	}
}

func (s bulkSize) write(ctx context.Context, root string) error {
	tree := map[string]string{}
	for n := range s.files {
		tree[fmt.Sprintf("tree/%d/%d.conf", n/100, n)] = strings.Repeat(fmt.Sprintf("setting_%d = {{ grains.id }}\n", n), 40)
	}
	var large strings.Builder
	for n := 0; large.Len() < s.mib<<20; n++ {
		fmt.Fprintf(&large, "option_%d = a value of a usual length\n", n)
	}
	tree["large"] = large.String()
	if err := writeTree(root, tree); err != nil {
		return err
	}
	return exec.CommandContext(ctx, "tar", "-C", root, "-czf", filepath.Join(root, "tree.tar.gz"), "tree").Run()
}

// A cost is what one command took.
type cost struct {
	took time.Duration
	peak float64 // in MiB
}

// costOf runs a command that must print want so many times. It samples the peak of memory, because
// the kernel's account of a child starts from that of its parent.
func costOf(command *exec.Cmd, want string, count int) (c cost, err error) {
	var out strings.Builder
	command.Stdout = &out
	began := time.Now()
	if err := command.Start(); err != nil {
		return c, err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case <-time.After(10 * time.Millisecond):
			peak, _ := memory(command.Process.Pid, "VmHWM") // It may just have ended.
			c.peak = max(c.peak, peak)
		case err := <-ended:
			c.took = time.Since(began)
			if got := strings.Count(out.String(), want); err != nil || got != count {
				return c, errors.Join(err, fmt.Errorf("%v printed %q %d times, not %d: %.300s", command.Args, want, got, count, &out))
			}
			return c, nil
		}
	}
}

// bulkCosts runs the steps without a master, and then those that are served through one.
func (b *bench) bulkCosts(ctx context.Context, bin string, size bulkSize) (local, remote []cost, err error) {
	dir := filepath.Join(b.dir, "bulk")
	defer os.RemoveAll(dir)
	root := filepath.Join(dir, "served")
	if err := size.write(ctx, root); err != nil {
		return nil, nil, err
	}
	call := localCall{settings: fileRoots(root)}
	if err := call.configure(filepath.Join(dir, "local")); err != nil {
		return nil, nil, err
	}
	fleet, err := b.newFleet("bulk/fleet", bin, fileRoots(root))
	if err != nil {
		return nil, nil, err
	}
	defer fleet.Close()
	if err := b.startProcesses(ctx, fleet, 1); err != nil {
		return nil, nil, err
	}
	for _, step := range size.steps() {
		args := func(out string) []string {
			return strings.Fields(strings.ReplaceAll(step.call, "OUT", filepath.Join(dir, out)))
		}
		call.args = args("local")
		var here, there cost
		here, err = costOf(call.command(ctx, filepath.Join(dir, "local"), bin), step.want, step.count)
		if err == nil && step.served {
			there, err = costOf(fleet.Command(ctx, "salt", append([]string{"minion0"}, args("fleet")...)...), step.want, step.count)
		}
		if err != nil {
			return nil, nil, err
		}
		local, remote = append(local, here), append(remote, there)
	}
	return local, remote, nil
}

func fileRoots(dir string) *data.Map {
	return data.MapOf("file_roots", data.MapOf("base", data.ListOf(dir)))
}

// bulkFiles times states on many files, and on a large one.
func (b *bench) bulkFiles(ctx context.Context) error {
	local, remote, err := b.bulkCosts(ctx, b.bin, largeBulk)
	if err != nil {
		return err
	}
	steps := largeBulk.steps()
	peers := make([][2]string, len(steps))
	if b.saltBin != "" {
		brineLocal, brineRemote, err := b.bulkCosts(ctx, b.bin, smallBulk)
		if err != nil {
			return err
		}
		saltLocal, saltRemote, err := b.bulkCosts(ctx, b.saltBin, smallBulk)
		if err != nil {
			return fmt.Errorf("in Salt: %w", err)
		}
		salt := fmt.Sprintf("with %d files or %d MiB, %s", smallBulk.files, smallBulk.mib, saltRelease(ctx, b.saltBin))
		for i := range peers {
			peers[i] = [2]string{beside(salt, saltLocal[i].took, brineLocal[i].took), beside(salt, saltRemote[i].took, brineRemote[i].took)}
		}
	}
	for i, step := range steps {
		if b.add(step.name, showTime(local[i].took)+", "+showMemory(local[i].peak), peers[i][0]); step.served {
			b.add("That through a master", showTime(remote[i].took), peers[i][1])
		}
	}
	return nil
}
