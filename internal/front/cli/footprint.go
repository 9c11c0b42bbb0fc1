package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// footprint keeps a minion small on a host that has other work to do.
type footprint struct{}

func (footprint) Busy() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.SetDefaultGOMAXPROCS()
	}
}

func (footprint) Resting() {
	useOneProcessor()
	debug.FreeOSMemory()
	unmapProgram()
}

// useOneProcessor suits small jobs: with more, each step of one wakes a second thread that finds nothing to do.
func useOneProcessor() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
}

// A command that prints each result as it comes keeps little, so at the default it would collect every few results.
const printingGCPercent = 300

// setGCPercent yields to the user's own setting.
func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// spaceCollections is for a command that makes much garbage and keeps little, as renders do. Until
// end is called, it may make that many more MiB between collections. The block itself is never touched.
func spaceCollections(mib int) (end func()) {
	block := make([]byte, mib<<20)
	return func() { runtime.KeepAlive(block) }
}
