package hostnet

import (
	"fmt"
	"net"
	"net/netip"
)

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
