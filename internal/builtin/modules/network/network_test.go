package network

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/brine-fleet/brine/internal/builtin/hostnet"
	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func expect(t *testing.T, got data.Value, want string) {
	t.Helper()
	if data.Repr(got) != data.Repr(fntest.Value(t, want)) {
		t.Errorf("got %s, want %s", data.Repr(got), want)
	}
}

func TestCalculationsAndLoopback(t *testing.T) {
	env := fntest.New(Register)
	for _, c := range [][3]string{
		{"calc_net", "172.17.0.5, 255.255.255.240", "172.17.0.0/28"},
		{"calc_net", "'2a02:f6e:a000:80:84d8:8332:7866:4e07', 64", "'2a02:f6e:a000:80::/64'"},
		{"convert_cidr", "172.31.9.9/16", "{network: 172.31.0.0, netmask: 255.255.0.0, broadcast: 172.31.255.255}"},
		{"ip_in_subnet", "10.1.2.3, 10.0.0.0/8", "true"},
		{"ip_in_subnet", "['::1', 11.0.0.1], 10.0.0.0/8", "false"},
		{"is_private", "169.254.1.1", "true"},
		{"is_private", "100.64.0.1", "false"},
		{"is_private", "192.0.0.9", "false"},
		{"is_loopback", "'::1'", "true"},
		{"reverse_ip", "172.17.0.4", "4.0.17.172.in-addr.arpa"},
		{"reverse_ip", "'::1a'", "a.1" + strings.Repeat(".0", 30) + ".ip6.arpa"},
		{"iphexval", "10.0.0.1", "'0A000001'"},
		{"interface_ip", "lo", "127.0.0.1"},
		{"hw_addr", "lo", "'00:00:00:00:00:00'"},
		{"ifacestartswith", "127.0.0.1", "[lo]"},
		{"ip_addrs", "'x, l[!a]', true, 127.0.0.0/24", "[127.0.0.1]"},
		{"ip_addrs", "lo, false, 127.0.0.0/8", "[]"},
		{"ip_networks", "nothing", "[]"},
		{"in_subnet", "127.0.0.0/8", "false"},
		{"get_route", "127.0.0.1", "{destination: 127.0.0.1, gateway: null, interface: lo, source: 127.0.0.1}"},
	} {
		t.Run(c[0], func(t *testing.T) {
			if _, err := hosttool.Find("ip"); err != nil && c[0] == "get_route" {
				t.Skip(err)
			}
			env.Expect(t, "network."+c[0], c[1], c[2])
		})
	}
}

