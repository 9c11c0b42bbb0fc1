//go:build !linux

package hostnet

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// Interfaces returns every interface, in the system's order.
func Interfaces() ([]Interface, error) {
	links, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("list network interfaces: %w", err)
	}
	var all []Interface
	names := saltsNames()
	for _, link := range links {
		addresses, err := link.Addrs()
		if err != nil {
			return nil, fmt.Errorf("list the addresses of %s: %w", link.Name, err)
		}
		iface := Interface{Name: cmp.Or(names[link.Index], link.Name), Hardware: link.HardwareAddr.String(), Up: link.Flags&net.FlagUp != 0}
		if hostos.Windows {
			iface.Hardware = strings.ToUpper(iface.Hardware)
		}
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				iface.Addresses = append(iface.Addresses, addressOf(prefix, iface.Name, link.Flags))
			}
		}
		// Templates take the first, which in Salt is of IPv4.
		slices.SortStableFunc(iface.Addresses, func(a, b Address) int { return a.Prefix.Addr().BitLen() - b.Prefix.Addr().BitLen() })
		if iface.Up || !hostos.Windows { // There Salt leaves out one that is down, which keeps an address that it does not use.
			all = append(all, iface)
		}
	}
	return all, nil
}

func addressOf(prefix netip.Prefix, label string, flags net.Flags) Address {
	a := Address{Prefix: prefix, Scope: "global"}
	switch addr := prefix.Addr(); {
	case addr.IsLoopback():
		a.Scope = "host"
	case addr.IsLinkLocalUnicast():
		a.Scope = "link"
	}
	if prefix.Addr().Is4() {
		if a.Label = label; flags&net.FlagBroadcast != 0 {
			last := prefix.Addr().As4()
			binary.BigEndian.PutUint32(last[:], binary.BigEndian.Uint32(last[:])|math.MaxUint32>>prefix.Bits())
			a.Broadcast = netip.AddrFrom4(last)
		}
	}
	return a
}
