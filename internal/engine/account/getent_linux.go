package account

import (
	"context"
	"os/exec"
	"time"
)

// maxWait ends a question to a server that does not answer.
const maxWait = 30 * time.Second

// nameSources returns the text of nsswitch.conf.
func nameSources() string {
	sources, _ := read(switchPath) // The C library, too, falls back on the files.
	return sources
}

// getent returns "" for any failure, as getpwnam does. It cannot use package process, which imports this one.
func getent(args ...string) string {
	program, err := exec.LookPath("getent")
	if err != nil {
		program = "/usr/bin/getent"
	}
	ctx, cancel := context.WithTimeout(context.Background(), maxWait)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.WaitDelay = time.Second
	output, err := command.Output()
	if err != nil {
		return ""
	}
	return string(output)
}
