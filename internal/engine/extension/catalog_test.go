package extension

import (
	"maps"
	"slices"
	"testing"
)

func TestOnlyTheKindAskedForIsScanned(t *testing.T) {
	r := newRig(t, helpers)
	for _, step := range []struct {
		kind string
		read []string
	}{
		{states, []string{states}},
		{modules, []string{modules, states, utils}}, // There is a module, which may import them.
	} {
		r.host.current(step.kind)
		if read := slices.Sorted(maps.Keys(r.host.catalog.shelves)); !slices.Equal(read, step.read) {
			t.Errorf("after %s: read %q, want %q", step.kind, read, step.read)
		}
	}
}
