package beacon

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// A rig is a Set on a host whose functions give the answers of a script, the last for ever.
type rig struct {
	*Set
	fn.Env
	t         *testing.T
	functions fn.Registry
	events    chan string
	inStates  atomic.Bool
	asked     chan struct{} // gets a value for each look at the state runs, if there is room
}

func (r *rig) Functions() *fn.Registry { return &r.functions }

func newRig(t *testing.T) *rig {
	r, running := &rig{t: t, events: make(chan string, 1000), asked: make(chan struct{}, 1)}, &sync.WaitGroup{}
	t.Cleanup(running.Wait)
	r.Set = NewSet(t.Context(), Host{
		ID: "m", Env: func() fn.Env { return r }, Log: slog.New(slog.DiscardHandler), Go: running.Go,
		Send: func(_ string, e fn.Event) {
			r.events <- strings.TrimPrefix(e.Tag, "salt/beacon/m/") + " " + data.Repr(e.Data)
		},
		StateRunning: func(context.Context, fn.Env) bool {
			running := r.inStates.Load()
			select {
			case r.asked <- struct{}{}:
			default:
			}
			return running
		},
	})
	return r
}

func (r *rig) answer(function string, answers ...data.Value) {
	type args struct {
		Name string `arg:"name"`
	}
	fn.Add(&r.functions, function, "", func(context.Context, fn.Env, args) (data.Value, error) {
		answer := answers[0]
		if len(answers) > 1 {
			answers = answers[1:]
		}
		if err, failed := answer.(error); failed {
			return nil, err
		}
		return answer, nil
	})
}

func (r *rig) set(text string) {
	r.t.Helper()
	v, err := yaml.Load([]byte(text))
	if err != nil {
		r.t.Fatal(err)
	}
	r.Update(config.DefinitionsIn(data.MapOf("beacons", v), "beacons", func(...string) string { return "file" }))
}

// after returns the events of a stretch of synctest's time.
func (r *rig) after(d time.Duration) (events []string) {
	time.Sleep(d)
	for synctest.Wait(); len(r.events) > 0; {
		events = append(events, <-r.events)
	}
	return events
}

func TestPolledBeaconsGiveSaltsPayloads(t *testing.T) {
	load := func(n float64) data.Value { return data.MapOf("1-min", n, "5-min", 0.5, "15-min", 0.5) }
	memory := func(free string) data.Value {
		return data.MapOf("MemTotal", data.MapOf("value", "3000"), "MemAvailable", data.MapOf("value", free))
	}
	const (
		up   = "service/web {'web': {'running': True}, 'service_name': 'web', 'id': 'm'}"
		down = "service/web {'web': {'running': False}, 'service_name': 'web', 'id': 'm'}"
		high = "load/ {'1m': 3.0, '5m': 0.5, '15m': 0.5, 'id': 'm'}"
	)
	for _, c := range []struct {
		beacons, function string
		answers           []data.Value
		want              []string
	}{
		{"service: [services: {web: {}}, interval: 4]", "service.status", []data.Value{true, false}, []string{up, down, down}},
		{"service: [services: {web: {onchangeonly: True}}]", "service.status", []data.Value{true, true, false}, []string{up, down}},
		{"service: [services: {web: {onchangeonly: True, emitatstartup: False}}]", "service.status", []data.Value{true, false}, []string{down}},
		{"service: [services: {web: {onchangeonly: True, delay: 3}}]", "service.status", []data.Value{true, false, true, false}, []string{down}},
		{"service: [services: {web: {uncleanshutdown: /}}, run_once: True]", "service.status", []data.Value{false}, []string{strings.Replace(down, "False", "False, 'uncleanshutdown': True", 1)}},
		{"load: [averages: {1m: [0, 2]}]", "status.loadavg", []data.Value{load(3), load(3), load(1)}, []string{high, high}},
		{"load: [averages: {1m: [0, 2]}, onchangeonly: True, emitatstartup: False]", "status.loadavg", []data.Value{load(4), load(1), load(3)}, []string{high}},
		{"ram: [beacon_module: memusage, percent: 60%]", "status.meminfo", []data.Value{memory("1000"), memory("2000")}, []string{"ram/ {'memusage': 66.7, 'id': 'm'}"}},
		{"ps: [processes: {no-such-program: stopped, nor-this: running}, interval: 60]", "unused", nil, []string{"ps/ {'no-such-program': 'Stopped', 'id': 'm'}"}},
		{"{ps: [processes: {no-such-program: stopped}], enabled: False}", "unused", nil, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			r.answer(c.function, c.answers...)
			r.set(c.beacons)
			if got := r.after(10 * time.Second); !slices.Equal(got, c.want) {
				t.Errorf("%s:\ngot  %q\nwant %q", c.beacons, got, c.want)
			}
		})
	}
}

func TestTheHostsOwnProcessesAndDisksAreSeen(t *testing.T) {
	r := newRig(t)
	r.set("ps: [processes: {" + filepath.Base(os.Args[0]) + ": running}, run_once: True]")
	if got := <-r.events; !strings.Contains(got, "'Running'") {
		t.Error(got)
	}
	r.set("diskusage: [/: 0%, run_once: True]")
	if got := <-r.events; !strings.HasPrefix(got, "diskusage/ {'diskusage': ") || !strings.Contains(got, "'mount': '/',") {
		t.Error(got)
	}
}

func TestBrokenBeaconsAreNamedAndOthersGoOnUndisturbed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.answer("service.status", true)
		r.answer("status.loadavg", errors.New("no /proc"))
		const good = "service: [services: {web: {onchangeonly: True}}]\n"
		r.set(good)
		for definition, want := range map[string]string{
			"wtmp: []":                              `there is no beacon "wtmp"`,
			"memusage: 5":                           "want a list of settings",
			"memusage: [percent: 120%]":             "want a percentage",
			"memusage: [percent: 5, interval: no]":  "interval: got bool",
			"diskusage: [/no/such/mount: 5]":        "fits no mount point",
			"load: [averages: {1m: [2]}]":           "the least and the most",
			"load: [averages: {1m: [0, 2]}]":        "no /proc",
			"ps: [processes: {a: up}]":              "running or stopped",
			"inotify: [files: {etc: {}}]":           "absolute path",
			"inotify: [files: {/a: {mask: [mod]}}]": "not a kind of change",
			"inotify: [files: {/a: {recurs: 1}}]":   `did you mean "recurse"`,
		} {
			r.set(good + definition)
			synctest.Wait()
			name, _, _ := strings.Cut(definition, ":")
			if got := r.Problem(name); !strings.HasPrefix(got, "file: ") || !strings.Contains(got, want) {
				t.Errorf("%s: got %q, want %q", definition, got, want)
			}
		}
		if got := r.after(time.Minute); len(got) != 1 {
			t.Errorf("the good beacon sent %q, want one event", got)
		}
	})
}
