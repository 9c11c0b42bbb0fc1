package metrics

import (
	"fmt"
	"strconv"
	"strings"
)

// A Page is one scrape. Labels are given as a name and a value in turn, and must come from a small,
// fixed set: never an id, a function or anything else that a user or a minion chooses.
type Page struct{ families []*family }

type family struct {
	name string
	text strings.Builder
}

// Gauge adds a figure that goes up and down.
func (p *Page) Gauge(name, help string, value int, labels ...string) {
	p.family(name, "gauge", help).sample("", value, labels)
}

// Counter adds a figure that has only grown since the daemon started.
func (p *Page) Counter(name, help string, value uint64, labels ...string) {
	p.family(name, "counter", help).sample("", value, labels)
}

// Histogram adds durations, in seconds.
func (p *Page) Histogram(name, help string, h *Histogram, labels ...string) {
	f, count := p.family(name, "histogram", help), uint64(0)
	for i := range h.buckets {
		bound := "+Inf"
		if i < len(bounds) {
			bound = strconv.FormatFloat(bounds[i].Seconds(), 'f', -1, 64)
		}
		count += h.buckets[i].Load()
		f.sample("_bucket", count, append([]string{"le", bound}, labels...))
	}
	f.sample("_sum", float64(h.micros.Load())/1e6, labels)
	f.sample("_count", count, labels)
}

// Queue adds the length of one of the daemon's queues.
func (p *Page) Queue(name string, length int) {
	p.Gauge("brine_queue_length", "Items that wait in a queue.", length, "queue", name)
}

// family keeps the samples of one name together, as the format requires.
func (p *Page) family(name, kind, help string) *family {
	for _, f := range p.families {
		if f.name == name {
			return f
		}
	}
	f := &family{name: name}
	fmt.Fprintf(&f.text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	p.families = append(p.families, f)
	return f
}

func (f *family) sample(suffix string, value any, labels []string) {
	var pairs []string
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, labels[i]+"="+strconv.Quote(labels[i+1]))
	}
	if len(pairs) > 0 {
		suffix += "{" + strings.Join(pairs, ",") + "}"
	}
	fmt.Fprintln(&f.text, f.name+suffix, value)
}

func (p *Page) String() string {
	var all strings.Builder
	for _, f := range p.families {
		all.WriteString(f.text.String())
	}
	return all.String()
}
