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
	"github.com/brine-fleet/brine/internal/lang/ipaddr"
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
	subnet, err := ipaddr.ParsePrefix(cidr)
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
	network, err := ipaddr.ParsePrefix(a.Addr)
	if err != nil {
		return nil, err
	}
	return network.Masked().String(), nil
}

func convertCIDR(_ context.Context, _ fn.Env, a cidrArgs) (data.Value, error) {
	network, err := ipaddr.ParsePrefix(a.CIDR)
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
	return ipaddr.Private(addr), nil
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
