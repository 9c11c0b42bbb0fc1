package jinja_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/jinja"
)

var (
	caseCount = flag.Int("jinja.cases", 200, "templates of each kind to compare with Python's Jinja2")
	seed      = flag.Uint64("jinja.seed", 1, "seed of the generated templates")
)

// A sample is a template called main, with what it may load.
type sample struct {
	Files    map[string]string `json:"files"`
	Lenient  bool              `json:"lenient"`
	Settings map[string]any    `json:"settings"`
	syntax   jinja.Syntax
}

type result struct{ Output, Error string }

func pythonWithJinja(t testing.TB) string {
	t.Helper()
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if exec.CommandContext(t.Context(), python, "-c", "import jinja2; assert jinja2.__version__.startswith('3.1')").Run() == nil {
			return python
		}
	}
	t.Skip("no python3 has Jinja2 3.1")
	return ""
}

func renderInPython(t *testing.T, python string, samples []sample) []result {
	t.Helper()
	input := bytes.NewBufferString(strings.ReplaceAll(variablesJSON, "\n", "") + "\n")
	for _, s := range samples {
		if err := json.NewEncoder(input).Encode(s); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), python, "testdata/reference.py")
	cmd.Stdin, cmd.Stderr = input, t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	results := make([]result, len(samples))
	decoder := json.NewDecoder(bytes.NewReader(output))
	for i := range results {
		if err := decoder.Decode(&results[i]); err != nil {
			t.Fatal(err)
		}
	}
	return results
}

func TestAgreesWithPython(t *testing.T) {
	python := pythonWithJinja(t)
	// Python prints an object's address, which no one can match.
	address := regexp.MustCompile(`(?i)at.{0,3}0x`)
	kinds := map[string]func(*generator) sample{
		"expressions": (*generator).expressionSample,
		"mistakes":    (*generator).mistakeSample,
		"formats":     (*generator).formatSample,
		"statements":  (*generator).statementSample,
		"inheritance": (*generator).inheritanceSample,
		"whitespace":  (*generator).whitespaceSample,
		"tokens":      (*generator).tokenSample,
	}
	for i, kind := range slices.Sorted(maps.Keys(kinds)) {
		t.Run(kind, func(t *testing.T) {
			g := newGenerator(t, rand.NewPCG(*seed, uint64(i)))
			samples := make([]sample, *caseCount)
			for i := range samples {
				samples[i] = kinds[kind](g)
			}
			rendered := 0
			for i, want := range renderInPython(t, python, samples) {
				s := samples[i]
				got, err := s.render(t)
				if want.Error == "" {
					rendered++
				}
				if (got != want.Output || (err == nil) != (want.Error == "")) && !address.MatchString(want.Output) {
					t.Errorf("%q (lenient %v, %v)\n got %q %s\nwant %q %s", s.Files, s.Lenient, s.Settings, got, problemOf(err), want.Output, want.Error)
				}
			}
			if t.Logf("%d of %d rendered", rendered, len(samples)); rendered < len(samples)/30 {
				t.Error("too few of the templates render for the comparison to mean much")
			}
		})
	}
}
