package service

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os/user"
	"strconv"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/builtin"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// RunMaster runs a master, and the socket that commands reach it on, until ctx ends.
// It calls ready once both are listening.
func RunMaster(ctx context.Context, cfg *config.Master, log *slog.Logger, ready func()) error {
	m, err := master.Open(cfg, builtin.Master(), log)
	if err != nil {
		return err
	}
	defer m.Close()
	socket, err := link.ListenLocal(link.SocketIn(cfg.SockDir, "master"))
	if err != nil {
		return err
	}
	listeners := []net.Listener{socket}
	if spare, err := link.ListenFor(cfg.ConfigDir); err == nil {
		listeners = append(listeners, spare)
	} else {
		log.Warn("commands will not find the master while its configuration is broken", "error", err)
	}

	server := link.NewLocalServer()
	wire.RegisterControlServer(server, &control{service: New(m)})
	wire.RegisterBusServer(server, &bus{service: New(m)})
	m.Transfers.RegisterSpool(server)
	m.RegisterBranch(server)
	var serving sync.WaitGroup
	for _, listener := range listeners {
		serving.Go(func() { _ = server.Serve(listener) }) // It ends only when it is stopped.
	}
	defer serving.Wait()
	defer server.Stop()

	log.Info("the master is ready", "address", m.Address(), "fingerprint", link.Fingerprint(m.Identity.Public))
	ready()
	return m.Serve(ctx)
}

// control is the service as commands see it. The socket admits only root and the master's own user.
type control struct {
	wire.UnimplementedControlServer
	service *Service
	names   sync.Map // of users, by uid
}

func (c *control) user(ctx context.Context) string {
	uid := link.CallerOf(ctx).UID
	return audit.UserName(c.account(strconv.Itoa(uid)), uid == 0, link.SudoUserOf(ctx))
}

func (c *control) account(uid string) string {
	if name, ok := c.names.Load(uid); ok {
		return name.(string)
	}
	name := uid
	if account, err := user.LookupId(uid); err == nil {
		name = wire.Text(account.Username)
	}
	c.names.Store(uid, name)
	return name
}

func (c *control) Run(request *wire.JobRequest, stream wire.Control_RunServer) error {
	return asStatus(c.service.Run(stream.Context(), c.user(stream.Context()), request, stream.Send))
}

func (c *control) Preview(ctx context.Context, request *wire.PreviewRequest) (*wire.PreviewReply, error) {
	reply, err := c.service.Preview(ctx, request)
	return reply, asStatus(err)
}

func (c *control) CallRunner(ctx context.Context, request *wire.RunnerRequest) (*wire.RunnerReply, error) {
	reply, err := c.service.CallRunner(ctx, c.user(ctx), request)
	return reply, asStatus(err)
}

func (c *control) ListKeys(ctx context.Context, _ *wire.Empty) (*wire.KeyList, error) {
	reply, err := c.service.ListKeys(ctx)
	return reply, asStatus(err)
}

func (c *control) ChangeKeys(ctx context.Context, change *wire.KeyChange) (*wire.KeyList, error) {
	reply, err := c.service.ChangeKeys(c.user(ctx), change)
	return reply, asStatus(err)
}

// asStatus carries an error to a command with its hint, and with whether the target was at fault.
func asStatus(err error) error {
	if err == nil {
		return nil
	}
	code := codes.Unknown
	if _, malformed := errors.AsType[*target.SyntaxError](err); malformed {
		code = codes.InvalidArgument
	}
	described := status.New(code, wire.Text(err.Error()))
	if hint := HintOf(err); hint != "" {
		described, _ = described.WithDetails(&wire.Hint{Text: wire.Text(hint)}) // It fails only for codes.OK.
	}
	return described.Err()
}

// HintOf returns what an error advises the user to do, or "".
func HintOf(err error) string {
	type hinter interface {
		error
		Hint() string
	}
	if hinted, ok := errors.AsType[hinter](err); ok {
		return hinted.Hint()
	}
	for _, detail := range status.Convert(err).Details() {
		if hint, ok := detail.(*wire.Hint); ok {
			return hint.GetText()
		}
	}
	return ""
}
