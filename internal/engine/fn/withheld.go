package fn

import "context"

// A WithheldError reports work that a dry render left undone.
type WithheldError struct {
	What string // names a function or a filter, and holds no values
}

func (e *WithheldError) Error() string { return e.What + " is not run in a check" }

type dryKey struct{}

// WithDryRender returns a context for a render that may neither change this host nor look at it.
// Functions are held to that by the Env's registry, and all else asks Withheld.
func WithDryRender(ctx context.Context) context.Context {
	return context.WithValue(ctx, dryKey{}, true)
}

// Withheld returns a *WithheldError in a dry render, and otherwise nil.
func Withheld(ctx context.Context, what string) error {
	if ctx.Value(dryKey{}) != nil {
		return &WithheldError{what}
	}
	return nil
}
