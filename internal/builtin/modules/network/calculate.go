package network

import (
	"context"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hostnet"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func parseAddr(text string) (netip.Addr, error) {
	addr, err := netip.ParseAddr(text)
	if err != nil {
		return addr, fmt.Errorf("%q is not an IPv4 or IPv6 address", text)
	}
	return addr.WithZone(""), nil
}

// subnetOrNothing returns the subnet. As in Salt a bad one holds no address, but the caller is told.
func subnetOrNothing(env fn.Env, cidr string) netip.Prefix {
	subnet, err := hostnet.ParsePrefix(cidr)
	switch {
	case err != nil:
		env.Notify(fmt.Sprintf("Invalid CIDR '%s'", cidr))
	case subnet != subnet.Masked():
		env.Notify(fmt.Sprintf("Invalid CIDR '%s': it has host bits set; did you mean '%s'?", cidr, subnet.Masked()))
	default:
		return subnet
	}
	return netip.Prefix{}
}

type ipInSubnetArgs struct {
	Addrs []string `arg:"ip_addr,required" doc:"an address, or a list of which one is enough"`
	cidrArgs
}

func ipInSubnet(_ context.Context, env fn.Env, a ipInSubnetArgs) (data.Value, error) {
	subnet := subnetOrNothing(env, a.CIDR)
	for _, text := range a.Addrs {
		addr, err := parseAddr(text)
		if err != nil {
			return nil, err
		}
		if subnet.Contains(addr) {
			return true, nil
		}
	}
	return false, nil
}

type calcNetArgs struct {
	Addr    string `arg:"ip_addr,required" doc:"an address, with or without a length"`
	Netmask string `arg:"netmask" doc:"a netmask or a length"`
}

func calcNet(_ context.Context, _ fn.Env, a calcNetArgs) (data.Value, error) {
	if a.Netmask != "" {
		a.Addr += "/" + a.Netmask
	}
	network, err := hostnet.ParsePrefix(a.Addr)
	if err != nil {
		return nil, err
	}
	return network.Masked().String(), nil
}

func convertCIDR(_ context.Context, _ fn.Env, a cidrArgs) (data.Value, error) {
	network, err := hostnet.ParsePrefix(a.CIDR)
	if err != nil {
		return nil, err
	}
	mask, last := hostnet.Netmask(network), network.Addr().AsSlice()
	for i, b := range mask.AsSlice() {
		last[i] |= ^b
	}
	broadcast, _ := netip.AddrFromSlice(last)
	return data.MapOf("network", network.Masked().Addr().String(), "netmask", mask.String(), "broadcast", broadcast.String()), nil
}

type addrArgs struct {
	Addr string `arg:"ip_addr,required" doc:"an IPv4 or IPv6 address"`
}

func isPrivate(_ context.Context, _ fn.Env, a addrArgs) (data.Value, error) {
	addr, err := parseAddr(a.Addr)
	if err != nil {
		return nil, err
	}
	return private(addr), nil
}

// private follows Python: it takes in all that IANA lists as not globally reachable.
func private(addr netip.Addr) bool {
	within := func(networks ...string) bool {
		return slices.ContainsFunc(networks, func(n string) bool { return netip.MustParsePrefix(n).Contains(addr.Unmap()) })
	}
	return within(
		"0.0.0.0/8", "10.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24",
		"192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
		"::/127", "64:ff9b:1::/48", "100::/64", "2001::/23", "2001:db8::/32", "2002::/16", "fc00::/7", "fe80::/10",
	) && !within(
		"192.0.0.9/32", "192.0.0.10/32",
		"2001:1::1/128", "2001:1::2/128", "2001:3::/32", "2001:4:112::/48", "2001:20::/28", "2001:30::/28",
	)
}

func isLoopback(_ context.Context, _ fn.Env, a addrArgs) (data.Value, error) {
	addr, err := parseAddr(a.Addr)
	if err != nil {
		return nil, err
	}
	return addr.IsLoopback(), nil
}

func reverseIP(_ context.Context, _ fn.Env, a addrArgs) (data.Value, error) {
	addr, err := parseAddr(a.Addr)
	if err != nil {
		return nil, err
	}
	labels, zone := strings.Split(addr.String(), "."), ".in-addr.arpa"
	if addr.Is6() {
		labels, zone = strings.Split(hex.EncodeToString(addr.AsSlice()), ""), ".ip6.arpa"
	}
	slices.Reverse(labels)
	return strings.Join(labels, ".") + zone, nil
}

type ipArgs struct {
	IP string `arg:"ip,required" doc:"an address"`
}

func ipHexVal(_ context.Context, _ fn.Env, a ipArgs) (data.Value, error) {
	addr, err := parseAddr(a.IP)
	if err != nil {
		return nil, err
	}
	return fmt.Sprintf("%X", addr.AsSlice()), nil
}
