package timezone

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const adjtime = "/etc/adjtime"

// clockSettings are where init systems other than systemd may keep the choice.
var clockSettings = []struct{ path, key, utc, local string }{
	{"/etc/default/rcS", "UTC", "yes", "no"},
	{"/etc/conf.d/hwclock", "clock", `"UTC"`, `"local"`},
}

// ClockIsUTC reports whether the hardware clock is taken to keep UTC, as it is unless something says otherwise.
func ClockIsUTC(env fn.Env) (bool, error) {
	if env.Grains().Value("init") != "systemd" {
		for _, setting := range clockSettings {
			text, err := textfile.Text(setting.path)
			if value, found := textfile.Variable(text, setting.key); found || err != nil {
				return value != strings.Trim(setting.local, `"`), err
			}
		}
	}
	text, err := textfile.Text(adjtime)
	return !slices.Contains(strings.Fields(text), "LOCAL"), err
}

// SetClock says what the hardware clock keeps. Without systemd, the clock itself is set at shutdown.
func SetClock(ctx context.Context, env fn.Env, utc bool) error {
	if env.Grains().Value("init") == "systemd" {
		_, err := hosttool.Do(ctx, "timedatectl", "set-local-rtc", strconv.FormatBool(!utc))
		return err
	}
	for _, setting := range clockSettings {
		if err := replaceVariable(ctx, setting.path, setting.key, map[bool]string{true: setting.utc, false: setting.local}[utc]); err != nil {
			return err
		}
	}
	return textfile.Edit(ctx, adjtime, func(text string) string {
		lines := []string{"0.0 0 0", "0"} // the drift, which stays as it is
		copy(lines, strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }))
		return strings.Join(append(lines, map[bool]string{true: "UTC\n", false: "LOCAL\n"}[utc]), "\n")
	})
}

func getClock(_ context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	utc, err := ClockIsUTC(env)
	return map[bool]string{true: "UTC", false: "localtime"}[utc], err
}

type clockArg struct {
	Clock string `arg:"clock,required" doc:"UTC or localtime"`
}

func setClock(ctx context.Context, env fn.Env, a clockArg) (data.Value, error) {
	utc := strings.EqualFold(a.Clock, "UTC")
	if !utc && a.Clock != "localtime" {
		return nil, fmt.Errorf("clock %q: want UTC or localtime", a.Clock)
	}
	return hosttool.Verdict(env, SetClock(ctx, env, utc))
}
