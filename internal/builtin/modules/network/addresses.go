package network

import (
	"context"
	"math"
	"net/netip"
	"slices"
	"strconv"

	"github.com/brine-fleet/brine/internal/builtin/hostnet"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
	"github.com/brine-fleet/brine/internal/lang/ipaddr"
)

type selection struct {
	Interface       []string `arg:"interface" doc:"names or globs, as a list or with commas; all if absent"`
	IncludeLoopback bool     `arg:"include_loopback" doc:"whether loopback addresses count"`
}

func (s selection) interfaces() ([]hostnet.Interface, error) {
	all, err := hostnet.Interfaces()
	if err != nil || s.Interface == nil {
		return all, err
	}
	patterns := data.SplitCommas(s.Interface...)
	return slices.DeleteFunc(all, func(iface hostnet.Interface) bool {
		return !slices.ContainsFunc(patterns, func(p string) bool { return glob.Match(p, iface.Name) })
	}), nil
}

type addrs6Args struct {
	selection
	CIDR string `arg:"cidr" doc:"keep only addresses in this subnet"`
}

type addrsArgs struct {
	addrs6Args
	Type string `arg:"type" doc:"keep only public or private addresses; ignored with cidr"`
}

func ipAddrs(_ context.Context, env fn.Env, a addrsArgs) (data.Value, error) {
	return a.list(env, hostnet.IPv4)
}

func ipAddrs6(_ context.Context, env fn.Env, a addrs6Args) (data.Value, error) {
	return addrsArgs{addrs6Args: a}.list(env, hostnet.IPv6)
}

func (a addrsArgs) list(env fn.Env, family hostnet.Family) (data.Value, error) {
	selected, err := a.interfaces()
	if err != nil {
		return nil, err
	}
	addrs := hostnet.Addrs(selected, family, a.IncludeLoopback)
	if a.CIDR != "" {
		subnet := subnetOrNothing(env, a.CIDR)
		addrs = slices.DeleteFunc(addrs, func(addr netip.Addr) bool { return !subnet.Contains(addr) })
	} else if a.Type == "public" || a.Type == "private" {
		addrs = slices.DeleteFunc(addrs, func(addr netip.Addr) bool { return ipaddr.Private(addr) == (a.Type == "public") })
	}
	return data.ListOf(hostnet.Strings(addrs)...), nil
}

type networksArgs struct {
	selection
	Verbose bool `arg:"verbose" doc:"describe each network"`
}

func ipNetworks(_ context.Context, _ fn.Env, a networksArgs) (data.Value, error) {
	return a.list(hostnet.IPv4)
}

func ipNetworks6(_ context.Context, _ fn.Env, a networksArgs) (data.Value, error) {
	return a.list(hostnet.IPv6)
}

type subnetsArgs struct {
	Interfaces []string `arg:"interfaces" doc:"a name or a list of names; all if absent"`
}

func subnets(_ context.Context, _ fn.Env, a subnetsArgs) (data.Value, error) {
	return networksArgs{selection: selection{Interface: a.Interfaces}}.list(hostnet.IPv4)
}

func subnets6(context.Context, fn.Env, struct{}) (data.Value, error) {
	return networksArgs{}.list(hostnet.IPv6)
}

func (a networksArgs) list(family hostnet.Family) (data.Value, error) {
	selected, err := a.interfaces()
	if err != nil {
		return nil, err
	}
	networks := hostnet.Prefixes(selected, family, a.IncludeLoopback)
	for i, network := range networks {
		networks[i] = network.Masked()
	}
	slices.SortFunc(networks, netip.Prefix.Compare)
	networks = slices.Compact(networks)
	if !a.Verbose {
		return data.ListOf(hostnet.Strings(networks)...), nil
	}
	described := &data.Map{}
	for _, network := range networks {
		described.Set(network.String(), data.MapOf(
			"address", network.Addr().String(),
			"netmask", hostnet.Netmask(network).String(),
			"num_addresses", size(network),
			"prefixlen", network.Bits(),
		))
	}
	return described, nil
}

// size counts a network's addresses: as a float, which is still exact, if no int can hold them.
func size(network netip.Prefix) data.Value {
	hostBits := network.Addr().BitLen() - network.Bits()
	if hostBits >= strconv.IntSize-1 {
		return math.Ldexp(1, hostBits)
	}
	return 1 << hostBits
}

type cidrArgs struct {
	CIDR string `arg:"cidr,required" doc:"a network, such as 10.0.0.0/8"`
}

func inSubnet(_ context.Context, env fn.Env, a cidrArgs) (data.Value, error) {
	all, err := hostnet.Interfaces()
	if err != nil {
		return nil, err
	}
	return slices.ContainsFunc(hostnet.Addrs(all, hostnet.AnyFamily, false), subnetOrNothing(env, a.CIDR).Contains), nil
}
