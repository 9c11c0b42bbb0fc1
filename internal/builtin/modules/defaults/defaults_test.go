package defaults

import (
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/engine/render/rendertest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestOnlyATemplatesOwnMapChangesInPlace(t *testing.T) {
	env := fntest.New(Register)
	env.GrainsMap = fntest.Map(t, "site: {rack: 1}")
	rendertest.Expect(t, env, "{% do salt['defaults.merge'](grains, {'site': {'row': 2}}) %}{{ grains.site }}", "{'rack': 1, 'row': 2}")
	for _, name := range []string{"defaults.merge", "defaults.update"} {
		got, err := fn.Call(t.Context(), env, name, env.GrainsMap, data.MapOf("site", data.MapOf("row", 2)))
		if err != nil || data.Equal(got, env.GrainsMap) {
			t.Errorf("%s = %s, %v", name, data.Repr(got), err)
		}
	}
	if got := data.Repr(env.GrainsMap); got != "{'site': {'rack': 1}}" {
		t.Errorf("the shared grains became %s", got)
	}
}
