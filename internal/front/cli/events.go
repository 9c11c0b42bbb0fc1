//go:build linux

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/builtin/runners"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/front/output"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const relistenPause = 250 * time.Millisecond

// An eventWatch is state.event in a command, which prints events as they come.
type eventWatch struct {
	runners.ListenArgs
	*screen
	request *wire.ListenRequest
	cfg     *config.Master // nil for a minion's bus
	dial    func() (*grpc.ClientConn, error)
	began   bool // the daemon has answered once
	away    bool
}

func (f *callFlags) watchEvents(command *cobra.Command, args fn.Args) error {
	return watchEvents(command, &f.config, &f.output, &loginFlags{}, "minion", args)
}

// watchEvents runs state.event. node is whose bus it watches unless args say otherwise.
func watchEvents(command *cobra.Command, flags *configFlags, out *outputFlags, login *loginFlags, node string, args fn.Args) error {
	w, binder := &eventWatch{}, &fn.Registry{}
	runners.AddStateEvent(binder, func(_ context.Context, _ fn.Env, a runners.ListenArgs) (_ data.Value, err error) {
		w.ListenArgs = a
		w.request, err = a.Request()
		return nil, err
	})
	_, err := binder.Call(command.Context(), nil, stateEvent, args)
	if err == nil {
		w.Node = cmp.Or(w.Node, node)
		err = w.findDaemon(flags)
	}
	if err == nil && w.Node == "master" {
		var signOut func()
		if signOut, err = w.signIn(command, login); err == nil {
			defer signOut()
		}
	}
	if err == nil {
		w.screen, err = out.open(command, &config.Common{})
	}
	if err != nil {
		return err
	}
	return w.finish(w.run(command.Context()))
}

func (w *eventWatch) signIn(command *cobra.Command, login *loginFlags) (func(), error) {
	conn, err := w.dial()
	if err != nil {
		return nil, err
	}
	signOut, err := login.signIn(command, conn, w.cfg)
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return func() {
		signOut()
		_ = conn.Close()
	}, nil
}

func (w *eventWatch) findDaemon(flags *configFlags) error {
	if w.Node == "master" {
		cfg, err := config.LoadMaster(flags.dir)
		if err != nil && !mayRead(err) {
			w.cfg, w.dial = &config.Master{}, func() (*grpc.ClientConn, error) { return link.DialFor(flags.dir) }
			return nil
		} else if err == nil {
			w.cfg, cfg.SockDir = cfg, cmp.Or(w.SockDir, cfg.SockDir)
			w.dial = func() (*grpc.ClientConn, error) { return dialMaster(cfg) }
		}
		return err
	}
	if w.Positions {
		return errors.New("a minion stores no events, so its bus has no positions")
	}
	cfg, err := config.LoadMinion(flags.dir, &data.Map{})
	if err != nil {
		return err
	}
	socket := link.SocketIn(cmp.Or(w.SockDir, cfg.SockDir), "minion")
	w.dial = func() (*grpc.ClientConn, error) {
		conn, err := link.DialLocal(socket)
		if err != nil {
			return nil, fmt.Errorf("cannot reach the minion at %s: %w", socket, err)
		}
		return conn, nil
	}
	return nil
}

// run outlasts a restart of the daemon, and on a master misses nothing by it.
func (w *eventWatch) run(ctx context.Context) error {
	for {
		conn, err := w.dial()
		passing := err != nil
		if err == nil {
			err = w.listen(ctx, conn)
			_ = conn.Close() // It has been read to its end.
			passing = status.Code(err) == codes.Unavailable
		}
		if !passing || !w.began {
			return err
		}
		if !w.away {
			notify("", "the "+w.Node+" is away; waiting for it")
		}
		w.away = true
		time.Sleep(relistenPause)
	}
}

func (w *eventWatch) listen(ctx context.Context, conn *grpc.ClientConn) error {
	stream, err := wire.NewBusClient(conn).Listen(ctx, w.request)
	for err == nil && w.err == nil {
		var update *wire.EventUpdate
		if update, err = stream.Recv(); err != nil {
			break
		}
		if !w.began && w.Positions && w.request.After == nil {
			notify("", "listening after position "+strconv.FormatUint(update.GetPosition(), 10))
		}
		if w.began, w.away = true, false; w.Node == "master" {
			w.request.After = new(update.GetPosition())
		}
		for _, event := range update.GetEvents() {
			if err := w.print(event); err != nil || w.counted() {
				return err
			}
		}
		w.flush()
	}
	return err
}

// counted reports whether that was the last event. As in Salt, a count of 0 is one of 1.
func (w *eventWatch) counted() bool {
	if w.Count > 0 {
		w.Count--
	}
	return w.Count == 0
}

func (w *eventWatch) print(event *wire.HeardEvent) error {
	if w.Quiet {
		return nil
	}
	payload, err := data.Unpack(event.GetData())
	if err != nil {
		payload = data.MapOf("error", "the data cannot be read: "+err.Error())
	}
	if w.Positions {
		w.buf = append(strconv.AppendUint(w.buf, event.GetPosition(), 10), '\t')
	}
	options := data.JSONOptions{EnsureASCII: true, EscapeControls: true, SortKeys: w.Pretty}
	if w.Pretty {
		options.Indent = new(4)
	}
	w.buf = append(append(w.buf, output.Text(event.GetTag())...), '\t')
	line, err := data.AppendJSON(w.buf, payload, options)
	if err != nil { // Keys of different kinds have no order, and one minion's must not end the watch.
		options.SortKeys = false
		line, err = data.AppendJSON(w.buf, payload, options)
	}
	w.buf = line
	w.buf = append(w.buf, '\n')
	return err
}
