package statemod

import (
	"context"
	"os"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
)

// afterglow is how long a run counts once it has ended, since a beacon hears of its last change a moment late.
const afterglow = 500 * time.Millisecond

// Busy reports whether the daemon or salt-call is running states, or has only just finished.
func Busy(_ context.Context, env fn.Env) bool {
	q := queueOf(env)
	if _, err := os.Stat(string(q)); err != nil {
		return false
	}
	live, release, err := q.look()
	if err != nil {
		return false
	}
	defer release()
	info, err := os.Stat(string(q))
	return len(live) > 0 || (err == nil && time.Since(info.ModTime()).Abs() < afterglow)
}
