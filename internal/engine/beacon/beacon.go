// Package beacon watches a minion's host, and reports what it sees as events.
package beacon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	defaultInterval = time.Second
	leastInterval   = 100 * time.Millisecond
)

// A sighting is one thing to report. Its tag follows that of the beacon.
type sighting struct {
	tag  string
	data *data.Map
}

// A watcher runs a beacon until ctx ends.
type watcher func(ctx context.Context, p *post)

// A reader reads the settings of one kind of beacon.
type reader func(settings *data.Map) (watcher, error)

// Kinds returns the names of the beacons that there are.
func Kinds() []string { return slices.Sorted(maps.Keys(kinds())) }

// A Beacon is one parsed definition.
type Beacon struct {
	Enabled bool

	interval       time.Duration // 0 if none is set
	pausesInStates bool
	runOnce        bool
	watch          watcher
}

// Flatten returns a beacon's settings, which are a list of maps or one map, as a map of its own.
func Flatten(definition data.Value) (*data.Map, error) {
	items, isList := data.Items(definition)
	if !isList {
		items = []data.Value{definition}
	}
	settings := &data.Map{}
	for _, item := range items {
		part, isMap := item.(*data.Map)
		if !isMap {
			return nil, fmt.Errorf("got %s, want a list of settings such as '- interval: 10'", data.TypeName(item))
		}
		settings.Update(part)
	}
	return settings, nil
}

// Parse reads a beacon's definition.
func Parse(name string, definition data.Value) (*Beacon, error) {
	own, err := Flatten(definition)
	if err != nil {
		return nil, err
	}
	b, kind, common := &Beacon{Enabled: true}, name, &data.Map{}
	fields := fn.Fields{
		"enabled": &b.Enabled, "interval": &b.interval, "disable_during_state_run": &b.pausesInStates, "run_once": &b.runOnce, "beacon_module": &kind,
	}
	for key := range fields {
		common.Set(key, own.Value(key))
		own.Delete(key)
	}
	if err := fields.Fill(common.Sorted()); err != nil {
		return nil, err
	}
	read := kinds()[kind]
	switch {
	case read == nil:
		return nil, fmt.Errorf("there is no beacon %q; there are %s", kind, strings.Join(Kinds(), ", "))
	case b.interval > 0 && b.interval < leastInterval:
		return nil, errors.New("interval: want 0.1 seconds or more")
	}
	b.watch, err = read(own)
	return b, err
}

// polled returns a watcher that looks at each interval.
func polled(look func(context.Context, fn.Env) ([]sighting, error)) watcher {
	return func(ctx context.Context, p *post) {
		for tick := time.Tick(cmp.Or(p.interval, defaultInterval)); ; {
			if !p.paused(ctx) {
				seen, err := look(ctx, p.Env())
				p.fault(ctx, err)
				if p.report(ctx, seen); p.runOnce {
					return
				}
			}
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
		}
	}
}
