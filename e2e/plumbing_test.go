package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
)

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
