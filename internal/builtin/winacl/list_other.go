//go:build !windows

package winacl

import (
	"errors"

	"github.com/brine-fleet/brine/internal/engine/files"
)

func read(files.Place) (List, error) { return List{}, errors.ErrUnsupported }
func write(files.Place, List) error  { return errors.ErrUnsupported }
