package network

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hostnet"
	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type familyArgs struct {
	Family string `arg:"family" doc:"inet or inet6; both if absent"`
}

func routes(_ context.Context, _ fn.Env, a familyArgs) (data.Value, error) {
	return a.routes(os.DirFS("/"), false)
}

func defaultRoute(_ context.Context, _ fn.Env, a familyArgs) (data.Value, error) {
	return a.routes(os.DirFS("/"), true)
}

func (a familyArgs) routes(root fs.FS, onlyDefault bool) (data.Value, error) {
	var families []hostnet.Family
	switch a.Family {
	case "":
		families = []hostnet.Family{hostnet.IPv4, hostnet.IPv6}
	case "inet":
		families = []hostnet.Family{hostnet.IPv4}
	case "inet6":
		families = []hostnet.Family{hostnet.IPv6}
	default:
		return nil, fmt.Errorf("invalid address family %q: want inet or inet6", a.Family)
	}
	described := &data.List{}
	for _, family := range families {
		for route := range hostnet.Routes(root, family) {
			if !onlyDefault || route.Destination.Bits() == 0 {
				described.Items = append(described.Items, describeRoute(route))
			}
		}
	}
	return described, nil
}

// describeRoute uses the spelling of netstat -rn, which is where Salt gets its routes.
func describeRoute(route hostnet.Route) *data.Map {
	family, destination, netmask := "inet6", route.Destination.String(), ""
	if addr := route.Destination.Addr(); addr.Is4() {
		family, destination, netmask = "inet", addr.String(), hostnet.Netmask(route.Destination).String()
	}
	flags := ""
	for _, flag := range []struct {
		bit    uint32
		letter string
	}{
		{hostnet.RouteUp, "U"}, {hostnet.RouteReject, "!"}, {hostnet.RouteGateway, "G"}, {0x4, "H"},
		{0x10000, "D"}, {0x40000, "A"}, {0x1000000, "C"}, {0x20000, "a"}, {0x400000, "e"}, {0x200000, "n"},
	} {
		if route.Flags&flag.bit != 0 {
			flags += flag.letter
		}
	}
	gateway, iface := route.Gateway.String(), route.Interface
	if family == "inet" && route.Flags&hostnet.RouteReject != 0 {
		gateway, iface, flags = "-", "-", "!"
	}
	return data.MapOf(
		"addr_family", family,
		"destination", destination,
		"gateway", gateway,
		"netmask", netmask,
		"flags", flags,
		"interface", iface,
	)
}

func getRoute(ctx context.Context, _ fn.Env, a ipArgs) (data.Value, error) {
	if err := hosttool.CheckOperand("ip", a.IP); err != nil {
		return nil, err
	}
	output, err := hosttool.Read(ctx, "ip", "route", "get", a.IP)
	if err != nil {
		return nil, err
	}
	words := strings.Fields(strings.Replace(output, "via inet6 ", "via ", 1))
	after := func(keyword string) data.Value {
		if i := slices.Index(words, keyword); i >= 0 && i+1 < len(words) {
			return words[i+1]
		}
		return nil
	}
	return data.MapOf("destination", a.IP, "gateway", after("via"), "interface", after("dev"), "source", after("src")), nil
}

func arp(context.Context, fn.Env, struct{}) (data.Value, error) {
	table, err := os.ReadFile("/proc/net/arp")
	if err != nil {
		return nil, err
	}
	return parseARP(string(table)), nil
}

func parseARP(table string) *data.Map {
	neighbours := &data.Map{}
	for line := range strings.Lines(table) {
		switch fields := strings.Fields(line); {
		case len(fields) != 6: // the heading
		case fields[2] == "0x0":
			neighbours.Set("<incomplete>", fields[0])
		default:
			neighbours.Set(fields[3], fields[0])
		}
	}
	return neighbours
}
