package hostnet

import (
	"net/netip"
	"runtime"
	"slices"
	"testing"
	"testing/fstest"
)

func TestInterfacesIncludeLoopback(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs netlink")
	}
	all, err := Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	want := Address{Prefix: netip.MustParsePrefix("127.0.0.1/8"), Label: "lo", Scope: "host"}
	if lo := all[0]; lo.Name != "lo" || !lo.Up || lo.Hardware != "00:00:00:00:00:00" || !slices.Contains(lo.Addresses, want) {
		t.Errorf("got %+v", lo)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add("eth0 00000000 010200C0 0003 0 0 0 00000000 0 0 0")
	f.Add("10.0.0.1 web1.example.com web1 # comment")
	f.Fuzz(func(t *testing.T, text string) {
		file := &fstest.MapFile{Data: []byte(text)}
		root := fstest.MapFS{"proc/net/route": file, "proc/net/ipv6_route": file, "etc/hosts": file}
		for _, family := range []Family{IPv4, IPv6} {
			for route := range Routes(root, family) {
				if !Netmask(route.Destination).IsValid() {
					t.Errorf("route %v has no netmask", route)
				}
			}
		}
		directory := NewDirectory(root, Answers{})
		if _, addrs := directory.Host("web1"); len(addrs) > 0 && len(directory.Names(addrs)) == 0 {
			t.Errorf("%v are listed but have no name", addrs)
		}
	})
}
