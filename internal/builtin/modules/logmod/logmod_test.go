package logmod

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func TestMessagesReachTheLogAtTheirLevel(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	for name, want := range map[string]string{
		"debug": "", "info": "INFO", "warning": "WARN", "error": "ERROR", "exception": "ERROR", "critical": "ERROR",
	} {
		log.Reset()
		fntest.New(Register).Expect(t, "log."+name, "[1]", "true")
		if logged := strings.Contains(log.String(), "level="+want+" msg=[1]"); logged != (want != "") {
			t.Errorf("log.%s wrote %q; want level %q", name, log.String(), want)
		}
	}
}
