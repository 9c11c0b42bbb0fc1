package cmd

import (
	"context"
	"os"
	"path/filepath"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// findProgram looks past PATH in the system's directories, since a daemon's PATH is often short.
func findProgram(name string) (path string, found bool) {
	dirs := append(filepath.SplitList(os.Getenv("PATH")), process.SystemDirs()...)
	if filepath.Base(name) != name && process.IsExecutable(name) {
		return name, true
	}
	return process.Find(name, dirs)
}

type whichArgs struct {
	Cmd string `arg:"cmd,required" doc:"name of the program"`
}

func which(ctx context.Context, env fn.Env, a whichArgs) (data.Value, error) {
	return whichBin(ctx, env, whichBinArgs{Cmds: []string{a.Cmd}})
}

type whichBinArgs struct {
	Cmds []string `arg:"cmds,required" doc:"names of the programs, the best first"`
}

func whichBin(_ context.Context, _ fn.Env, a whichBinArgs) (data.Value, error) {
	for _, name := range a.Cmds {
		if path, found := findProgram(name); found {
			return path, nil
		}
	}
	return nil, nil
}

func hasExec(_ context.Context, _ fn.Env, a whichArgs) (data.Value, error) {
	_, found := findProgram(a.Cmd)
	return found, nil
}
