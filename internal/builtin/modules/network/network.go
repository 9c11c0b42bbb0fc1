// Package network is Salt's network module: the functions that look at a Linux host's
// interfaces, routes and connections, and those that calculate with addresses.
package network

import "github.com/brine-fleet/brine/internal/engine/fn"

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "network.interfaces", "Return every interface with its state and addresses.", interfaces)
	fn.Add(r, "network.interface", "Return the IPv4 addresses of one interface.", interfaceInet)
	fn.Add(r, "network.interface_ip", "Return the first IPv4 address of one interface.", interfaceIP)
	fn.Add(r, "network.hw_addr", "Return the hardware address of one interface.", hwAddr)
	fn.Add(r, "network.hwaddr", "Another name for network.hw_addr.", hwAddr)
	fn.Add(r, "network.ifacestartswith", "Return the interfaces with an IPv4 address that starts with some text.", ifaceStartsWith)

	fn.Add(r, "network.ip_addrs", "Return the host's IPv4 addresses.", ipAddrs)
	fn.Add(r, "network.ipaddrs", "Another name for network.ip_addrs.", ipAddrs)
	fn.Add(r, "network.ip_addrs6", "Return the host's IPv6 addresses.", ipAddrs6)
	fn.Add(r, "network.ipaddrs6", "Another name for network.ip_addrs6.", ipAddrs6)
	fn.Add(r, "network.ip_networks", "Return the IPv4 networks that the host is on.", ipNetworks)
	fn.Add(r, "network.ip_networks6", "Return the IPv6 networks that the host is on.", ipNetworks6)
	fn.Add(r, "network.subnets", "Return the IPv4 subnets that the host is on.", subnets)
	fn.Add(r, "network.subnets6", "Return the IPv6 subnets that the host is on.", subnets6)
	fn.Add(r, "network.in_subnet", "Report whether the host has an address in a subnet.", inSubnet)

	fn.Add(r, "network.ip_in_subnet", "Report whether an address is in a subnet.", ipInSubnet)
	fn.Add(r, "network.calc_net", "Return the network that an address is in.", calcNet)
	fn.Add(r, "network.convert_cidr", "Return the first address, netmask and last address of a network.", convertCIDR)
	fn.Add(r, "network.is_private", "Report whether an address is not reachable from the internet.", isPrivate)
	fn.Add(r, "network.is_loopback", "Report whether an address is a loopback address.", isLoopback)
	fn.Add(r, "network.reverse_ip", "Return the name of an address's PTR record.", reverseIP)
	fn.Add(r, "network.iphexval", "Return an address in hexadecimal.", ipHexVal)
	fn.Add(r, "netaddress.list_cidr_ips", "List every address of a network.", listCIDR)

	fn.Add(r, "network.get_hostname", "Return the host's name.", getHostname)
	fn.Add(r, "network.get_fqdn", "Return the host's fully qualified name, without waiting for DNS.", getFQDN)
	fn.Add(r, "network.fqdns", "Look up the names of all the host's addresses.", fqdns)

	fn.Add(r, "network.routes", "Return the routing table.", routes)
	fn.Add(r, "network.default_route", "Return the default routes.", defaultRoute)
	fn.Add(r, "network.get_route", "Return the route that packets to an address would take.", getRoute)
	fn.Add(r, "network.arp", "Return the IPv4 address of each hardware address in the ARP table.", arp)
	fn.Add(r, "network.netstat", "Return all TCP and UDP sockets, with the programs that own them.", netstat)
	fn.Add(r, "network.active_tcp", "Return the established TCP connections.", activeTCP)

	fn.Add(r, "network.connect", "Try to reach a port on a host.", connect)
	fn.Add(r, "network.ping", "Send four pings to a host.", ping)
	fn.Add(r, "network.dig", "Return what dig prints for a name.", dig)
	fn.Add(r, "network.traceroute", "Return the hops on the way to a host.", traceroute)
}
