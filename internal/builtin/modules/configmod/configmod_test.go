package configmod

import (
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func TestAgreesWithSalt(t *testing.T) {
	fntest.Replay(t, "testdata/salt.yaml", func(t testing.TB) *fntest.Env {
		env := fntest.New(Register)
		env.OptsMap = fntest.Map(t, "{app: {port: 1, l: [1]}, my.a: 1, lst: [1]}")
		env.GrainsMap = fntest.Map(t, "{app: {g: 2, port: 3}}")
		env.PillarMap = fntest.Map(t, "{app: {port: 2, only: p, l: [2]}, lst: [2], master: {my.b: 2, m: 5}}")
		return env
	})
}

func TestGetFollowsNoURIInAGrain(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	env := fntest.New(Register)
	env.OptsMap = fntest.Map(t, "{e: {driver: env}, own: 'sdb://e/SECRET'}")
	env.GrainsMap = fntest.Map(t, "{claimed: 'sdb://e/SECRET'}")
	env.Expect(t, "config.get", "own", "hunter2")
	env.Expect(t, "config.get", "claimed", "sdb://e/SECRET")
	env.Expect(t, "config.get", `claimed, "**": {merge: recurse}`, "sdb://e/SECRET")
}
