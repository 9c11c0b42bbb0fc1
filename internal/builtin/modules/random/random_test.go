package random

import (
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func newEnv(testing.TB) *fntest.Env {
	env := fntest.New(Register)
	env.GrainsMap = data.MapOf("id", "web1")
	return env
}

func TestResultsAreSalts(t *testing.T) { fntest.Replay(t, "testdata/salt.yaml", newEnv) }

func TestStringsUseTheirWholeAlphabetAndNoMore(t *testing.T) {
	env := newEnv(t)
	for arguments, want := range map[string]int{
		`"**": {}`:                   94,
		`"**": {punctuation: false}`: 62,
		`"**": {whitespace: true}`:   100,
		`aab, "**": {printable: 1}`:  100,
		`aaé`:                        2,
		`null, false, false`:         42,
	} {
		got, err := env.Call(t, "random.get_str", "10000, "+arguments)
		if err != nil {
			t.Fatal(err)
		}
		text, seen := strings.Split(got.Value.(string), ""), map[string]bool{}
		for _, character := range text {
			seen[character] = true
		}
		if len(text) != 10000 || len(seen) != want {
			t.Errorf("%s: got %d characters of %d kinds, want %d kinds", arguments, len(text), len(seen), want)
		}
	}
	env.ExpectError(t, "random.get_str", "5, null, false, false, false, false", "no characters")
	env.ExpectError(t, "random.get_str", "99999999", "at most")
}

func TestASeedLastsForOneCall(t *testing.T) {
	env := newEnv(t)
	afterSeed := func() data.Value {
		env.Expect(t, "random.seed", "1", "0")
		got, _ := env.Call(t, "random.rand_int", "0, 4000000000000000000")
		return got.Value
	}
	if first, second := afterSeed(), afterSeed(); first == second {
		t.Errorf("drew %v twice", first)
	}
}