func TestABadSubnetHoldsNothingAndSaysSo(t *testing.T) {
	env := fntest.New(Register)
	env.Expect(t, "network.ip_in_subnet", "10.0.0.1, 10.0.0.1/8", "false")
	if len(env.Notices) != 1 || !strings.Contains(env.Notices[0], "10.0.0.0/8") {
		t.Errorf("got notices %q", env.Notices)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"ping", "-V", "dash"}, {"dig", "-v", "dash"}, {"traceroute", "-V", "dash"}, {"get_route", "-V", "dash"},
		{"dig", "'+short'", "neither"}, {"ping", "'127.0.0.1; true'", "neither"}, {"ping", "127.0.0.1, soon", "seconds"},
		{"routes", "ipx", "inet6"}, {"is_private", "web1", "not an IPv4"}, {"calc_net", "10.0.0.1, 40", "not an IPv4"},
	} {
		if _, err := fntest.New(Register).Call(t, "network."+c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %s: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestPingPassesItsArguments(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	if err := os.WriteFile(filepath.Join(bin, "ping"), []byte("#!/bin/sh\necho \"$@\"; exit 1"), 0o700); err != nil {
		t.Fatal(err)
	}
	env := fntest.New(Register)
	env.Expect(t, "network.ping", "'::1', 2", "'-c 4 -W 2 ::1'")
	env.Expect(t, "network.ping", "127.0.0.1, false, true", "false")
}

func TestSocketsOnLoopback(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	env, port := fntest.New(Register), listener.Addr().(*net.TCPAddr).Port

	for name, want := range map[string]string{
		"network.active_tcp": fmt.Sprintf("'remote_addr': '127.0.0.1', 'remote_port': %d}", port),
		"network.netstat":    fmt.Sprintf("'127.0.0.1:%d', 'remote-address': '0.0.0.0:*', 'state': 'LISTEN'", port),
	} {
		if result, err := env.Call(t, name, ""); err != nil || !strings.Contains(data.Repr(result.Value), want) {
			t.Errorf("%s lacks %s (error %v)", name, want, err)
		}
	}
	if owner := fmt.Sprintf("%d/%s", os.Getpid(), filepath.Base(os.Args[0])); !slices.Contains(slices.Collect(maps.Values(socketOwners())), owner) {
		t.Errorf("no socket belongs to %s", owner)
	}

	const outcome = "{result: %v, comment: %s to 127.0.0.1 (127.0.0.1) on tcp port %d}"
	env.Expect(t, "network.connect", fmt.Sprint("127.0.0.1, ", port), fmt.Sprintf(outcome, true, "Successfully connected", port))
	listener.Close()
	env.Expect(t, "network.connect", fmt.Sprint("127.0.0.1, ", port), fmt.Sprintf(outcome, false, "Unable to connect", port))
}

func TestUDPNeedsAReply(t *testing.T) {
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	go func() {
		_, client, _ := server.ReadFrom(make([]byte, 64))
		_, _ = server.WriteTo([]byte("once"), client)
	}()
	for _, c := range []struct {
		timeout float64
		want    bool
	}{{30, true}, {0.01, false}} {
		arguments := fmt.Sprintf(`127.0.0.1, %d, "**": {proto: udp, timeout: %v}`, server.LocalAddr().(*net.UDPAddr).Port, c.timeout)
		result, err := fntest.New(Register).Call(t, "network.connect", arguments)
		if got, _ := data.Step(result.Value, "result"); got != c.want {
			t.Errorf("got %s, %v; want %v", data.Repr(result.Value), err, c.want)
		}
	}
}

func TestDescribeInterface(t *testing.T) {
	expect(t, describeInterface(hostnet.Interface{Name: "v", Parent: "eth0", Addresses: []hostnet.Address{
		{Prefix: netip.MustParsePrefix("10.0.0.1/24"), Broadcast: netip.MustParseAddr("10.0.0.255"), Label: "v"},
		{Prefix: netip.MustParsePrefix("10.0.0.2/24"), Label: "v:1", Secondary: true},
		{Prefix: netip.MustParsePrefix("fe80::1/64"), Scope: "link"},
	}}), `{up: false, parent: eth0,
		inet: [{address: 10.0.0.1, netmask: 255.255.255.0, broadcast: 10.0.0.255, label: v}],
		secondary: [{type: inet, address: 10.0.0.2, netmask: 255.255.255.0, broadcast: null, label: 'v:1'}],
		inet6: [{address: 'fe80::1', prefixlen: '64', scope: link}]}`)
}

func TestDefaultRoutes(t *testing.T) {
	zero := strings.Repeat("0", 32)
	got, err := familyArgs{}.routes(fstest.MapFS{
		"proc/net/route":      {Data: []byte("eth0 00000000 010200C0 0003 0 0 0 00000000\neth0 000200C0 00000000 0001 0 0 0 00FFFFFF")},
		"proc/net/ipv6_route": {Data: fmt.Appendf(nil, "%s 00 %[1]s 00 fd%030d 400 2 0 00000003 eth0", zero, 1)},
	}, true)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, got, `[{addr_family: inet, destination: 0.0.0.0, gateway: 192.0.2.1, netmask: 0.0.0.0, flags: UG, interface: eth0},
		{addr_family: inet6, destination: '::/0', gateway: 'fd00::1', netmask: '', flags: UG, interface: eth0}]`)
}

const (
	arpSample = `IP address       HW type     Flags       HW address            Mask     Device
192.0.2.1        0x1         0x2         02:fc:00:00:00:05     *        eth0
192.0.2.7        0x1         0x0         00:00:00:00:00:00     *        eth0`
	tracerouteSample = `traceroute to example.com (192.0.2.9), 30 hops max, 60 byte packets
 1  gw (10.0.0.1)  0.3 ms  0.25 ms  0.2 ms
 2  * * *
 3  * example.com (192.0.2.9)  9.5 ms !H *`
)

func TestParsers(t *testing.T) {
	expect(t, parseARP(arpSample), `{'02:fc:00:00:00:05': 192.0.2.1, <incomplete>: 192.0.2.7}`)
	expect(t, parseTraceroute(tracerouteSample), `[{count: 1, hostname: gw, ip: 10.0.0.1, ms1: 0.3, ms2: 0.25, ms3: 0.2},
		{count: 2, hostname: '*'}, {count: 3, hostname: example.com, ip: 192.0.2.9, ms1: 9.5}]`)
}

func FuzzParsers(f *testing.F) {
	f.Add(arpSample)
	f.Add(tracerouteSample)
	f.Add("0: 0100007F:0016 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 123")
	f.Fuzz(func(t *testing.T, text string) {
		if n := max(parseARP(text).Len(), len(parseTraceroute(text).Items), len(parseSockets("tcp", text))); n > strings.Count(text, "\n")+1 {
			t.Errorf("got %d entries, more than there are lines", n)
		}
	})
}
