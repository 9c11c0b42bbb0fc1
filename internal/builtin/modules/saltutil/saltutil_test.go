package saltutil

import (
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func TestRefreshGrains(t *testing.T) {
	env := fntest.New(Register)
	env.Expect(t, "saltutil.refresh_grains", "'**': {refresh_pillar: false}", "true")
	if env.Refreshes != 1 {
		t.Errorf("refreshed %d times, want 1", env.Refreshes)
	}
}
