//go:build !linux

package link

import "errors"

// addressFor fails: only a master needs an abstract socket, and only Linux has either.
func addressFor(string) (address string, owner int, err error) { return "", 0, errors.ErrUnsupported }
