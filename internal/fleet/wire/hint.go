package wire

import (
	"errors"

	"google.golang.org/grpc/status"
)

// HintOf returns what an error advises the user to do, or "".
func HintOf(err error) string {
	type hinter interface {
		error
		Hint() string
	}
	if hinted, ok := errors.AsType[hinter](err); ok {
		return hinted.Hint()
	}
	for _, detail := range status.Convert(err).Details() {
		if hint, ok := detail.(*Hint); ok {
			return hint.GetText()
		}
	}
	return ""
}
