package minion

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A CallRequest is one use of salt-call.
type CallRequest struct {
	Function string
	Args     fn.Args
	Local    bool // use no master
	Record   bool // store the call and its result on the master

	SignInTimeout time.Duration // for each master
}

// Call runs a function in this process, as salt-call does. It never counts as the minion's presence.
func Call(ctx context.Context, p Parts, request CallRequest) (result fn.Result, notices []string, err error) {
	h, err := newHost(ctx, p)
	if err != nil {
		return result, nil, err
	}
	if _, err := h.functions.Find(request.Function); err != nil {
		return result, nil, err
	}
	master := &callUpstream{host: h}
	if !request.Local {
		// Grains are the minion's own, so they can be read and changed while its master is away.
		ownBusiness := strings.HasPrefix(request.Function, "grains.") || request.Function == "saltutil.refresh_grains"
		if master.connect(ctx, request.SignInTimeout); master.conn != nil {
			defer master.conn.Close()
		} else if !ownBusiness {
			return result, nil, &NoMasterError{Address: master.address, Cause: master.failure}
		}
	}

	e := &env{host: h, master: master}
	result, err = e.call(ctx, request.Function, request.Args)
	if err == nil && request.Record && master.conn != nil {
		if err := master.record(ctx, request, result); err != nil {
			e.Notify("the master did not record this call: " + describe(err))
		}
	}
	return result, e.notices, err
}

// A NoMasterError reports that salt-call could not sign in.
type NoMasterError struct {
	Address string
	Cause   error
}

func (e *NoMasterError) Error() string {
	return fmt.Sprintf("cannot use the master at %s: %s", e.Address, describe(e.Cause))
}

// Hint returns what to do about it.
func (*NoMasterError) Hint() string { return "to run without a master, add --local" }

// callUpstream is salt-call's way to the master, and to the daemon beside it.
type callUpstream struct {
	*host
	address string     // the master in use, or the last that was tried
	conn    *link.Conn // nil if none could be used
	failure error
}

// connect signs in to the first master that will have it.
func (c *callUpstream) connect(ctx context.Context, timeout time.Duration) {
	identity, err := loadIdentity(c.cfg)
	for _, c.address = range c.cfg.Masters {
		if c.failure = err; err == nil {
			c.conn, c.failure = c.signIn(ctx, newDialer(c.cfg, identity, c.address), timeout)
		}
		if c.conn != nil {
			return
		}
	}
}

func (c *callUpstream) signIn(ctx context.Context, dialer *link.Dialer, timeout time.Duration) (*link.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := dialer.Dial(ctx)
	if err != nil {
		return nil, err
	}
	state, err := enrol(ctx, conn, c.enrolRequest(true))
	if err == nil {
		err = keyError(state)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (c *callUpstream) record(ctx context.Context, request CallRequest, result fn.Result) error {
	call, err := wire.NewCall(request.Function, request.Args)
	if err == nil {
		_, err = c.conn.RecordCall(ctx, &wire.FinishedCall{Call: call, Result: wire.NewResult(result, nil)})
	}
	return err
}

func (c *callUpstream) nodegroups(ctx context.Context) (*data.Map, error) {
	if c.conn == nil {
		return c.cfg.Nodegroups, c.failure
	}
	return fetchNodegroups(ctx, c.conn)
}

// publishGrains goes through the daemon if it is running, even with --local, since its grains are
// the ones that the master matches on.
func (c *callUpstream) publishGrains(ctx context.Context, collected bool) []string {
	if daemon, err := link.DialLocal(link.SocketIn(c.cfg.SockDir, "minion")); err == nil {
		defer daemon.Close()
		reply, err := wire.NewDaemonClient(daemon).SyncGrains(ctx, &wire.SyncGrainsRequest{Collect: collected})
		if err != nil {
			return []string{"the grains are changed, but the running minion has not taken them in: " + describe(err)}
		}
		return reply.GetNotices()
	}
	err := c.failure
	if c.conn != nil {
		_, err = c.conn.ReportGrains(ctx, &wire.Packed{Value: c.grains.current().packed})
	}
	if err != nil {
		return []string{unpublished(c.address, err)}
	}
	return nil
}
