package statemod

import (
	"os"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestARunKeepsItsTurnWhenTheCacheIsDeleted(t *testing.T) {
	cache := t.TempDir()
	env := &fntest.Env{OptsMap: data.MapOf("cachedir", cache, "state_dir", t.TempDir(), "__role", "minion")}
	_, leave, err := takeTurn(t.Context(), env, scopeArgs{})
	if err != nil {
		t.Fatal(err)
	}
	defer leave()
	if err := os.RemoveAll(cache); err != nil {
		t.Fatal(err)
	}
	if _, _, err := takeTurn(t.Context(), env, scopeArgs{}); err == nil {
		t.Error("a second run started")
	}
}
