//go:build !linux

package file

import "github.com/brine-fleet/brine/internal/engine/files"

// EditAttrs fails.
func EditAttrs(files.Place, func(Attrs) Attrs) (Attrs, error) { return 0, errNoAttrs }
