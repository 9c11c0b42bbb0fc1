// Package hostnet reads the host's interfaces, routes and names, for grains and the network module.
package hostnet

import (
	"net/netip"
	"slices"
)

// An Interface is one network interface.
type Interface struct {
	Name      string
	Parent    string // the link below a VLAN or a tunnel, or a veth's peer, as ip(8) names it
	Hardware  string // empty if the link has no address
	Up        bool
	Addresses []Address
}

// An Address is one address of an interface.
type Address struct {
	Prefix    netip.Prefix // the address itself, and the length of its network
	Broadcast netip.Addr   // the zero Addr if there is none
	Label     string       // IPv4 only: the interface's name, or an alias such as eth0:1
	Scope     string
	Secondary bool // a further IPv4 address in a network that the interface already has
}

// A Family selects addresses by their version of IP.
type Family int

// The families.
const (
	AnyFamily Family = 0
	IPv4      Family = 4
	IPv6      Family = 6
)

// Has reports whether addr belongs to the family.
func (f Family) Has(addr netip.Addr) bool {
	return f == AnyFamily || addr.Is4() == (f == IPv4)
}

// Prefixes returns the interfaces' addresses of one family, with their network lengths.
func Prefixes(interfaces []Interface, family Family, withLoopback bool) []netip.Prefix {
	var prefixes []netip.Prefix
	for _, iface := range interfaces {
		for _, address := range iface.Addresses {
			if addr := address.Prefix.Addr(); family.Has(addr) && (withLoopback || !addr.IsLoopback()) {
				prefixes = append(prefixes, address.Prefix)
			}
		}
	}
	return prefixes
}

// Addrs returns the interfaces' addresses of one family, sorted and each once.
func Addrs(interfaces []Interface, family Family, withLoopback bool) []netip.Addr {
	var addrs []netip.Addr
	for _, prefix := range Prefixes(interfaces, family, withLoopback) {
		addrs = append(addrs, prefix.Addr())
	}
	slices.SortFunc(addrs, netip.Addr.Compare)
	return slices.Compact(addrs)
}
