package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// patience is for anything that a test awaits.
const patience = 30 * time.Second

// readCases decodes a file that has one JSON object a line.
func readCases[T any](t *testing.T, path string) (cases []T) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	for line := range bytes.Lines(text) {
		var c T
		must(t, decodeJSON(line, &c))
		cases = append(cases, c)
	}
	return cases
}

// decodeJSON is json.Unmarshal, but keeps numbers as they are written, so that 1 and 1.0 differ.
func decodeJSON(text []byte, into any) error {
	if !json.Valid(text) {
		return errors.New("not one JSON value")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// A transcript is all that a command did.
type transcript struct {
	exit           int
	stdout, stderr string
}

func run(t *testing.T, command *exec.Cmd) transcript {
	t.Helper()
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return transcript{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func succeed(command *exec.Cmd) error {
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, out)
	}
	return nil
}

// poll reports whether done held within the limit. Most looks are a process, so it asks less and less often.
func poll(limit time.Duration, done func() bool) bool {
	pause := 20 * time.Millisecond
	for deadline := time.Now().Add(limit); !done(); pause = min(pause*5/4, time.Second/2) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func waitUntil(t *testing.T, what string, done func() bool) {
	t.Helper()
	if !poll(patience, done) {
		t.Fatal("gave up waiting until " + what)
	}
}

// writeFile also makes the file's folder.
func writeFile(path, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
}
