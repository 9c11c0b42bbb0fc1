package data

import (
	"bytes"
	"runtime"
)

// Prefetch brings into the processor's cache what looking up a few keys in each of a few dozen maps will read.
// A lookup waits for memory three times in turn. Here no read of a pass needs another, so they wait together.
func Prefetch(maps []*Map, keys []string) {
	read := 0
	for _, m := range maps {
		read += len(m.tags)
	}
	for _, m := range maps {
		if len(m.tags) > 0 {
			read += int(m.tags[0] + m.tags[len(m.tags)-1])
		}
	}
	runtime.KeepAlive(read) // Or the compiler would drop the reads.

	likely := make([]*entry, 0, 512)
	for _, key := range keys {
		tag := tagOf(key)
		for _, m := range maps {
			if i := bytes.IndexByte(m.tags, tag); i >= 0 {
				likely = append(likely, &m.entries[i])
			}
		}
	}
	for _, e := range likely {
		runtime.KeepAlive(e.key)
		runtime.KeepAlive(e.value) // An entry may straddle two cache lines.
	}
}
