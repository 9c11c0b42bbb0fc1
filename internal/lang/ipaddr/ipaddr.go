// Package ipaddr reads and classifies addresses as Python's ipaddress module does.
package ipaddr

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// ParsePrefix reads an address with a length, a netmask, a host mask or nothing after it,
// as Python does. The host's bits are kept.
func ParsePrefix(text string) (netip.Prefix, error) {
	host, suffix, hasSuffix := strings.Cut(text, "/")
	addr, _ := netip.ParseAddr(host)
	length := addr.BitLen()
	if hasSuffix {
		length = parseLength(suffix, addr.Is4())
	}
	prefix := netip.PrefixFrom(addr, length)
	if !prefix.IsValid() {
		return prefix, fmt.Errorf("%q is not an IPv4 or IPv6 network", text)
	}
	return prefix, nil
}

// parseLength returns -1 if text is no length.
func parseLength(text string, allowMask bool) int {
	if length, err := strconv.ParseUint(text, 10, 8); err == nil {
		return int(length)
	}
	if mask, _ := netip.ParseAddr(text); allowMask && mask.Is4() {
		m := mask.As4()
		for _, candidate := range []net.IPMask{m[:], {^m[0], ^m[1], ^m[2], ^m[3]}} {
			if ones, size := candidate.Size(); size != 0 {
				return ones
			}
		}
	}
	return -1
}

// Private follows Python: it takes in all that IANA lists as not globally reachable.
func Private(addr netip.Addr) bool {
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
