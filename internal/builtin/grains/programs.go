package grains

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
)

const (
	programTimeout = 3 * time.Second
	programsFile   = "grains-programs.json"
)

// programs are the sources of the few grains that no file holds.
type programs interface {
	// find returns the program's path; empty if it is not installed.
	find(name string) string
	// output returns what the program prints, and whether it ran and succeeded.
	output(ctx context.Context, name string, args ...string) (string, bool)
}

// hostPrograms runs each command once, and remembers its output until the host reboots or the
// program is replaced. Starting even one takes longer than reading all the other grains.
type hostPrograms struct {
	cache cache

	load   sync.Once
	bootID string
	mu     sync.Mutex
	runs   map[string]programRun // by command line
}

type programRun struct {
	Stamp     string // everything that the output is taken to depend on
	Output    string
	Succeeded bool
}

func (p *hostPrograms) find(name string) string {
	path, _ := hosttool.Find(name)
	return path
}

func (p *hostPrograms) output(ctx context.Context, name string, args ...string) (string, bool) {
	path := p.find(name)
	file, err := os.Stat(path)
	if err != nil {
		return "", false
	}
	p.load.Do(func() {
		p.bootID = bootID()
		if p.runs = loadCached[map[string]programRun](p.cache, programsFile); p.runs == nil || p.bootID == "" {
			p.runs = map[string]programRun{}
		}
	})
	command := name + " " + strings.Join(args, " ")
	stamp := fmt.Sprintln(p.bootID, os.Geteuid(), path, file.Size(), file.ModTime().UnixNano())

	p.mu.Lock()
	run := p.runs[command]
	p.mu.Unlock()
	if run.Stamp == stamp {
		return run.Output, run.Succeeded
	}

	ctx, cancel := context.WithTimeout(ctx, programTimeout)
	defer cancel()
	out, err := hosttool.Run(ctx, name, args...)
	if err != nil || out.Code < 0 {
		slog.Warn("a program did not finish, so grains may be incomplete", "program", name, "error", err)
		return run.Output, run.Succeeded // An old answer, if there is one, beats none.
	}
	run = programRun{Stamp: stamp, Output: out.Stdout, Succeeded: out.Code == 0}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.runs[command] = run
	p.cache.save(programsFile, p.runs)
	return run.Output, run.Succeeded
}
