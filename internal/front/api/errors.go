package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A statusError is a failure whose HTTP status is known.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string { return e.message }

func fail(status int, format string, args ...any) error {
	return &statusError{status, fmt.Sprintf(format, args...)}
}

// mistake reports something wrong with a request.
func mistake(format string, args ...any) error { return fail(http.StatusBadRequest, format, args...) }

// explain returns the status and the words that a caller gets for an error.
func explain(err error) (int, string) {
	if known, ok := errors.AsType[*statusError](err); ok {
		return known.status, err.Error()
	}
	refusal, fromMaster := status.FromError(err)
	if !fromMaster {
		return http.StatusInternalServerError, err.Error()
	}
	message := refusal.Message()
	if hint := wire.HintOf(err); hint != "" {
		message += "; " + hint
	}
	return cmp.Or(statusOf(refusal.Code()), http.StatusInternalServerError), message
}

func statusOf(code codes.Code) int {
	return map[codes.Code]int{
		codes.Unauthenticated:    http.StatusUnauthorized,
		codes.PermissionDenied:   http.StatusUnauthorized, // not 403: Salt's clients know only this one
		codes.InvalidArgument:    http.StatusBadRequest,
		codes.NotFound:           http.StatusNotFound,
		codes.AlreadyExists:      http.StatusConflict,
		codes.FailedPrecondition: http.StatusConflict,
		codes.OutOfRange:         http.StatusGone,
		codes.Unknown:            http.StatusUnprocessableEntity, // the master understood, and says why it would not
		codes.ResourceExhausted:  http.StatusTooManyRequests,
		codes.Unavailable:        http.StatusServiceUnavailable,
		codes.Canceled:           http.StatusServiceUnavailable,
		codes.DeadlineExceeded:   http.StatusGatewayTimeout,
	}[code]
}
