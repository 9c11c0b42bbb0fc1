package store

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
)

// serverLog passes the embedded server's log to ours.
type serverLog struct {
	log  *slog.Logger
	fail context.CancelCauseFunc
}

func (l *serverLog) at(level slog.Level, format string, args []any) {
	// The cluster says once that a member is away, and routes are checked by key, not by chain.
	if strings.HasPrefix(format, "Error trying to connect to route") || strings.Contains(format, "solicited routes will not be verified") {
		level = slog.LevelDebug
	}
	l.log.Log(context.Background(), level, "store: "+fmt.Sprintf(format, args...))
}

func (l *serverLog) Noticef(format string, args ...any) { l.at(slog.LevelDebug, format, args) }
func (l *serverLog) Warnf(format string, args ...any)   { l.at(slog.LevelWarn, format, args) }
func (l *serverLog) Debugf(string, ...any)              {}
func (l *serverLog) Tracef(string, ...any)              {} // It would log stored values.

// Errorf is the only place where JetStream tells of a failed write: the writer gets no reply.
func (l *serverLog) Errorf(format string, args ...any) {
	if strings.Contains(strings.ToLower(format), "critical write error") {
		l.fail(fmt.Errorf(format, args...))
	}
	l.at(slog.LevelError, format, args)
}

func (l *serverLog) Fatalf(format string, args ...any) {
	l.fail(fmt.Errorf(format, args...))
	l.at(slog.LevelError, format, args)
}
