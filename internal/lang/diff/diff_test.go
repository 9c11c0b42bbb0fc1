package diff

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestEqualsDifflib(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	endings := []string{"\n", "\n", "\n", "\n", "\r\n", "\r", "\f", "\u2028", "\u0085", ""}
	var pairs [][2]string
	for range 400 {
		kinds := 1 + random.IntN(60)
		line := func() string { return fmt.Sprint(random.IntN(kinds), endings[random.IntN(len(endings))]) }
		var before, after string
		for range random.IntN(1 << random.IntN(10)) {
			switch l := line(); random.IntN(20) {
			case 0:
				before += l
			case 1:
				after += l
			default:
				before, after = before+l, after+l
			}
		}
		pairs = append(pairs, [2]string{before, after})
	}
	input, _ := json.Marshal(pairs)
	python := exec.Command("python3", "-c", `import difflib, json, sys
json.dump(["".join(difflib.unified_diff(a.splitlines(True), b.splitlines(True))) for a, b in json.load(sys.stdin.buffer)], sys.stdout)`)
	python.Stdin = bytes.NewReader(input)
	output, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	if err := json.Unmarshal(output, &want); err != nil {
		t.Fatal(err)
	}
	for i, pair := range pairs {
		if got := Unified(pair[0], pair[1]); got != want[i] {
			t.Fatalf("%q:\ngot  %q\nwant %q", pair, got, want[i])
		}
	}
}

func numbered(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf("this is line %d of a long file\n", i+1)
	}
	return lines
}

func TestHugeTextKeepsItsLineNumbers(t *testing.T) {
	lines := numbered(300_000)
	before := strings.Join(lines, "")
	got := Unified(before, strings.Replace(before, lines[149_999], "new\n", 1))
	want := "--- \n+++ \n@@ -149997,7 +149997,7 @@\n " + strings.Join(lines[149_996:149_999], " ") +
		"-" + lines[149_999] + "+new\n " + strings.Join(lines[150_000:150_003], " ")
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	got = Lines(lines, slices.Concat(lines[:149_999], []string{"new\n"}, lines[150_000:]))
	if got != want {
		t.Errorf("from lines, got %q, want %q", got, want)
	}
}

func TestManyChangesStaySmall(t *testing.T) {
	before := numbered(100_000)
	after := slices.Clone(before)
	for i := 0; i < len(after); i += 10 {
		after[i] = "new\n"
	}
	got := Lines(before, after)
	if added, removed := strings.Count(got, "\n+new"), strings.Count(got, "\n-this"); added != 10_000 || removed != 10_000 {
		t.Errorf("%d lines added and %d removed, want 10000 each", added, removed)
	}
}
