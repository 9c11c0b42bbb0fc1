package api

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/builtin/runners"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const relistenPause = 250 * time.Millisecond

// An eventStream passes the master's events to one client. It queues nothing: while the client
// does not read, neither does it, and the master keeps only a position.
type eventStream struct {
	*request
	listen    *wire.ListenRequest
	positions bool
}

// streamEvents outlasts a restart of the master, and misses nothing by it.
func (s *Server) streamEvents(r *request) (err error) {
	query := r.URL.Query()
	args := runners.ListenArgs{Tagmatch: query.Get("tagmatch"), After: cmp.Or(r.Header.Get("Last-Event-ID"), query.Get("after"))}
	e := &eventStream{request: r, positions: args.After != "" || query.Has("positions")}
	if e.listen, err = args.Request(); err != nil {
		return mistake("%v", err)
	}
	s.stats.listeners.Add(1)
	defer s.stats.listeners.Add(-1)
	for {
		if err := e.relay(); r.reply.status == 0 || status.Code(err) != codes.Unavailable {
			return err
		}
		select {
		case <-time.After(relistenPause):
		case <-r.ctx.Done():
			return nil
		}
	}
}

func (e *eventStream) relay() error {
	stream, err := wire.NewBusClient(e.server.master).Listen(e.ctx, e.listen)
	for err == nil {
		var update *wire.EventUpdate
		if update, err = stream.Recv(); err != nil {
			break
		}
		var text []byte
		if e.reply.status == 0 {
			e.reply.Header().Set("Content-Type", "text/event-stream")
			e.reply.Header().Set("X-Accel-Buffering", "no") // nginx would hold events back.
			e.reply.WriteHeader(http.StatusOK)
			if e.Method == http.MethodHead {
				return nil
			}
			text = []byte("retry: 400\n")
		}
		for _, event := range update.GetEvents() {
			text = e.appendEvent(text, event)
		}
		if e.listen.After = new(update.GetPosition()); len(text) > 0 {
			err = e.reply.push(text)
		}
	}
	return err
}

func (e *eventStream) appendEvent(text []byte, event *wire.HeardEvent) []byte {
	payload, err := data.Unpack(event.GetData())
	if err != nil {
		payload = data.MapOf("error", "the data cannot be read: "+err.Error())
	}
	tag := event.GetTag()
	if wire.CheckTag(tag) != nil { // A line break would let it forge an event.
		tag = strconv.QuoteToASCII(tag)
	}
	if e.positions {
		text = append(strconv.AppendUint(append(text, "id: "...), event.GetPosition(), 10), '\n')
	}
	text = append(text, "tag: "+tag+"\ndata: "...)
	return append(appendJSON(text, data.MapOf("tag", event.GetTag(), "data", payload)), "\n\n"...)
}
