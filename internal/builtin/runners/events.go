package runners

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxGathered bounds the events that state.event returns as one value.
const maxGathered = 10_000

func registerEvents(r *fn.Registry) {
	add(r, "event.send", "Fire an event on the master's bus, and return when it is stored.", sendEvent)
	AddStateEvent(r, gatherEvents)
}

type sendEventArgs struct {
	Tag  string    `arg:"tag,required" doc:"the event's name"`
	Data *data.Map `arg:"data" doc:"its payload"`
}

func sendEvent(ctx context.Context, e *Env, a sendEventArgs) (data.Value, error) {
	return true, e.Fleet().FireEvent(ctx, fn.Event{Tag: a.Tag, Data: a.Data})
}

// ListenArgs are the arguments of state.event.
type ListenArgs struct {
	Tagmatch  string `arg:"tagmatch" default:"*" doc:"a glob or a regex for the tags to show"`
	Count     int    `arg:"count" default:"-1" doc:"end after this many events; -1 for never"`
	Quiet     bool   `arg:"quiet" default:"false" doc:"print nothing, and only wait"`
	SockDir   string `arg:"sock_dir" doc:"the folder of the daemon's socket, if not the configured one"`
	Pretty    bool   `arg:"pretty" default:"false" doc:"print each payload on several lines, with sorted keys"`
	Node      string `arg:"node" doc:"whose bus: master, the default of salt-run, or minion, that of salt-call"`
	After     string `arg:"after,keyword" doc:"resume from this position, or from the oldest event that is kept with oldest"`
	Positions bool   `arg:"positions,keyword" default:"false" doc:"print each event's position, and a tab, before its tag"`
}

// AddStateEvent registers state.event. A command that prints events as they come brings its own listen.
func AddStateEvent(r *fn.Registry, listen func(context.Context, fn.Env, ListenArgs) (data.Value, error)) {
	fn.Add(r, "state.event", "Print events as they are fired. Called by anything but a command, it needs a count, and returns that many.", listen)
}

// Request returns what the arguments ask of a bus.
func (a ListenArgs) Request() (*wire.ListenRequest, error) {
	request := &wire.ListenRequest{Tagmatch: wire.Text(a.Tagmatch)}
	if a.Node != "" && a.Node != "master" && a.Node != "minion" {
		return nil, fmt.Errorf("node: got %q, want master or minion", a.Node)
	}
	switch position, err := strconv.ParseUint(a.After, 10, 64); {
	case a.After == "oldest":
		request.After = new(uint64(events.Oldest))
	case err == nil:
		request.After = &position
	case a.After != "":
		return nil, fmt.Errorf("after: got %q, want oldest, or a position as positions=True prints it", a.After)
	}
	return request, nil
}

var errGathered = errors.New("enough events have come")

func gatherEvents(ctx context.Context, env fn.Env, a ListenArgs) (data.Value, error) {
	request, err := a.Request()
	onMaster, isMaster := env.(*master.Env)
	switch {
	case err != nil:
		return nil, err
	case !isMaster || a.Node == "minion":
		return nil, errors.New("only a command can listen to a minion's bus")
	case a.Count < 1 || a.Count > maxGathered:
		return nil, fmt.Errorf("state.event needs a count from 1 to %d, unless salt-run calls it", maxGathered)
	}
	gathered, left := &data.List{}, a.Count
	err = onMaster.Master.Events.Serve(ctx, request, func(heard []events.Event, _ events.Position) error {
		for _, event := range heard[:min(left, len(heard))] {
			if left--; !a.Quiet {
				gathered.Items = append(gathered.Items, data.MapOf("tag", event.Tag, "data", event.Data, "position", int(event.Position)))
			}
		}
		if left == 0 {
			return errGathered
		}
		return nil
	})
	if errors.Is(err, errGathered) {
		return gathered, nil
	}
	return nil, err
}
