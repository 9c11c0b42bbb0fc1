package service

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/brine-fleet/brine/internal/builtin"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/wire"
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

// stopPatience is how long a master has to stop once its disk has room again.
const stopPatience = 10 * time.Second

// ErrStuck reports a master that only a new process can replace. JetStream can deadlock when it meets a full disk.
var ErrStuck = errors.New("the store has hung since its disk filled up")

// runOnce also ends when the master must be opened again.
func runOnce(ctx context.Context, cfg *config.Master, log *slog.Logger, ready func()) (again bool, err error) {
	m, err := master.Open(cfg, builtin.Master(), log)
	if err != nil {
		return false, err
	}
	ctx, stop := context.WithCancel(ctx)
	closed := make(chan error, 1)
	go func() {
		err := serve(ctx, m, log, ready)
		stop()
		m.Close()
		closed <- err
	}()
	if !m.AwaitMendable(ctx) {
		return false, <-closed
	}
	stop()
	select {
	case err := <-closed:
		return true, err
	case <-time.After(stopPatience):
		return false, ErrStuck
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
