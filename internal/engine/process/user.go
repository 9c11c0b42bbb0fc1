package process

import "context"

type userKey struct{}

// WithUser returns a context in which commands that name no user run as this one, as under a state's runas.
func WithUser(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, userKey{}, name)
}

// UserOf returns what WithUser was given, or "".
func UserOf(ctx context.Context) string {
	name, _ := ctx.Value(userKey{}).(string)
	return name
}
