package saltstate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/orchestration"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

type waitArgs struct {
	Name    string        `arg:"name,required" doc:"a glob of tags"`
	IDs     []string      `arg:"id_list,required" doc:"the values of event_id to wait for"`
	EventID string        `arg:"event_id" default:"id" doc:"the key of the event, or of its data, that has the value or a list of them"`
	Timeout time.Duration `arg:"timeout" default:"300" doc:"seconds to wait"`
	Node    string        `arg:"node" default:"master" doc:"only master: a minion's own bus cannot be waited on"`
}

var errAllSeen = errors.New("all seen")

func waitForEvent(ctx context.Context, _ fn.Env, a waitArgs) (state.Plan, error) {
	run, err := orchestration.Of(ctx)
	if err == nil && a.Node != "master" {
		err = fmt.Errorf("node: got %q, but only the master has events", a.Node)
	}
	return state.Plan{
		Comment: fmt.Sprintf("Orchestration would wait for event '%s'", a.Name),
		Apply:   func(ctx context.Context, report *state.Result) error { return a.wait(ctx, run, report) },
	}, err
}

func (a waitArgs) wait(ctx context.Context, run *orchestration.Run, report *state.Result) error {
	began, tags := time.Now(), glob.Compile(a.Name)
	awaited, seen := &data.Map{}, &data.List{}
	for _, id := range a.IDs {
		awaited.Set(id, nil)
	}
	waiting, stop := context.WithTimeout(ctx, a.Timeout)
	defer stop()
	err := errAllSeen
	if awaited.Len() > 0 {
		err = run.Master.Events.Listen(waiting, run.Began, func(batch []events.Event) error {
			for _, event := range batch {
				if !tags.Match(event.Tag) {
					continue
				}
				for _, id := range a.idsIn(event.Data) {
					if awaited.Has(id) && run.Use(a.Name, id, event.Position) {
						awaited.Delete(id)
						seen.Items = append(seen.Items, id)
					}
				}
			}
			if awaited.Len() == 0 {
				return errAllSeen
			}
			return nil
		})
	}
	if len(seen.Items) > 0 {
		report.Changes = data.MapOf("minions_seen", seen)
	}
	switch {
	case errors.Is(err, errAllSeen):
		report.Comment = fmt.Sprintf("All events seen in %.3f seconds.", time.Since(began).Seconds())
		return nil
	case errors.Is(waiting.Err(), context.DeadlineExceeded):
		report.Warnings = []string{"no event for " + joinKeys(awaited)}
		return errors.New("Timeout value reached.") //nolint:revive,staticcheck // Salt's words.
	}
	return fmt.Errorf("stopped waiting: %w", err)
}

func (a waitArgs) idsIn(event *data.Map) (ids []string) {
	value := event.Value(a.EventID)
	if inner, _ := event.Value("data").(*data.Map); value == nil {
		value = inner.Value(a.EventID)
	}
	items, isList := data.Items(value)
	if !isList && value != nil {
		items = []data.Value{value}
	}
	for _, item := range items {
		ids = append(ids, data.Str(item))
	}
	return ids
}
