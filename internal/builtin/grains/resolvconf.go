package grains

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hostnet"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/ipaddr"
)

// resolverGrains prefers systemd-resolved's file, which names the real servers and not its stub.
func (h host) resolverGrains(g *data.Map) {
	if text, ok := h.read("run/systemd/resolve/resolv.conf", "etc/resolv.conf"); ok {
		g.Set("dns", parseResolvConf(text))
	}
}

func parseResolvConf(text string) *data.Map {
	var servers, servers4, servers6, sortlist, search, options []string
	domain := ""
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if comment := slices.IndexFunc(words, func(w string) bool { return w[0] == '#' || w[0] == ';' }); comment >= 0 {
			words = words[:comment]
		}
		if len(words) < 2 {
			continue
		}
		switch args := words[1:]; strings.ToLower(words[0]) {
		case "nameserver":
			addr, err := netip.ParseAddr(args[0])
			if err != nil {
				continue
			}
			servers = appendNew(servers, addr.String())
			if addr.Is4() {
				servers4 = appendNew(servers4, addr.String())
			} else {
				servers6 = appendNew(servers6, addr.String())
			}
		case "domain":
			domain = args[0]
		case "search":
			search = args
		case "sortlist":
			sortlist = appendSortlist(sortlist, args)
		case "options":
			options = appendNew(options, args[0]) // Salt takes only the first on each line.
		}
	}
	return data.MapOf(
		"nameservers", data.ListOf(servers...),
		"ip4_nameservers", data.ListOf(servers4...),
		"ip6_nameservers", data.ListOf(servers6...),
		"sortlist", data.ListOf(sortlist...),
		"domain", domain,
		"search", data.ListOf(search...),
		"options", data.ListOf(options...),
	)
}

// appendSortlist adds networks as address/netmask. A bare IPv4 address has the mask of its class.
func appendSortlist(sortlist, entries []string) []string {
	for _, entry := range entries {
		network, err := ipaddr.ParsePrefix(entry)
		if err != nil {
			continue
		}
		if addr := network.Addr(); addr.Is4() && !strings.Contains(entry, "/") {
			lengthByTopBits := [4]int{8, 8, 16, 24}
			network = netip.PrefixFrom(addr, lengthByTopBits[addr.As4()[0]>>6])
		}
		sortlist = appendNew(sortlist, network.Masked().Addr().String()+"/"+hostnet.Netmask(network).String())
	}
	return sortlist
}

func appendNew(items []string, item string) []string {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}
