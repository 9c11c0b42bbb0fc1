package beacon

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

func parsePercent(v data.Value) (float64, error) {
	percent, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(data.Str(v), "%")), 64)
	if inRange := percent >= 0 && percent <= 100; err != nil || !inRange {
		return 0, errors.New("want a percentage such as 80%")
	}
	return percent, nil
}

// percentOf rounds to one decimal, as Salt's figures are.
func percentOf(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return math.Round(1000*part/whole) / 10
}

// figure returns the number at a path in what a function of the status module has returned.
func figure(status data.Value, path string) (float64, error) {
	v, _ := data.Lookup(status, path, ":")
	n, err := strconv.ParseFloat(data.Str(v), 64)
	if err != nil {
		return 0, fmt.Errorf("the kernel gives no figure for %s", path)
	}
	return n, nil
}

func newMemUsage(settings *data.Map) (watcher, error) {
	var given data.Value
	if err := (fn.Fields{"percent": &given}).Fill(settings); err != nil {
		return nil, err
	}
	limit, err := parsePercent(given)
	if err != nil {
		return nil, fmt.Errorf("percent: %w", err)
	}
	return polled(func(ctx context.Context, env fn.Env) ([]sighting, error) {
		info, err := fn.Call(ctx, env, "status.meminfo")
		if err != nil {
			return nil, err
		}
		total, noTotal := figure(info, "MemTotal:value")
		available, noAvailable := figure(info, "MemAvailable:value")
		if err := errors.Join(noTotal, noAvailable); err != nil || percentOf(total-available, total) < limit {
			return nil, err
		}
		return []sighting{{data: data.MapOf("memusage", percentOf(total-available, total))}}, nil
	}), nil
}

// A diskLimit is how full the mount points that fit a pattern may be.
type diskLimit struct {
	written string
	pattern *regex.Regexp
	percent float64
}

func newDiskUsage(settings *data.Map) (watcher, error) {
	var limits []diskLimit
	for key, value := range settings.All() {
		l := diskLimit{written: data.Str(key)}
		var err error
		if l.percent, err = parsePercent(value); err == nil {
			l.pattern, err = regex.Compile(strings.TrimSuffix(l.written, "$")+"$", 0)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.written, err)
		}
		limits = append(limits, l)
	}
	if len(limits) == 0 {
		return nil, errors.New("want a mount point and its limit, such as '- /: 80%'")
	}
	return polled(func(context.Context, fn.Env) (seen []sighting, err error) {
		mounts, err := mountPoints()
		if err != nil {
			return nil, err
		}
		for _, l := range limits {
			over, failure := l.check(mounts)
			seen, err = append(seen, over...), errors.Join(err, failure)
		}
		return seen, err
	}), nil
}

func (l diskLimit) check(mounts []string) (over []sighting, err error) {
	found := false
	for _, mount := range mounts {
		if match, err := l.pattern.Match(mount); err != nil {
			return over, fmt.Errorf("%s: %w", l.written, err)
		} else if match == nil {
			continue
		}
		percent, err := fullness(mount)
		if found = found || err == nil; err == nil && percent >= l.percent {
			over = append(over, sighting{data: data.MapOf("diskusage", percent, "mount", mount)})
		}
	}
	if !found {
		return nil, fmt.Errorf("%s fits no mount point that can be measured", l.written)
	}
	return over, nil
}

func mountPoints() (mounts []string, err error) {
	table, err := os.ReadFile("/proc/mounts")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			mounts = append(mounts, unescape.Replace(fields[1]))
		}
	}
	slices.Sort(mounts)
	return slices.Compact(mounts), err
}

// fullness is df's percentage, which leaves out the blocks that only root may use.
func fullness(mount string) (float64, error) {
	var stats unix.Statfs_t
	err := unix.Statfs(mount, &stats)
	used := float64(stats.Blocks - stats.Bfree)
	return percentOf(used, used+float64(stats.Bavail)), err
}

// A loadLimit is the range that one average should stay in.
type loadLimit struct {
	key       string
	low, high float64
}

// side returns -1 below the range, 1 above it, and 0 inside.
func (l loadLimit) side(load float64) int {
	switch {
	case load < l.low:
		return -1
	case load > l.high:
		return 1
	}
	return 0
}

func parseLoadLimits(averages *data.Map) (limits []loadLimit, err error) {
	for key, value := range averages.All() {
		l := loadLimit{key: data.Str(key)}
		if l.key != "1m" && l.key != "5m" && l.key != "15m" {
			return nil, fmt.Errorf("averages: got %q, want 1m, 5m or 15m", l.key)
		}
		ends, _ := data.Items(value)
		if len(ends) != 2 || (fn.Fields{"low": &l.low, "high": &l.high}).Fill(data.MapOf("low", ends[0], "high", ends[1])) != nil || l.high < l.low {
			return nil, fmt.Errorf("averages: %s: want the least and the most, such as [0.0, 2.0]", l.key)
		}
		limits = append(limits, l)
	}
	if len(limits) == 0 {
		return nil, errors.New("averages is missing")
	}
	return limits, nil
}

func newLoad(settings *data.Map) (watcher, error) {
	var averages *data.Map
	atStart, onChange := true, false
	if err := (fn.Fields{"averages": &averages, "emitatstartup": &atStart, "onchangeonly": &onChange}).Fill(settings); err != nil {
		return nil, err
	}
	limits, err := parseLoadLimits(averages)
	if err != nil {
		return nil, err
	}
	sides := map[string]int{}
	return polled(func(ctx context.Context, env fn.Env) (seen []sighting, err error) {
		status, err := fn.Call(ctx, env, "status.loadavg")
		if err != nil {
			return nil, err
		}
		loads := &data.Map{}
		for _, minutes := range []string{"1", "5", "15"} {
			load, err := figure(status, minutes+"-min")
			if err != nil {
				return nil, err
			}
			loads.Set(minutes+"m", load)
		}
		for _, l := range limits {
			side := l.side(loads.Value(l.key).(float64))
			last, known := sides[l.key]
			if sides[l.key] = side; side != 0 && (!onChange || (side != last && (known || atStart))) {
				seen = []sighting{{data: loads}}
			}
		}
		return seen, nil
	}), nil
}
