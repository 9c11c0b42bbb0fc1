//go:build !linux

package state

import "errors"

func withUmask(int, func()) error {
	return errors.New("umask can be set for one state only on Linux")
}
