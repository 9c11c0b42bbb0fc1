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
