package grains

import (
	"context"
	"log/slog"
	"net/netip"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hostnet"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const answersFile = "grains-dns.json"

// Resolve asks DNS for the host's names, and reports whether Collect now gives other grains.
// A lookup that fails or times out keeps its previous answer.
func (c *Collector) Resolve(ctx context.Context) (changed bool) {
	c.resolving.Lock()
	defer c.resolving.Unlock()

	h, directory := c.host(), c.directory()
	interfaces, err := c.interfaces()
	if err != nil || !h.enabled("enable_dns_grains") {
		return false
	}
	before := h.nameGrains(directory, interfaces)
	directory.ResolveHost(ctx, c.Resolver, h.uname.nodename)
	directory.ResolveNames(ctx, c.Resolver, h.addrsToName(interfaces))

	c.mu.Lock()
	c.answers = &directory.Answers
	c.mu.Unlock()
	c.cache.save(answersFile, directory.Answers)
	return !data.Equal(before, h.nameGrains(directory, interfaces))
}

// directory starts from the answers of an earlier process, so that salt-call and a restarted
// minion know the same fqdn as the minion that last asked.
func (c *Collector) directory() *hostnet.Directory {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil {
		c.answers = new(loadCached[hostnet.Answers](c.cache, answersFile))
	}
	return hostnet.NewDirectory(c.Root, *c.answers)
}

func (c *Collector) networkGrains(g *data.Map) {
	interfaces, err := c.interfaces()
	if err != nil {
		slog.Warn("grains lack addresses", "error", err)
	}
	g.Update(c.host().nameGrains(c.directory(), interfaces))
	g.Set("ipv4", addrList(hostnet.Addrs(interfaces, hostnet.IPv4, true)))
	g.Set("ipv6", addrList(hostnet.Addrs(interfaces, hostnet.IPv6, true)))
	g.Set("ip_interfaces", addrsByInterface(interfaces, hostnet.AnyFamily))
	g.Set("ip4_interfaces", addrsByInterface(interfaces, hostnet.IPv4))
	g.Set("ip6_interfaces", addrsByInterface(interfaces, hostnet.IPv6))
	hardware := &data.Map{}
	for _, iface := range interfaces {
		if iface.Hardware != "" {
			hardware.Set(iface.Name, iface.Hardware)
		}
	}
	g.Set("hwaddr_interfaces", hardware)
}

// nameGrains returns the grains that DNS has a say in.
func (h host) nameGrains(directory *hostnet.Directory, interfaces []hostnet.Interface) *data.Map {
	fqdn, addrs := directory.Host(h.uname.nodename)
	usable := func(family hostnet.Family) *data.List {
		configured := len(hostnet.Prefixes(interfaces, family, true)) > 0
		return addrList(slices.DeleteFunc(slices.Clone(addrs), func(a netip.Addr) bool { return !configured || !family.Has(a) }))
	}
	name, domain, _ := strings.Cut(fqdn, ".")
	return data.MapOf(
		"localhost", h.uname.nodename,
		"fqdn", fqdn,
		"host", name,
		"domain", domain,
		"fqdn_ip4", usable(hostnet.IPv4),
		"fqdn_ip6", usable(hostnet.IPv6),
		"fqdns", data.ListOf(directory.Names(h.addrsToName(interfaces))...),
	)
}

// addrsToName returns the addresses whose names make up the fqdns grain.
func (h host) addrsToName(interfaces []hostnet.Interface) []netip.Addr {
	// As in Salt, Windows and macOS must ask for it.
	if !h.enabled("enable_fqdns_grains") || (h.uname.kernel != "Linux" && h.opts.Value("enable_fqdns_grains") == nil) {
		return nil
	}
	return hostnet.Addrs(interfaces, hostnet.AnyFamily, false)
}

func addrList(addrs []netip.Addr) *data.List { return data.ListOf(hostnet.Strings(addrs)...) }

// addrsByInterface keeps the kernel's order, since templates take the first, with secondaries last.
func addrsByInterface(interfaces []hostnet.Interface, family hostnet.Family) *data.Map {
	byName := &data.Map{}
	for _, iface := range interfaces {
		var primary, secondary []netip.Addr
		for _, address := range iface.Addresses {
			switch addr := address.Prefix.Addr(); {
			case !family.Has(addr):
			case address.Secondary:
				secondary = append(secondary, addr)
			default:
				primary = append(primary, addr)
			}
		}
		byName.Set(iface.Name, addrList(slices.Concat(primary, secondary)))
	}
	return byName
}

func (h host) gatewayGrains(g *data.Map) {
	gateway4, gateway6 := h.gateway(hostnet.IPv4), h.gateway(hostnet.IPv6)
	g.Set("ip_gw", data.Truthy(gateway4) || data.Truthy(gateway6))
	g.Set("ip4_gw", gateway4)
	g.Set("ip6_gw", gateway6)
}

// gateway returns the default route's next hop, True if it needs none, or False without that route.
func (h host) gateway(family hostnet.Family) data.Value {
	for route := range hostnet.Routes(h.root, family) {
		switch {
		case route.Destination.Bits() != 0 || route.Flags&hostnet.RouteReject != 0:
		case route.Gateway.IsUnspecified():
			return true
		default:
			return route.Gateway.String()
		}
	}
	return false
}
