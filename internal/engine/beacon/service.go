package beacon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A service is one that is watched, and what was last seen of it.
type service struct {
	name, pidFile     string
	onChange, atStart bool
	delay             time.Duration

	known   bool
	running data.Value
	changed time.Time // zero unless a change has yet to be reported
}

func newService(settings *data.Map) (watcher, error) {
	var given *data.Map
	if err := (fn.Fields{"services": &given}).Fill(settings); err != nil {
		return nil, err
	}
	var services []*service
	for name, own := range given.All() {
		s := &service{name: data.Str(name), atStart: true}
		fields := fn.Fields{"onchangeonly": &s.onChange, "emitatstartup": &s.atStart, "delay": &s.delay, "uncleanshutdown": &s.pidFile}
		if err := fields.Fill(own); err != nil {
			return nil, fmt.Errorf("services: %s: %w", s.name, err)
		}
		services = append(services, s)
	}
	if len(services) == 0 {
		return nil, errors.New("services is missing")
	}
	return polled(func(ctx context.Context, env fn.Env) (seen []sighting, failures error) {
		for _, s := range services {
			if running, err := fn.Call(ctx, env, "service.status", s.name); err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", s.name, err))
			} else if s.isNews(running) {
				seen = append(seen, s.sighting())
			}
		}
		return seen, failures
	}), nil
}

func (s *service) isNews(running data.Value) bool {
	if (!s.known && s.atStart) || (s.known && !data.Equal(running, s.running)) {
		s.changed = time.Now()
	}
	s.known, s.running = true, running
	if s.onChange && (s.changed.IsZero() || time.Since(s.changed) < s.delay) {
		return false
	}
	s.changed = time.Time{}
	return true
}

func (s *service) sighting() sighting {
	status := data.MapOf("running", s.running)
	if s.pidFile != "" && !data.Truthy(s.running) {
		_, err := os.Stat(s.pidFile)
		status.Set("uncleanshutdown", err == nil)
	}
	return sighting{tag: s.name, data: data.MapOf(s.name, status, "service_name", s.name)}
}
