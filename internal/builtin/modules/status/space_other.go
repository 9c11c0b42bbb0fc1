//go:build !linux

package status

import "errors"

func space(string) (available, total int, err error) { return 0, 0, errors.ErrUnsupported }
