package minion

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A remote is the part of fn.Fleet that is a request to a master.
type remote struct {
	*host
	conn func() (*link.Conn, error)
	// next, if it is not nil, returns the connection that takes over from one that has failed.
	next func(failed *link.Conn) (*link.Conn, error)

	// withGrains sends the grains with a request for pillar. The daemon's are already there.
	withGrains bool
	// mineVia, if it is not nil, is the session that carries changes to the mine.
	mineVia *session
}

func cannotAsk(cause error) error { return errors.New("cannot ask the master: " + describe(cause)) }

// ask makes a request, and gives an error without gRPC's wrapping.
func ask[T any](r remote, request func(*link.Conn) (*T, error)) (*T, error) {
	conn, err := r.conn()
	if err != nil {
		return nil, cannotAsk(err)
	}
	reply, err := request(conn)
	if err != nil {
		return nil, errors.New(describe(err))
	}
	return reply, nil
}

// insist is ask for a request that is safe to repeat: it follows the minion to another member of a cluster.
func insist[T any](r remote, request func(*link.Conn) (*T, error)) (*T, error) {
	return ask(r, func(conn *link.Conn) (*T, error) {
		reply, err := request(conn)
		if status.Code(err) == codes.Unavailable && r.next != nil {
			if next, noNext := r.next(conn); noNext == nil {
				return request(next)
			}
		}
		return reply, err
	})
}

func unpacked(packed *wire.Packed, err error) (*data.Map, error) {
	if err != nil {
		return nil, err
	}
	return data.UnpackMap(packed.GetValue())
}

func (r remote) Nodegroups(ctx context.Context) (*data.Map, error) {
	return unpacked(insist(r, func(c *link.Conn) (*wire.Packed, error) { return c.Nodegroups(ctx, &wire.Empty{}) }))
}

func (r remote) StateOptions(ctx context.Context) (*data.Map, error) {
	return unpacked(insist(r, func(c *link.Conn) (*wire.Packed, error) { return c.StateOptions(ctx, &wire.Empty{}) }))
}

// pillarRequest fills in what the minion's configuration says, where the caller said nothing.
func (h *host) pillarRequest(request fn.PillarRequest) fn.PillarRequest {
	saltenv, _ := h.cfg.Opts.Value("saltenv").(string)
	pillarenv, _ := h.cfg.Opts.Value("pillarenv").(string)
	request.Saltenv, request.Pillarenv = cmp.Or(request.Saltenv, saltenv), cmp.Or(request.Pillarenv, pillarenv)
	if data.Truthy(h.cfg.Opts.Value("pillarenv_from_saltenv")) {
		request.Pillarenv = cmp.Or(request.Pillarenv, request.Saltenv)
	}
	return request
}

func (h *host) pillarEnv(request fn.PillarRequest) *wire.PillarEnv {
	request = h.pillarRequest(request)
	return &wire.PillarEnv{Saltenv: wire.Text(request.Saltenv), Pillarenv: wire.Text(request.Pillarenv)}
}

func (r remote) RenderPillar(ctx context.Context, options fn.PillarRequest) (_ *data.Map, err error) {
	request := &wire.PillarRequest{Env: r.pillarEnv(options)}
	if r.withGrains {
		request.Grains = r.grains.current().packed
	}
	if options.Override.Len() > 0 {
		if request.Override, err = data.Pack(options.Override); err != nil {
			return nil, err
		}
	}
	return unpacked(insist(r, func(c *link.Conn) (*wire.Packed, error) { return c.RenderPillar(ctx, request) }))
}

func (r remote) MineGet(ctx context.Context, query fn.MineQuery) (fn.MineAnswer, error) {
	answer, err := insist(r, func(c *link.Conn) (*wire.MineAnswer, error) {
		return c.MineGet(ctx, &wire.MineQuery{Target: wire.NewTarget(query.Target), Names: query.Names})
	})
	if err != nil {
		return fn.MineAnswer{}, err
	}
	return answer.Decode()
}

func (r remote) MineChange(ctx context.Context, change fn.MineChange) error {
	request, err := wire.NewMineChange(change)
	if err == nil {
		_, err = request.Apply(nil) // One that is too large is not worth sending.
	}
	switch {
	case err != nil:
	case r.mineVia != nil:
		err = r.mineVia.request(ctx, &wire.Request{What: &wire.Request_Mine{Mine: request}})
	default:
		_, err = insist(r, func(c *link.Conn) (*wire.Empty, error) { return c.ChangeMine(ctx, request) })
	}
	return err
}

func (r remote) Publish(ctx context.Context, call fn.PeerCall) (fn.PeerAnswer, error) {
	request, err := wire.NewPeerCall(call)
	if err != nil {
		return fn.PeerAnswer{}, err
	}
	answer, err := ask(r, func(c *link.Conn) (*wire.PeerAnswer, error) { return c.Publish(ctx, request) })
	return answer.Decode(), err
}

func (r remote) Runner(ctx context.Context, function string, args fn.Args, timeout time.Duration) (fn.Result, []string, error) {
	request, err := wire.NewPeerCall(fn.PeerCall{Function: function, Args: args, Timeout: timeout})
	if err != nil {
		return fn.Result{}, nil, err
	}
	result, err := ask(r, func(c *link.Conn) (*wire.Result, error) { return c.CallRunner(ctx, request) })
	if err != nil {
		return fn.Result{}, nil, err
	}
	return result.Decode(), result.GetNotices(), nil
}
