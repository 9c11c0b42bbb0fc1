//go:build !linux

package hostnet

import (
	"errors"
	"fmt"
)

// Interfaces is available only on Linux.
func Interfaces() ([]Interface, error) {
	return nil, fmt.Errorf("list network interfaces: %w", errors.ErrUnsupported)
}
