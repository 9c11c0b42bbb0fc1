package status

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type timeArgs struct {
	Format string `arg:"format" default:"%A, %d. %B %Y %I:%M%p" doc:"a format for strftime"`
}

func localTime(_ context.Context, _ fn.Env, a timeArgs) (data.Value, error) {
	return strftime.Format(a.Format, clock.Now()), nil
}

func uptime(ctx context.Context, _ fn.Env, _ struct{}) (data.Value, error) {
	content, err := os.ReadFile("/proc/uptime")
	if err != nil {
		return nil, err
	}
	var seconds int
	if _, err := fmt.Sscanf(string(content), "%d", &seconds); err != nil {
		return nil, fmt.Errorf("/proc/uptime: %w", err)
	}
	described := describeUptime(time.Now(), seconds)
	if sessions, err := hosttool.Read(ctx, "who"); err == nil {
		described.Set("users", strings.Count(sessions, "\n")+1) // As in Salt, nobody counts as one.
	}
	return described, nil
}

func describeUptime(now time.Time, seconds int) *data.Map {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	boot := now.UTC().Add(-time.Duration(seconds) * time.Second)
	return data.MapOf(
		"seconds", seconds,
		"since_iso", boot.Format("2006-01-02T15:04:05.000000"),
		"since_t", int(boot.Unix()),
		"days", seconds/day,
		"time", fmt.Sprintf("%d:%d", seconds%day/hour, seconds%hour/minute),
	)
}
