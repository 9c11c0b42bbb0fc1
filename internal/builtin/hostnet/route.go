package hostnet

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"io/fs"
	"iter"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"
)

// Flags of a Route, from the kernel's route.h.
const (
	RouteUp      = 0x0001
	RouteGateway = 0x0002
	RouteReject  = 0x0200
)

// A Route is one entry of the kernel's routing table.
type Route struct {
	Destination netip.Prefix
	Gateway     netip.Addr // unspecified if the destination is on the link
	Flags       uint32
	Interface   string
}

// Routes yields the IPv4 or IPv6 routes in root's /proc; none if the kernel lacks that family.
// It reads as it goes, because a router's table can hold a million.
func Routes(root fs.FS, family Family) iter.Seq[Route] {
	name, parse := "proc/net/route", parseRoute4
	if family == IPv6 {
		name, parse = "proc/net/ipv6_route", parseRoute6
	}
	return func(yield func(Route) bool) {
		file, err := root.Open(name)
		if err != nil {
			return
		}
		defer file.Close()
		for lines := bufio.NewScanner(file); lines.Scan(); {
			route := parse(strings.Fields(lines.Text()))
			if route.Destination.IsValid() && route.Gateway.IsValid() && !yield(route) {
				return
			}
		}
	}
}

func parseRoute4(fields []string) Route {
	if len(fields) < 8 {
		return Route{}
	}
	return Route{
		Destination: netip.PrefixFrom(ParseProcAddr(fields[1]), bits.OnesCount32(parseHex(fields[7]))),
		Gateway:     ParseProcAddr(fields[2]),
		Flags:       parseHex(fields[3]),
		Interface:   fields[0],
	}
}

func parseRoute6(fields []string) Route {
	if len(fields) < 10 {
		return Route{}
	}
	addr := func(text string) netip.Addr {
		raw, _ := hex.DecodeString(text)
		addr, _ := netip.AddrFromSlice(raw)
		return addr
	}
	return Route{
		Destination: netip.PrefixFrom(addr(fields[0]), int(parseHex(fields[1]))),
		Gateway:     addr(fields[4]),
		Flags:       parseHex(fields[8]),
		Interface:   fields[9],
	}
}

func parseHex(text string) uint32 {
	n, _ := strconv.ParseUint(text, 16, 32)
	return uint32(n)
}

// ParseProcAddr reads an address as most of /proc/net prints it: 32-bit words in hexadecimal,
// each in the processor's byte order. It returns the zero Addr for anything else.
func ParseProcAddr(text string) netip.Addr {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw)%4 != 0 {
		return netip.Addr{}
	}
	for i := 0; i < len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	addr, _ := netip.AddrFromSlice(raw)
	return addr
}
