package state

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Verdict is a state's result. The zero Verdict is a failure.
type Verdict int8

// The verdicts, which Salt writes as False, None and True.
const (
	Failed  Verdict = iota
	Pending         // in test mode, there is something to do
	Succeeded
)

// Value returns the verdict as Salt writes it.
func (v Verdict) Value() data.Value {
	if v == Pending {
		return nil
	}
	return v == Succeeded
}

// An Outcome is how one state ended.
type Outcome struct {
	Chunk    *sls.Chunk
	Name     string // the chunk's, after slots
	Verdict  Verdict
	Changes  *data.Map
	Comment  string
	Warnings []string

	number    int
	start     time.Time
	duration  time.Duration
	guarded   bool // onlyif, unless or creates kept it from running, and so from reacting
	untouched bool // onfail or onchanges kept it from running
	parallel  bool
	extra     *data.Map // what else a custom state returned
}

// Number returns the state's place in its run, from 0.
func (o *Outcome) Number() int { return o.number }

func (o *Outcome) changed() bool { return o.Changes.Len() > 0 }

func failure(format string, args ...any) *Outcome {
	return &Outcome{Comment: fmt.Sprintf(format, args...)}
}

// core returns the keys that every state function of Salt's returns.
func (o *Outcome) core(room int) *data.Map {
	changes := o.Changes
	if changes == nil {
		changes = &data.Map{}
	}
	m := data.NewMap(4 + room)
	m.Set("name", o.Name)
	m.Set("changes", changes)
	m.Set("result", o.Verdict.Value())
	m.Set("comment", o.Comment)
	if len(o.Warnings) > 0 {
		m.Set("warnings", data.ListOf(o.Warnings...))
	}
	m.Update(o.extra)
	return m
}

// Data returns the outcome as Salt reports it.
func (o *Outcome) Data() *data.Map {
	m := o.core(5)
	if o.guarded {
		m.Set("skip_watch", true)
	}
	if o.untouched {
		m.Set("__state_ran__", false)
	}
	if o.parallel {
		m.Set("__parallel__", true)
	}
	m.Set("__sls__", o.Chunk.Low.Value("__sls__"))
	m.Set("__run_num__", o.number)
	m.Set("start_time", o.start.Format("15:04:05.000000"))
	m.Set("duration", float64(o.duration.Microseconds())/1000)
	m.Set("__id__", o.Chunk.ID)
	return m
}

// customOutcome reads what a custom state function returned.
func customOutcome(v data.Value) (*Outcome, error) {
	m, isMap := v.(*data.Map)
	if !isMap {
		return nil, fmt.Errorf("got %s, want a dictionary", data.TypeName(v))
	}
	o := &Outcome{extra: m.Copy()}
	for _, key := range []string{"name", "result", "changes", "comment"} {
		if !o.extra.Delete(key) {
			return nil, errors.New("it lacks the key " + key)
		}
	}
	if o.Changes, isMap = m.Value("changes").(*data.Map); !isMap {
		return nil, errors.New("its changes are not a dictionary")
	}
	if result := m.Value("result"); result == nil {
		o.Verdict = Pending
	} else if data.Truthy(result) {
		o.Verdict = Succeeded
	}
	o.Name, o.Comment = data.Str(m.Value("name")), strings.Join(texts(m.Value("comment")), "\n")
	o.Warnings = texts(m.Value("warnings"))
	o.extra.Delete("warnings")
	return o, nil
}

// listed returns the items of a list, nothing for None, and any other value alone.
func listed(v data.Value) []data.Value {
	if items, isList := data.Items(v); isList || v == nil {
		return items
	}
	return []data.Value{v}
}

func texts(v data.Value) (all []string) {
	for _, item := range listed(v) {
		all = append(all, data.Str(item))
	}
	return all
}
