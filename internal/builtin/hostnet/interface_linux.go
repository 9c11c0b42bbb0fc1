package hostnet

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Interfaces returns every interface, in the kernel's order. It asks netlink directly, because
// package net leaves out labels, scopes and parents, and repeats its query for each interface.
func Interfaces() ([]Interface, error) {
	links, err := dump(unix.RTM_GETLINK, unix.RTM_NEWLINK)
	if err != nil {
		return nil, fmt.Errorf("list network interfaces: %w", err)
	}
	addresses, err := dump(unix.RTM_GETADDR, unix.RTM_NEWADDR)
	if err != nil {
		return nil, fmt.Errorf("list network addresses: %w", err)
	}

	interfaces := make([]Interface, len(links))
	byIndex := make(map[uint32]*Interface, len(links))
	for i, link := range links {
		interfaces[i] = interfaceOf(link)
		byIndex[link.index()] = &interfaces[i]
	}
	for i, link := range links {
		interfaces[i].Parent = parentOf(link, byIndex)
	}
	for _, record := range addresses {
		// An interface may have appeared between the two queries.
		if iface, address := byIndex[record.index()], addressOf(record); iface != nil && address.Prefix.IsValid() {
			iface.Addresses = append(iface.Addresses, address)
		}
	}
	return interfaces, nil
}

// A record is an ifinfomsg or an ifaddrmsg, with its attributes.
type record struct {
	header     []byte
	attributes []syscall.NetlinkRouteAttr
}

func (r record) index() uint32 { return binary.NativeEndian.Uint32(r.header[4:]) }

func (r record) attribute(kind uint16) []byte {
	for _, a := range r.attributes {
		if a.Attr.Type == kind {
			return a.Value
		}
	}
	return nil
}

func (r record) addr(kind uint16) netip.Addr {
	addr, _ := netip.AddrFromSlice(r.attribute(kind))
	return addr
}

func dump(request int, reply uint16) ([]record, error) {
	raw, err := syscall.NetlinkRIB(request, unix.AF_UNSPEC)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseNetlinkMessage(raw)
	if err != nil {
		return nil, err
	}
	var records []record
	for _, message := range messages {
		if message.Header.Type != reply {
			continue
		}
		attributes, err := syscall.ParseNetlinkRouteAttr(&message)
		if err != nil {
			return nil, err
		}
		records = append(records, record{message.Data, attributes})
	}
	return records, nil
}

func interfaceOf(link record) Interface {
	iface := Interface{
		Name:     unix.ByteSliceToString(link.attribute(unix.IFLA_IFNAME)),
		Hardware: net.HardwareAddr(link.attribute(unix.IFLA_ADDRESS)).String(),
		Up:       binary.NativeEndian.Uint32(link.header[8:])&unix.IFF_UP != 0,
	}
	switch binary.NativeEndian.Uint16(link.header[2:]) {
	case unix.ARPHRD_TUNNEL, unix.ARPHRD_TUNNEL6, unix.ARPHRD_SIT, unix.ARPHRD_IPGRE, unix.ARPHRD_IP6GRE:
		if endpoint := link.addr(unix.IFLA_ADDRESS); endpoint.IsValid() {
			iface.Hardware = endpoint.String()
		}
	}
	return iface
}

func parentOf(link record, byIndex map[uint32]*Interface) string {
	raw := link.attribute(unix.IFLA_LINK)
	if len(raw) != 4 {
		return ""
	}
	switch index := binary.NativeEndian.Uint32(raw); {
	case index == 0:
		return "NONE"
	case byIndex[index] == nil || link.attribute(unix.IFLA_LINK_NETNSID) != nil:
		return fmt.Sprint("if", index)
	default:
		return byIndex[index].Name
	}
}

func addressOf(r record) Address {
	bits, flags, scope := int(r.header[1]), r.header[2], r.header[3]
	peer := r.addr(unix.IFA_ADDRESS)
	local := cmp.Or(r.addr(unix.IFA_LOCAL), peer)
	if local != peer {
		bits = local.BitLen() // On a point-to-point link the length describes the peer.
	}
	return Address{
		Prefix:    netip.PrefixFrom(local, bits),
		Broadcast: r.addr(unix.IFA_BROADCAST),
		Label:     unix.ByteSliceToString(r.attribute(unix.IFA_LABEL)),
		Scope:     scopeName(scope),
		Secondary: local.Is4() && flags&unix.IFA_F_SECONDARY != 0,
	}
}

func scopeName(scope uint8) string {
	switch scope {
	case unix.RT_SCOPE_UNIVERSE:
		return "global"
	case unix.RT_SCOPE_SITE:
		return "site"
	case unix.RT_SCOPE_LINK:
		return "link"
	case unix.RT_SCOPE_HOST:
		return "host"
	}
	return strconv.Itoa(int(scope))
}
