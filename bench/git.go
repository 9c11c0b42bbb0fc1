package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const gitFiles, gitCommits, gitBranches = 30_000, 5_000, 200

// makeRepository has git make a large one. Each commit changes three files, and each branch has a top file.
func makeRepository(ctx context.Context, dir string) error {
	var script bytes.Buffer
	put := func(name, text string) { fmt.Fprintf(&script, "M 644 inline %s\ndata %d\n%s\n", name, len(text), text) }
	edit := func(n, commit int) {
		put(fmt.Sprintf("d%d/e%d/f%d.sls", n/300, n/30%10, n), fmt.Sprintf("s%d: test.nop\n", n)+strings.Repeat(fmt.Sprintln("# file", n, "of commit", commit), 20))
	}
	for commit := range gitCommits {
		fmt.Fprintf(&script, "commit refs/heads/master\nmark :%d\ncommitter bench <bench@example.com> %d +0000\ndata 0\n", commit+1, 1_000_000_000+commit)
		for n := range 3 {
			edit((commit*7919+n*131)%gitFiles, commit)
		}
		if commit == 0 {
			put("top.sls", "base: {'*': [d0.e0.f1]}\n")
			for n := range gitFiles {
				edit(n, commit)
			}
		}
	}
	for n := range gitBranches {
		fmt.Fprintf(&script, "reset refs/heads/b%d\nfrom :%d\n\n", n, gitCommits-n*gitCommits/gitBranches)
	}
	fill := exec.CommandContext(ctx, "git", "-C", dir, "fast-import", "--quiet")
	fill.Stdin = &script
	return errors.Join(exec.CommandContext(ctx, "git", "init", "--quiet", "--bare", dir).Run(), fill.Run())
}

// largeRepository times a master that has one repository as both gitfs and git_pillar.
func (b *bench) largeRepository(ctx context.Context) error {
	dir := filepath.Join(b.dir, "large.git")
	if err := makeRepository(ctx, dir); err != nil {
		return err
	}
	fleet, err := b.newFleet("git-fleet", b.bin, data.MapOf("fileserver_backend", data.ListOf("gitfs"), "gitfs_remotes", data.ListOf("file://"+dir),
		"ext_pillar", data.ListOf(data.MapOf("git", data.ListOf("master file://"+dir)))))
	if err != nil {
		return err
	}
	defer fleet.Close()
	onMinion := func(want string, count int, args ...string) check {
		return check{command: append([]string{"salt", "minion0"}, args...), counts: map[string]int{want: count}}
	}
	began, oneFile, pillar := time.Now(), onMinion("s7: test.nop", 1, "cp.get_file_str", "salt://d0/e0/f7.sls"), onMinion("test.nop", 1, "pillar.items")
	if err := errors.Join(b.startProcesses(ctx, fleet, 1), oneFile.run(ctx, fleet), pillar.run(ctx, fleet)); err != nil {
		return err
	}
	b.add(fmt.Sprintf("gitfs and git_pillar of %d files, %d commits and %d branches: from the first start until both serve", gitFiles, gitCommits, gitBranches), showTime(time.Since(began)), "")
	for _, work := range []struct {
		name string
		check
	}{
		{"`fileserver.update` with nothing new", check{command: []string{"salt-run", "fileserver.update"}, counts: map[string]int{"True": 1}}},
		{"One of its files", oneFile},
		{"Its pillar", pillar},
		{"`cp.list_master` of it", onMinion(".sls\n", gitFiles+1, "cp.list_master")},
		{"A highstate, which reads the top file of every branch", onMinion("Succeeded: 1\n", 1, "state.apply")},
	} {
		took, err := work.time(ctx, fleet, min(b.runs, 7))
		if err != nil {
			return err
		}
		b.add(work.name, showTime(took), "")
	}
	peak, err := memory(fleet.Master.PID(), "VmHWM")
	b.add("That master's peak RSS", showMemory(peak), "")
	return err
}
