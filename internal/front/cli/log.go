package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/config"
)

// levelNamed reads one of Salt's log levels.
func levelNamed(name string) (slog.Level, bool) {
	switch strings.ToLower(name) {
	case "all", "garbage", "trace", "debug":
		return slog.LevelDebug, true
	case "profile", "info":
		return slog.LevelInfo, true
	case "warn", "warning", "":
		return slog.LevelWarn, true
	case "error", "critical":
		return slog.LevelError, true
	case "quiet":
		return math.MaxInt32, true
	}
	return 0, false
}

type levelFlag string

func (l *levelFlag) Type() string   { return "level" }
func (l *levelFlag) String() string { return string(*l) }

func (l *levelFlag) Set(name string) error {
	if _, known := levelNamed(name); !known {
		return errors.New("want quiet, error, warning, info or debug")
	}
	*l = levelFlag(name)
	return nil
}

func logHandler(w io.Writer, levelName string) slog.Handler {
	level, _ := levelNamed(levelName)
	return slog.NewTextHandler(w, &slog.HandlerOptions{Level: level})
}

// consoleLog returns a command's log, which is also where log.* writes.
func (f *configFlags) consoleLog(cfg *config.Common) *slog.Logger {
	slog.SetDefault(slog.New(logHandler(os.Stderr, cmp.Or(string(f.logLevel), cfg.LogLevel))))
	return slog.Default()
}

// openLogs returns a daemon's log, and the part of it that goes to the file alone.
func (f *configFlags) openLogs(cfg *config.Common) (both, fileOnly *slog.Logger, err error) {
	file, err := openLogFile(cmp.Or(f.logFile, cfg.LogFile))
	if err != nil {
		return nil, nil, fmt.Errorf("cannot open log_file (without root, set root_dir): %w", err)
	}
	console := cmp.Or(string(f.logLevel), cfg.LogLevel)
	toFile := logHandler(file, cmp.Or(string(f.logFileLevel), cfg.LogLevelLogfile, console))
	slog.SetDefault(slog.New(slog.NewMultiHandler(logHandler(os.Stderr, console), toFile)))
	return slog.Default(), slog.New(toFile), nil
}

// openLogFile opens a path, or one of Salt's syslog addresses such as file:///dev/log or udp://host:514.
func openLogFile(name string) (io.Writer, error) {
	if scheme, address, isSyslog := strings.Cut(name, "://"); isSyslog {
		address = regexp.MustCompile(`/LOG_\w+$`).ReplaceAllString(address, "")
		return dialSyslog(strings.Replace(scheme, "file", "unixgram", 1), address)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return nil, err
	}
	return newLogFile(name)
}
