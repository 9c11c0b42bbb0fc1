package cli

import "runtime"

// spaceCollections is for a command that makes much garbage and keeps little, as renders do. Until
// end is called, it may make that many more MiB between collections. The block itself is never touched.
func spaceCollections(mib int) (end func()) {
	block := make([]byte, mib<<20)
	return func() { runtime.KeepAlive(block) }
}
