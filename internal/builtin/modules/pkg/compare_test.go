package pkg

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

func TestDebianOrderIsDpkgs(t *testing.T) {
	if _, err := exec.LookPath("dpkg"); err != nil {
		t.Skip("needs dpkg")
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices string) string {
		all := strings.Split(choices, " ")
		return all[random.IntN(len(all))]
	}
	const parts = "   0 1 01 9 10 99999999999999999999 a b Z . + ~ ~~ -1 -0 -a"
	pairs := [][2]string{{"", "~"}, {"", ""}, {"1:0", "9"}, {"0:1", "1"}, {"10:1", "9:1"}, {"1:1:2", "1:1.2"}}
	for range 400 {
		stem := pick("1 1. 1.0 2:1 1-1")
		pairs = append(pairs, [2]string{stem + pick(parts) + pick(parts), stem + pick(parts) + pick(parts)})
	}
	for _, pair := range pairs {
		relation := []string{"lt", "eq", "gt"}[compareDebian(pair[0], pair[1])+1]
		if out, err := exec.Command("dpkg", "--compare-versions", pair[0], relation, pair[1]).CombinedOutput(); err != nil {
			t.Errorf("dpkg denies %q %s %q: %v %s", pair[0], relation, pair[1], err, out)
		}
	}
}

// The recording is of rpm.vercmp in rpm 4.18.
func TestRPMOrderIsRPMs(t *testing.T) {
	recorded, err := os.ReadFile("testdata/rpm-vercmp.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(recorded)) {
		if f := strings.Fields(line); strconv.Itoa(compareRPM(f[0], f[1])) != f[2] {
			t.Errorf("%s against %s: got %d, want %s", f[0], f[1], compareRPM(f[0], f[1]), f[2])
		}
	}
}

func FuzzCompare(f *testing.F) {
	f.Add("1:2.0~rc1-1", "2.0^a-1.el9")
	f.Fuzz(func(t *testing.T, a, b string) {
		for _, compare := range []func(a, b string) int{compareDebian, compareRPM} {
			if compare(a, a) != 0 || compare(a, b) != -compare(b, a) {
				t.Errorf("%q and %q are not ordered", a, b)
			}
		}
	})
}
