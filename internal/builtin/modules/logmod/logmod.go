// Package logmod is the log execution module, with which templates write to the daemon's log.
package logmod

import (
	"context"
	"log/slog"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "log.debug", "Log a message at the debug level.", at(slog.LevelDebug))
	fn.Add(r, "log.info", "Log a message at the info level.", at(slog.LevelInfo))
	fn.Add(r, "log.warning", "Log a message at the warning level.", at(slog.LevelWarn))
	fn.Add(r, "log.error", "Log a message at the error level.", at(slog.LevelError))
	fn.Add(r, "log.exception", "Log a message at the error level.", at(slog.LevelError))
	fn.Add(r, "log.critical", "Log a message at the error level, which is the highest.", at(slog.LevelError))
}

type args struct {
	Message data.Value `arg:"message,required" doc:"what to log"`
}

func at(level slog.Level) func(context.Context, fn.Env, args) (data.Value, error) {
	return func(ctx context.Context, _ fn.Env, a args) (data.Value, error) {
		if slog.Default().Enabled(ctx, level) {
			slog.Log(ctx, level, data.Str(a.Message))
		}
		return true, nil
	}
}
