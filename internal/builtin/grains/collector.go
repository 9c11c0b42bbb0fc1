// Package grains collects Salt's core grains: the facts that a host can tell about itself.
//
// Collecting never fails and never waits on the network. A grain whose source cannot be read is
// left out, or has the value that Salt gives it then.
package grains

import (
	"context"
	"io/fs"
	"net"
	"sync"

	"github.com/brine-fleet/brine/internal/builtin/hostnet"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Collector collects the core grains of one minion. It is safe for concurrent use.
type Collector struct {
	// Root is the host's file tree, and Resolver its DNS. Replace them before first use, if at all.
	Root     fs.FS
	Resolver hostnet.Resolver

	opts       *data.Map
	cache      cache
	programs   programs
	uname      func() uname
	interfaces func() ([]hostnet.Interface, error)

	resolving sync.Mutex // keeps an older Resolve from overwriting a newer one
	mu        sync.Mutex // guards answers, and is never held during a lookup
	answers   *hostnet.Answers
}

// NewCollector returns a Collector for this host. opts is the minion's configuration.
func NewCollector(opts *data.Map) *Collector {
	dir, _ := opts.Value("cachedir").(string)
	return &Collector{
		Root:       hostnet.Root(),
		Resolver:   net.DefaultResolver,
		opts:       opts,
		cache:      cache(dir),
		programs:   &hostPrograms{cache: cache(dir)},
		uname:      readUname,
		interfaces: hostnet.Interfaces,
	}
}

// Collect returns a fresh map of the core grains.
// Those that come from DNS reflect /etc/hosts and the last Resolve.
func (c *Collector) Collect(ctx context.Context) *data.Map {
	sections := c.sections(ctx, c.host())
	parts := make([]data.Map, len(sections))
	var running sync.WaitGroup
	for i, section := range sections {
		running.Go(func() {
			for _, add := range section {
				add(&parts[i])
			}
		})
	}
	running.Wait()

	grains := &data.Map{}
	for i := range parts {
		grains.Update(&parts[i])
	}
	return grains
}

// sections run side by side, so that the few programs that may have to run do not queue.
func (c *Collector) sections(ctx context.Context, h host) [][]func(*data.Map) {
	identity := []func(*data.Map){h.minionGrains, h.processGrains, h.kernelGrains}
	switch h.uname.kernel {
	case "Windows":
		return [][]func(*data.Map){identity, {h.uname.windows().grains}, {c.networkGrains}}
	case "Darwin":
		return [][]func(*data.Map){
			identity,
			{func(g *data.Map) { h.macOSGrains(ctx, g) }},
			{func(g *data.Map) { h.macHardwareGrains(ctx, g) }},
			{func(g *data.Map) { h.macDisplayGrains(ctx, g) }},
			{c.networkGrains, h.resolverGrains},
		}
	}
	return [][]func(*data.Map){
		identity,
		{func(g *data.Map) { h.osGrains(ctx, g) }},
		{func(g *data.Map) { h.systemdGrains(ctx, g) }, h.initGrains, h.securityGrains},
		{h.hardwareGrains, func(g *data.Map) { h.virtualGrains(ctx, g) }},
		{func(g *data.Map) { h.gpuGrains(ctx, g) }, h.storageGrains},
		{c.networkGrains, h.gatewayGrains, h.resolverGrains},
	}
}

func (c *Collector) host() host {
	return host{root: c.Root, opts: c.opts, programs: c.programs, uname: c.uname()}
}
