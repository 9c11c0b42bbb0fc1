package saltdata

import (
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// MineEntries reads a mine as Salt's minions send it, where a value may be wrapped with who may read it.
func MineEntries(mine *data.Map) (entries []fn.MineEntry, err error) {
	for name, value := range mine.All() {
		entry := fn.MineEntry{Name: data.Str(name), Value: value}
		if wrapper, _ := value.(*data.Map); wrapper.Has("__saltmine_acl__") {
			entry.Value = wrapper.Value("__data__")
			kind := "glob"
			if named := wrapper.Value("allow_tgt_type"); named != nil {
				kind = data.Str(named)
			}
			if readers := wrapper.Value("allow_tgt"); data.Truthy(readers) {
				if entry.Allow, err = target.SpecOf(readers, kind, ""); err != nil {
					return nil, fmt.Errorf("%s: allow_tgt: %w", entry.Name, err)
				}
			}
		}
		entries = append(entries, entry)
	}
	return entries, nil
}
