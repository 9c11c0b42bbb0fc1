package service

import (
	"bufio"
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/builtin"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/access"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// RunMaster runs a master, and the socket that commands reach it on, until ctx ends.
// It calls ready once both are listening.
func RunMaster(ctx context.Context, cfg *config.Master, log *slog.Logger, ready func()) error {
	ready = sync.OnceFunc(ready)
	for {
		if again, err := runOnce(ctx, cfg, log, ready); !again || ctx.Err() != nil {
			return err
		}
		log.Warn("the disk has room again, so the master starts afresh")
	}
}

// runOnce also ends when the master must be opened again.
func runOnce(ctx context.Context, cfg *config.Master, log *slog.Logger, ready func()) (again bool, err error) {
	m, err := master.Open(cfg, builtin.Master(), log)
	if err != nil {
		return false, err
	}
	defer func() {
		if !again {
			m.Close()
		} else if err = closeFailed(m); err != nil {
			again = false
		}
	}()
	ctx, stop := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		again = m.AwaitMendable(ctx)
		stop()
	})
	err = serve(ctx, m, log, ready)
	stop()
	watching.Wait()
	return again, err
}

// closePatience bounds the closing of a store that has met a full disk, which can hang.
const closePatience = 30 * time.Second

func closeFailed(m *master.Master) error {
	closed := make(chan struct{})
	go func() {
		m.Close()
		close(closed)
	}()
	select {
	case <-closed:
		return nil
	case <-time.After(closePatience):
		return errors.New("the disk has room again, but the store did not close; start the master again")
	}
}

func serve(ctx context.Context, m *master.Master, log *slog.Logger, ready func()) error {
	cfg := m.Config
	socket, err := link.ListenLocal(link.SocketIn(cfg.SockDir, "master"))
	if err != nil {
		return err
	}
	listeners := []net.Listener{socket}
	if spare, err := link.ListenFor(cfg.ConfigDir); err == nil {
		listeners = append(listeners, spare)
	} else {
		log.Warn("other users' commands cannot reach the master, nor any while its configuration is broken", "error", err)
	}

	server := newServer(m)
	register(server, m)
	var serving sync.WaitGroup
	for _, listener := range listeners {
		serving.Go(func() { _ = server.Serve(listener) }) // It ends only when it is stopped.
	}
	defer serving.Wait()
	defer server.Stop()

	log.Info("the master is ready", "address", m.Address(), "fingerprint", link.Fingerprint(m.Identity.Public()))
	ready()
	return m.Serve(ctx)
}

// register adds every service of the master's sockets. Each method needs an entry in rules.
func register(server *grpc.Server, m *master.Master) {
	wire.RegisterControlServer(server, &control{service: New(m)})
	wire.RegisterBusServer(server, &bus{service: New(m)})
	wire.RegisterAccessServer(server, &logins{keeper: m.Access})
	wire.RegisterWheelServer(server, &wheel{service: New(m)})
	wire.RegisterHooksServer(server, &hooks{master: m})
	wire.RegisterOverviewServer(server, &overview{master: m})
	m.Transfers.RegisterSpool(server)
	m.RegisterBranch(server)
}

// control is the Control service.
type control struct {
	wire.UnimplementedControlServer
	service *Service
}

func (c *control) Run(request *wire.JobRequest, stream wire.Control_RunServer) error {
	return asStatus(c.service.Run(stream.Context(), request, stream.Send))
}

func (c *control) Preview(ctx context.Context, request *wire.PreviewRequest) (*wire.PreviewReply, error) {
	reply, err := c.service.Preview(ctx, request)
	return reply, asStatus(err)
}

func (c *control) CallRunner(ctx context.Context, request *wire.RunnerRequest) (*wire.RunnerReply, error) {
	reply, err := c.service.Call(ctx, master.Runner, request)
	return reply, asStatus(err)
}

func (c *control) ListKeys(ctx context.Context, _ *wire.Empty) (*wire.KeyList, error) {
	reply, err := c.service.ListKeys(ctx)
	return reply, asStatus(err)
}

func (c *control) Backup(_ *wire.Empty, stream wire.Control_BackupServer) error {
	out := bufio.NewWriterSize(chunkWriter{stream}, backupChunk)
	err := c.service.master.Backup(stream.Context(), out)
	if failure := out.Flush(); failure == nil && errors.Is(err, store.ErrDamaged) {
		return status.Error(codes.DataLoss, err.Error())
	} else if err == nil {
		return failure
	}
	return asStatus(err)
}

const backupChunk = 256 << 10

type chunkWriter struct{ stream wire.Control_BackupServer }

func (w chunkWriter) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, backupChunk) {
		if err := w.stream.Send(&wire.FileChunk{Data: chunk}); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (c *control) ChangeKeys(ctx context.Context, change *wire.KeyChange) (*wire.KeyList, error) {
	reply, err := c.service.ChangeKeys(ctx, change)
	return reply, asStatus(err)
}

// asStatus carries an error to a command with its hint, and with who was at fault.
func asStatus(err error) error {
	if err == nil {
		return nil
	}
	described := status.New(codeOf(err), wire.Text(err.Error()))
	if hint := HintOf(err); hint != "" {
		described, _ = described.WithDetails(&wire.Hint{Text: wire.Text(hint)}) // It fails only for codes.OK.
	}
	return described.Err()
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

func codeOf(err error) codes.Code {
	switch {
	case is[*master.DeniedError](err):
		return codes.PermissionDenied
	case errors.Is(err, access.ErrBadToken), errors.Is(err, access.ErrBadLogin), errors.Is(err, access.ErrNoVerdict):
		return codes.Unauthenticated
	case is[*access.ThrottledError](err):
		return codes.ResourceExhausted
	case is[*master.NoSuchJobError](err), is[*unexplainedError](err), is[*fn.UnknownFunctionError](err):
		return codes.NotFound
	case is[*target.SyntaxError](err), is[*master.RequestError](err), is[*fn.ArgumentError](err):
		return codes.InvalidArgument
	case errors.Is(err, master.ErrUnconfirmed):
		return codes.FailedPrecondition
	}
	return codes.Unknown
}

// HintOf returns what an error advises the user to do, or "".
func HintOf(err error) string { return wire.HintOf(err) }
