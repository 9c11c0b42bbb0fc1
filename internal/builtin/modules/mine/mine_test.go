package mine

import (
	"context"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

type lastChange struct {
	fn.Fleet
	change fn.MineChange
}

func (l *lastChange) MineChange(_ context.Context, change fn.MineChange) error {
	l.change = change
	return nil
}

func TestClearWaitsForAnUpdateWithNoFailure(t *testing.T) {
	env, master := fntest.New(Register), &lastChange{}
	env.Master = master
	for functions, clears := range map[string]bool{"[mine.valid]": true, "[mine.valid, no.such]": false} {
		got, err := env.Call(t, "mine.update", "true, "+functions)
		if err != nil || got.Value != clears || master.change.Clear != clears || len(master.change.Set) != 1 {
			t.Errorf("%s: got %v, %v and %+v", functions, got, err, master.change)
		}
	}
}
