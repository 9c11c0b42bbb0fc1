package filters

import (
	"encoding/hex"
	"math/big"
	"net/netip"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/ipaddr"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

func networkFilters() []definition {
	definitions := []definition{
		networkFilter("ip_host", func(_ *jinja.Context, a address) (data.Value, error) { return a.String(), nil }),
		networkFilter("network_hosts", networkHosts),
		networkFilter("network_size", networkSize),
		define("filter_by_networks(values, networks)", filterByNetworks),
		define("ipwrap(data)", bracket),
		define("mac_str_to_bytes(mac_str)", macToBytes),
	}
	for _, kind := range []struct {
		test, filter string
		version      int
	}{{"is_ip", "ipaddr", 0}, {"is_ipv4", "ipv4", 4}, {"is_ipv6", "ipv6", 6}} {
		definitions = append(definitions,
			define(kind.test+"(ip_addr, options=None)", func(v, options data.Value) bool {
				_, ok := parseAddress(v, options, kind.version)
				return ok
			}),
			define(kind.filter+"(value, options=None)", func(v, options data.Value) data.Value {
				return keepAddresses(v, options, kind.version)
			}))
	}
	return definitions
}

// An address is an IP address, with the length of its network if it was written with one.
type address struct {
	netip.Prefix
	text string // as Python would print it
}

// parseAddress reads v if it is an address of the version, where 0 is any, and of each kind that
// options names.
func parseAddress(v, options data.Value, version int) (address, bool) {
	text, _ := v.(string)
	if n, ok := v.(int); ok && n >= 0 && n < 1<<32 {
		text = netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}).String()
	}
	prefix, err := ipaddr.ParsePrefix(text)
	if err != nil || (version != 0 && (version == 4) != prefix.Addr().Is4()) {
		return address{}, false
	}
	kinds, _ := options.(string)
	for kind := range strings.SplitSeq(kinds, ",") {
		if !isOfKind(prefix.Addr(), strings.TrimSpace(kind)) {
			return address{}, false
		}
	}
	if bare, err := netip.ParseAddr(text); err == nil {
		return address{prefix, bare.String()}, true
	}
	return address{prefix, prefix.String()}, true
}

func isOfKind(addr netip.Addr, kind string) bool {
	within := func(network string) bool { return netip.MustParsePrefix(network).Contains(addr) }
	switch kind {
	case "global", "public":
		return !ipaddr.Private(addr)
	case "private":
		return ipaddr.Private(addr)
	case "link-local", "link_local", "linklocal", "ll":
		return addr.IsLinkLocalUnicast()
	case "loopback", "lo":
		return addr.IsLoopback()
	case "multicast":
		return addr.IsMulticast()
	case "site-local", "site_local", "sl":
		return within("fec0::/10")
	case "unspecified":
		return addr.IsUnspecified()
	case "reserved":
		return within("240.0.0.0/4") || (addr.Is6() && !slices.ContainsFunc([]string{"2000::/3", "fc00::/7", "fe80::/9", "ff00::/8"}, within))
	}
	return true // As in Salt, an unknown option rules nothing out.
}

// addresses returns those members of a list, or v itself, that parseAddress takes: IPv4 first.
func addresses(v, options data.Value, version int) (found []address, isList bool) {
	items, isList := data.Items(v)
	if text, ok := v.(string); ok {
		items = []data.Value{text}
	}
	for _, item := range items {
		if a, ok := parseAddress(item, options, version); ok {
			found = append(found, a)
		}
	}
	slices.SortStableFunc(found, func(a, b address) int { return a.Addr().BitLen() - b.Addr().BitLen() })
	return found, isList
}

func keepAddresses(v, options data.Value, version int) data.Value {
	found, isList := addresses(v, options, version)
	kept := &data.List{}
	for _, a := range found {
		if !isList {
			return a.text
		}
		kept.Items = append(kept.Items, a.text)
	}
	if !isList {
		return nil
	}
	return kept
}

// networkFilter defines a filter that describes one network, or each of a list.
func networkFilter(name string, describe func(*jinja.Context, address) (data.Value, error)) definition {
	return define(name+"(value, options=None, version=None)", func(c *jinja.Context, v, options, version data.Value) (data.Value, error) {
		wanted, _ := version.(int)
		found, isList := addresses(v, options, wanted)
		if len(found) == 0 {
			return nil, nil
		}
		described := &data.List{}
		for _, a := range found {
			description, err := describe(c, a)
			if err != nil || !isList {
				return description, err
			}
			described.Items = append(described.Items, description)
		}
		return described, nil
	})
}

func networkSize(c *jinja.Context, a address) (data.Value, error) {
	// The template's own int filter reads the sizes of IPv6, which pass 64 bits.
	size := new(big.Int).Lsh(big.NewInt(1), uint(a.Addr().BitLen()-a.Bits()))
	return jinja.Filter("int")(c, jinja.Args{Pos: []jinja.Value{size.String()}})
}

func networkHosts(c *jinja.Context, a address) (data.Value, error) {
	const maxHostBits = 20
	hostBits := a.Addr().BitLen() - a.Bits()
	if hostBits > maxHostBits {
		return nil, misusef("the network has more than %d addresses", 1<<maxHostBits)
	}
	if err := c.Reserve(1 << hostBits); err != nil {
		return nil, err
	}
	var hosts []data.Value
	for addr := a.Masked().Addr(); a.Contains(addr); addr = addr.Next() {
		hosts = append(hosts, addr.String())
	}
	if hostBits > 1 {
		hosts = hosts[1:] // The network's own address, and for IPv4 its broadcast address.
		if a.Addr().Is4() {
			hosts = hosts[:len(hosts)-1]
		}
	}
	return &data.List{Items: hosts}, nil
}

func filterByNetworks(c *jinja.Context, values, networks data.Value) (data.Value, error) {
	if networks == nil {
		return values, nil
	}
	if byInterface, ok := values.(*data.Map); ok {
		kept := &data.Map{}
		for name, list := range byInterface.All() {
			within, err := filterByNetworks(c, list, networks)
			if err != nil {
				return nil, err
			}
			kept.Set(name, within)
		}
		return kept, nil
	}
	lists, err := itemsOfEach(c, []data.Value{values, networks})
	if err != nil {
		return nil, err
	}
	kept := &data.List{}
	for _, value := range lists[0] {
		for _, text := range lists[1] {
			a, isAddress := parseAddress(value, nil, 0)
			network, isNetwork := parseAddress(text, nil, 0)
			switch {
			case !isAddress:
				return nil, misuse("a value is not an IP address")
			case !isNetwork || network.Prefix != network.Masked():
				return nil, misuse("a network is malformed, or has host bits set")
			case network.Contains(a.Addr()):
				kept.Items = append(kept.Items, value)
			}
		}
	}
	return kept, nil
}

// bracket puts IPv6 addresses in the brackets that a URL needs.
func bracket(v data.Value) data.Value {
	if items, ok := data.Items(v); ok {
		wrapped := data.ListOf(items...)
		for i, item := range items {
			wrapped.Items[i] = bracket(item)
		}
		return wrapped
	}
	if a, ok := parseAddress(v, nil, 6); ok {
		return "[" + a.text + "]"
	}
	return v
}

func macToBytes(mac string) ([]byte, error) {
	if len(mac) == len("00:00:00:00:00:00") {
		mac = strings.ReplaceAll(mac, mac[2:3], "")
	}
	raw, err := hex.DecodeString(mac)
	if err != nil || len(raw) != 6 {
		return nil, misuse("invalid MAC address")
	}
	return raw, nil
}
