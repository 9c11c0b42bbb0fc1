package fn

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/spelling"
)

// Fields says which variable takes each key of a map of settings. Each value is a pointer.
type Fields map[string]any

// Fill assigns settings, which must be a map or None, to the variables. An unknown key is an error.
func (f Fields) Fill(settings data.Value) error {
	given, isMap := settings.(*data.Map)
	if !isMap && settings != nil {
		return fmt.Errorf("got %s, want a map", data.TypeName(settings))
	}
	for key, value := range given.All() {
		name := data.Str(key)
		dest, known := f[name]
		if !known {
			if meant := spelling.Nearest(name, slices.Sorted(maps.Keys(f))); meant != "" {
				return fmt.Errorf("unknown key %q; did you mean %q?", name, meant)
			}
			return fmt.Errorf("unknown key %q", name)
		}
		if err := data.Assign(reflect.ValueOf(dest).Elem(), value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
