package render

import (
	"fmt"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Merge lays src over dest by one of Salt's strategies; "" means smart. It changes neither, and
// the result shares nothing with them.
func Merge(dest, src *data.Map, strategy string, mergeLists bool) (*data.Map, error) {
	merged := dest.Clone()
	switch strategy {
	case "", "smart", "recurse":
		data.MergeInto(merged, src, mergeLists)
	case "none": // It is pillar that gives this name a meaning, by not merging environments.
		data.MergeInto(merged, src, false)
	case "overwrite", "aggregate": // Only yamlex can mark a value to be aggregated; all others are replaced.
		merged.Update(src.Clone())
	case "list":
		for key, old := range merged.All() {
			if value, ok := src.Get(key); ok {
				merged.Set(key, data.ListOf(old, data.Clone(value)))
			}
		}
	default:
		return nil, fmt.Errorf("unknown merge strategy %q; want smart, recurse, overwrite, list, none or aggregate", strategy)
	}
	return merged, nil
}
