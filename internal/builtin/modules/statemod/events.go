package statemod

import (
	"cmp"
	"context"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// announce fires the event that a state's fire_event, or else the state_events setting, asks for.
// One that cannot be sent costs a warning, since the state itself is done.
func (s *scope) announce(ctx context.Context, o *state.Outcome, states int) {
	asked := o.Chunk.Low.Value("fire_event")
	if (!data.Truthy(asked) && !data.Truthy(s.opts.Value("state_events"))) || (s.opts.Value("file_client") == "local" && s.opts.Value("__role") != "master") {
		return
	}
	jid, id := cmp.Or(fn.JobOf(ctx).JID, "req"), data.Str(s.opts.Value("id"))
	event := fn.Event{Data: data.MapOf("ret", o.Data()), Preload: data.MapOf("jid", jid)}
	if name, isName := asked.(string); isName && name != "" {
		event.Tag = fmt.Sprintf("salt/state_result/%s/%s/%s", jid, id, name)
	} else if data.Truthy(asked) {
		event.Tag = fmt.Sprintf("salt/state_result/%s/%s/%s", jid, id, o.Name)
	} else {
		event.Tag = fmt.Sprintf("salt/job/%s/prog/%s/%d", jid, id, o.Number())
		event.Data.Set("len", states)
	}
	if err := s.Fleet().FireEvent(ctx, event); err != nil && data.Truthy(asked) {
		o.Warnings = append(o.Warnings, "fire_event: "+err.Error())
	} else if err != nil {
		s.Notify("state_events: " + err.Error())
	}
}
