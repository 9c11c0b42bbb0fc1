package fn

import "context"

// Live takes whole lines for whoever follows a job. It never blocks, and does not keep its argument.
type Live func(lines []byte)

type liveKey struct{}

// WithLive returns a context whose functions show their work to live, or with nil to no one.
func WithLive(ctx context.Context, live Live) context.Context {
	if live == nil && LiveOf(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, liveKey{}, live)
}

// LiveOf returns what WithLive was given, or nil.
func LiveOf(ctx context.Context) Live {
	live, _ := ctx.Value(liveKey{}).(Live)
	return live
}
