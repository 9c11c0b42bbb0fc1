// Package swarm runs thousands of minions in one process.
//
// Each is the real agent, with its own key, TLS connection and session. Only two things differ from
// a minion on its own machine: its grains are made up, and its job journal stays in memory.
package swarm

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/brine-fleet/brine/internal/builtin"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/minion"
	"github.com/brine-fleet/brine/internal/fleet/minion/journal"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// ID returns the id of the swarm's nth minion.
func ID(n int) string { return fmt.Sprintf("%s%06d.example.com", Role(n), n) }

// Role returns the role grain of the nth minion.
func Role(n int) string { return []string{"web", "web", "db", "cache", "worker"}[n%5] }

// Family returns the os_family grain of the nth minion.
func Family(n int) string { return []string{"Debian", "RedHat", "Debian"}[n%3] }

// A host is what the minions of one process share.
type host struct {
	config    *config.Minion
	functions *fn.Registry
	grains    *data.Map
}

func newHost(ctx context.Context, dir string) (*host, error) {
	shared, err := config.LoadMinion(dir, nil)
	if err != nil {
		return nil, err
	}
	parts := builtin.Minion(shared)
	return &host{shared, parts.Functions, parts.Core.Collect(ctx)}, nil
}

func (h *host) newAgent(ctx context.Context, n int, core minion.CoreGrains) (*minion.Agent, error) {
	cfg := *h.config
	cfg.ID = ID(n)
	identity, err := link.NewIdentity(cfg.ID, ed25519.NewKeyFromSeed(seed(n)))
	if err != nil {
		return nil, err
	}
	return minion.NewAgent(ctx, minion.Parts{Config: &cfg, Functions: h.functions, Core: core}, identity, journal.InMemory(), slog.New(slog.DiscardHandler))
}

// Run runs minions first to first+count-1 until ctx ends. They share the configuration in dir.
func Run(ctx context.Context, dir string, first, count int) error {
	h, err := newHost(ctx, dir)
	if err != nil {
		return err
	}
	all, ctx := errgroup.WithContext(ctx)
	for n := first; n < first+count; n++ {
		agent, err := h.newAgent(ctx, n, madeUp{h.grains, n})
		if err != nil {
			return err
		}
		all.Go(func() error { return agent.Run(ctx) })
	}
	return all.Wait()
}

func seed(n int) []byte {
	sum := sha256.Sum256([]byte(ID(n)))
	return sum[:]
}

// Fill stores keys and grains for count minions, as a master would have. They are never to connect.
func Fill(ctx context.Context, dir string, s *store.Store, count int) error {
	h, err := newHost(ctx, dir)
	if err != nil {
		return err
	}
	var writes errgroup.Group
	writes.SetLimit(400) // They share syncs.
	for n := range count {
		writes.Go(func() error {
			grains, err := data.Pack(madeUp{h.grains, n}.Collect(ctx))
			key := s.Keys.Put(ID(n), &wire.KeyRecord{State: wire.KeyState_KEY_ACCEPTED, Public: seed(n)})
			return errors.Join(err, s.Facts.Put(ID(n), &wire.FactsRecord{Owner: seed(n), Grains: grains}).Wait(), key.Wait())
		})
	}
	return writes.Wait()
}

// madeUp gives this machine's grains, so that they have a real size, with those that differ
// between machines made to differ.
type madeUp struct {
	host *data.Map
	n    int
}

func (madeUp) Resolve(context.Context) bool { return false }

func (m madeUp) Collect(context.Context) *data.Map {
	grains, id := m.host.Copy(), ID(m.n)
	address := fmt.Sprintf("198.%d.%d.%d", 18+m.n>>16, m.n>>8&255, m.n&255)
	grains.Update(data.MapOf(
		"fqdn", id, "host", id[:len(id)-len(".example.com")], "nodename", id, "localhost", id,
		"ipv4", data.ListOf("127.0.0.1", address), "fqdn_ip4", data.ListOf(address),
		"ip4_interfaces", data.MapOf("lo", data.ListOf("127.0.0.1"), "eth0", data.ListOf(address)),
		"machine_id", fmt.Sprintf("%032x", m.n), "server_id", 1_000_000+m.n,
		"os_family", Family(m.n), "role", Role(m.n), "site", data.MapOf("name", fmt.Sprintf("dc%d", m.n%7), "rack", m.n%40),
	))
	return grains
}
