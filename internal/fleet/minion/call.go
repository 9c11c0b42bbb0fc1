package minion

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/uplink"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// callHeadStart is how long salt-call gives a master before it tries the next as well.
const callHeadStart = time.Second

// A CallRequest is one use of salt-call.
type CallRequest struct {
	Function string
	Args     fn.Args
	Record   bool // store the call and its result on the master

	SignInTimeout time.Duration // for each master
}

// Call runs a function in this process, as salt-call does. It never counts as the minion's presence.
func Call(ctx context.Context, p Parts, request CallRequest, log *slog.Logger) (result fn.Result, notices []string, err error) {
	h, problems, err := newHost(ctx, p, log)
	if err != nil {
		return result, nil, err
	}
	defer h.close()
	master := &callUpstream{}
	master.remote = remote{host: h, withGrains: true, conn: func() (*link.Conn, error) { return master.link, master.failure }}
	if h.alone == nil {
		// Grains are the minion's own, so they can be read and changed while its master is away.
		ownBusiness := strings.HasPrefix(request.Function, "grains.") || request.Function == "saltutil.refresh_grains"
		if master.connect(ctx, request.SignInTimeout); master.link != nil {
			defer master.link.Close()
		} else if !ownBusiness {
			return result, nil, &NoMasterError{Address: master.address, Cause: master.failure}
		}
	}

	e := h.newEnv(master, master.publishGrains)
	master.notify = e.Notify
	e.notifyAll(problems)
	ctx = fn.WithDaemon(ctx, socketDaemon(socketPath(p.Config)))
	result, err = e.call(ctx, "", request.Function, request.Args)
	if err == nil && request.Record && master.link != nil {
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
	remote
	compiled pillarCache
	source   files.Source
	notify   func(string)
	identity *link.Identity
	address  string     // the master in use, or the last to fail
	link     *link.Conn // nil if none could be used
	failure  error
}

// connect signs in to the first master that will have it.
func (c *callUpstream) connect(ctx context.Context, timeout time.Duration) {
	addresses := mastersInOrder(c.cfg, c.cfg.RandomMaster)
	c.address = addresses[0]
	c.source = c.remoteFiles(c.conn, func() *link.Dialer { return newDialer(c.cfg, c.identity, c.address) })
	if c.identity, c.failure = LoadIdentity(c.cfg.ID, c.cfg.StateDir); c.failure != nil {
		return
	}
	race, finish := context.WithCancel(ctx)
	defer finish()
	var (
		attempts sync.WaitGroup
		mu       sync.Mutex
	)
	for _, address := range addresses {
		turn, pass := context.WithTimeout(race, callHeadStart)
		attempts.Go(func() {
			defer pass()
			ctx, cancel := context.WithTimeout(race, timeout)
			defer cancel()
			conn, err := c.signIn(ctx, address)
			mu.Lock()
			defer mu.Unlock()
			if c.link == nil {
				c.address, c.link, c.failure = address, conn, err
			} else if err == nil {
				conn.Close()
			}
			if err == nil {
				finish()
			}
		})
		if <-turn.Done(); race.Err() != nil {
			break
		}
	}
	attempts.Wait()
}

func (c *callUpstream) signIn(ctx context.Context, address string) (*link.Conn, error) {
	return uplink.SignIn(ctx, newDialer(c.cfg, c.identity, address), c.enrolRequest())
}

// MineChange goes on to the other masters that the daemon would be connected to.
func (c *callUpstream) MineChange(ctx context.Context, change fn.MineChange) error {
	if err := c.remote.MineChange(ctx, change); err != nil || c.cfg.MasterType == "failover" {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(c.cfg.Masters), func(address string) bool { return address == c.address })
	for i, err := range atOnce(others, func(address string) error {
		return askOthers(ctx, func(ctx context.Context) error {
			conn, err := c.signIn(ctx, address)
			if err != nil {
				return err
			}
			defer conn.Close()
			if conn.Cluster != "" && conn.Cluster == c.link.Cluster && bytes.Equal(conn.Master.Origin(), c.link.Master.Origin()) {
				return nil
			}
			return remote{host: c.host, conn: func() (*link.Conn, error) { return conn, nil }}.MineChange(ctx, change)
		})
	}) {
		if err != nil {
			c.notify(mineUnchanged(others[i], err))
		}
	}
	return nil
}

func (c *callUpstream) record(ctx context.Context, request CallRequest, result fn.Result) error {
	call, err := wire.NewCall(request.Function, request.Args)
	if err == nil {
		_, err = c.link.RecordCall(ctx, &wire.FinishedCall{Call: call, Result: wire.NewResult(result, nil)})
	}
	return err
}

func (c *callUpstream) files() files.Source { return c.source }

func (c *callUpstream) pillar(ctx context.Context) (*data.Map, string, error) {
	values, err := c.compiled.get(ctx, c.grains.current(), c)
	return values, "", err
}

func (c *callUpstream) RefreshPillar(ctx context.Context) error {
	notices, viaDaemon, err := c.sync(ctx, &wire.SyncGrainsRequest{NeedPillar: true})
	if err != nil {
		return errors.New(describe(err))
	}
	if !viaDaemon && len(notices) > 0 {
		return errors.New(notices[0])
	}
	c.compiled.forget()
	return nil
}

func (c *callUpstream) publishGrains(ctx context.Context, collected bool) []string {
	notices, viaDaemon, err := c.sync(ctx, &wire.SyncGrainsRequest{Collect: collected})
	switch {
	case err != nil && viaDaemon:
		return []string{"the grains are changed, but the running minion has not taken them in: " + describe(err)}
	case err != nil:
		return []string{unpublished(c.address, err)}
	}
	return notices
}

// sync goes through the daemon if it is running, even with --local, since its facts are the ones
// that the master matches on.
func (c *callUpstream) sync(ctx context.Context, request *wire.SyncGrainsRequest) (notices []string, viaDaemon bool, err error) {
	if daemon, err := link.DialLocal(socketPath(c.cfg)); err == nil {
		defer daemon.Close()
		reply, err := wire.NewDaemonClient(daemon).SyncGrains(ctx, request)
		return reply.GetNotices(), true, err
	}
	if c.link == nil {
		return nil, false, c.failure
	}
	reply, err := c.link.ReportGrains(ctx, &wire.PillarRequest{Grains: c.grains.current().packed, Env: c.pillarEnv(fn.PillarRequest{})})
	return reply.GetNotices(), false, err
}
