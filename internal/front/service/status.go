package service

import (
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/access"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// asStatus carries an error to a command with its hint, and with who was at fault.
func asStatus(err error) error {
	if err == nil {
		return nil
	}
	described := status.New(codeOf(err), wire.Text(err.Error()))
	if hint := wire.HintOf(err); hint != "" {
		described, _ = described.WithDetails(&wire.Hint{Text: wire.Text(hint)}) // It fails only for codes.OK.
	}
	return described.Err()
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

func codeOf(err error) codes.Code {
	switch {
	case is[*master.DeniedError](err):
		return codes.PermissionDenied
	case errors.Is(err, access.ErrBadToken), errors.Is(err, access.ErrBadLogin), errors.Is(err, access.ErrNoVerdict):
		return codes.Unauthenticated
	case is[*access.ThrottledError](err):
		return codes.ResourceExhausted
	case is[*master.NoSuchJobError](err), is[*unexplainedError](err), is[*fn.UnknownFunctionError](err):
		return codes.NotFound
	case is[*target.SyntaxError](err), is[*master.RequestError](err), is[*fn.ArgumentError](err):
		return codes.InvalidArgument
	case errors.Is(err, master.ErrUnconfirmed):
		return codes.FailedPrecondition
	}
	return codes.Unknown
}

// tokenStatus tells a bad token from one that could not be checked.
func tokenStatus(err error) error {
	if errors.Is(err, access.ErrBadToken) {
		return asStatus(err)
	}
	return status.Error(codes.Unavailable, wire.Text("the token cannot be checked: "+err.Error()))
}
