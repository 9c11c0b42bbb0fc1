package hostnet

import (
	"fmt"
	"net"
	"net/netip"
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

// Netmask returns the mask of a prefix in the form of an address.
func Netmask(prefix netip.Prefix) netip.Addr {
	mask, _ := netip.AddrFromSlice(net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen()))
	return mask
}

// Strings returns addresses or prefixes as text.
func Strings[T fmt.Stringer](items []T) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return texts
}
