package grainsstate

import (
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/modules/grainsmod"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/engine/state"
)

func TestConvertingAGrainDoesNotRepeatItsValue(t *testing.T) {
	for value, want := range map[string]string{"web": "[web]", "db": "[web, db]", "[db, web]": "[web, db]"} {
		env := fntest.New(grainsmod.Register)
		env.GrainsFile = fntest.Map(t, "role: web")
		plan, err := appendTo(t.Context(), env, appendArgs{listArgs{grainArgs{Name: "role"}, fntest.Value(t, value)}, true})
		if err == nil {
			err = plan.Apply(t.Context(), &state.Result{})
		}
		if err != nil {
			t.Fatal(err)
		}
		env.Expect(t, "grains.get", "role", want)
	}
}
