// Package ipaddr reads and classifies addresses as Python's ipaddress module does.
package ipaddr

import (
	"encoding/binary"
	"fmt"
	"math/bits"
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
		length = PrefixLength(suffix, addr.Is4())
	}
	prefix := netip.PrefixFrom(addr, length)
	if !prefix.IsValid() {
		return prefix, fmt.Errorf("%q is not an IPv4 or IPv6 network", text)
	}
	return prefix, nil
}

// PrefixLength reads a length or, for IPv4, a netmask or host mask. It returns -1 for anything else.
func PrefixLength(text string, ipv4 bool) int {
	if length, err := strconv.ParseUint(text, 10, 8); err == nil {
		return int(length)
	}
	address, err := netip.ParseAddr(text)
	if err != nil || !ipv4 || !address.Is4() {
		return -1
	}
	mask := binary.BigEndian.Uint32(address.AsSlice())
	for _, netmask := range []uint32{mask, ^mask} {
		if ones := bits.OnesCount32(netmask); ones == bits.LeadingZeros32(^netmask) {
			return ones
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
