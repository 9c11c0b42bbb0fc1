// Shiftable is Brine with a wall clock that a test can move. It is never shipped.
//
// FAULT_CLOCK names a symbolic link whose target is a duration, such as -3h. The clock is that far from the host's.
package main

import (
	"os"
	"time"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/front/cli"
)

func main() {
	link := os.Getenv("FAULT_CLOCK")
	clock.Replace(func() time.Time {
		text, _ := os.Readlink(link) // Without one, the clock is right.
		shift, _ := time.ParseDuration(text)
		return time.Now().Round(0).Add(shift) // Round drops the monotonic reading, which Add would move too.
	})
	os.Exit(cli.Main(os.Args))
}
