package filesource

import (
	"context"
	"slices"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// An Accumulator is what the file.accumulated states of one name have gathered for one file.
type Accumulator struct {
	Name   string
	Chunks []data.Value
	For    []string // the states that their require_in and watch_in name
}

type accumulators struct {
	mu     sync.Mutex
	byFile map[string][]Accumulator
}

// Accumulate adds to an accumulator of this run the chunks that it lacks, and reports whether there were any.
func Accumulate(ctx context.Context, filename string, more Accumulator) (added bool) {
	all := state.Shared[accumulators](ctx)
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byFile == nil {
		all.byFile = map[string][]Accumulator{}
	}
	i := slices.IndexFunc(all.byFile[filename], func(a Accumulator) bool { return a.Name == more.Name })
	if i < 0 {
		i = len(all.byFile[filename])
		all.byFile[filename] = append(all.byFile[filename], Accumulator{Name: more.Name})
	}
	a := &all.byFile[filename][i]
	a.For = append(a.For, more.For...)
	for _, chunk := range more.Chunks {
		if !data.Contains(a.Chunks, chunk) {
			a.Chunks, added = append(a.Chunks, chunk), true
		}
	}
	return added
}

// Accumulators returns those of a file, in the order of their first use. The caller must not change them.
func Accumulators(ctx context.Context, filename string) []Accumulator {
	all := state.Shared[accumulators](ctx)
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Clone(all.byFile[filename])
}

// WithAccumulator returns t with the variable accumulator, a map of lists by name, if the file has any.
func (t Template) WithAccumulator(ctx context.Context, filename string) Template {
	byName := &data.Map{}
	for _, a := range Accumulators(ctx, filename) {
		byName.Set(a.Name, data.ListOf(a.Chunks...))
	}
	if byName.Len() > 0 {
		t.Context = t.Context.Copy()
		t.Context.Set("accumulator", byName)
	}
	return t
}
