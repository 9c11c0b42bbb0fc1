package dns

import (
	"bytes"
	"encoding/binary"
	"net"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestDig(t *testing.T) {
	stub := tooltest.Install(t, "dig", `[ "$5" = down ] && exit 9; printf 'alias.test.\n192.0.2.9\n192.0.2.1\n'`)
	env := fntest.New(Register)
	env.Expect(t, "dig.A", "web.test", "[192.0.2.9, 192.0.2.1]")
	stub.ExpectLast(t, "+short", "-t", "A", "-q", "web.test")
	env.Expect(t, "dnsutil.AAAA", strconv.Quote("+"+tooltest.Hostile)+", -f", "[192.0.2.9, 192.0.2.1]")
	env.ExpectError(t, "dig.AAAA", "-f/etc/passwd", "dash")
	stub.ExpectLast(t, "+short", "-t", "AAAA", "-q", "+"+tooltest.Hostile, "@-f")
	if env.Expect(t, "dig.A", "down", "[]"); len(env.Notices) != 1 {
		t.Errorf("a failure gave the notices %q", env.Notices)
	}
}

// serve answers for web.test with loopback addresses, and knows no other name.
func serve(conn net.PacketConn) {
	for query := make([]byte, 1500); ; {
		_, client, err := conn.ReadFrom(query)
		if err != nil {
			return
		}
		question := query[12 : 12+bytes.IndexByte(query[12:], 0)+5]
		reply := slices.Concat(query[:2], []byte{0x85, 0x83, 0, 1, 0, 0, 0, 0, 0, 0}, question)
		if bytes.HasPrefix(question, []byte("\x03web\x04test\x00")) {
			kind, addr := question[len(question)-4:], net.IPv6loopback
			if binary.BigEndian.Uint16(kind) == 1 {
				addr = net.IP{127, 0, 0, 9}
			}
			reply[3], reply[7] = 0x80, 1 // No error, and one answer.
			reply = slices.Concat(reply, []byte{0xc0, 12}, kind, []byte{0, 0, 0, 60, 0, byte(len(addr))}, addr)
		}
		_, _ = conn.WriteTo(reply, client)
	}
}

func TestLookupWithoutDig(t *testing.T) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	go serve(conn)
	for _, c := range []struct {
		record
		host, want string
	}{
		{recordA, "web.test.", "['127.0.0.9']"},
		{recordAAAA, "web.test.", "['::1']"},
		{recordA, "db.test.", "Unable to resolve db.test."},
	} {
		if got, err := c.resolve(t.Context(), resolverAt(conn.LocalAddr().String()), c.host); err != nil || data.Str(got) != c.want {
			t.Errorf("%s %s: got %v, %v; want %s", c.record, c.host, data.Str(got), err, c.want)
		}
	}
}

func TestSerialNeverGoesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := fntest.New(Register)
		env.GrainsMap = data.MapOf("dnsserial_ahead", 2030010199, "dnsserial_old", "1990010105", "dnsserial_bad", "x")
		fresh, _ := env.Call(t, "dnsutil.serial", "")
		today, err := strconv.Atoi(data.Str(fresh.Value))
		if err != nil || (today != 2000010101 && today != 1999123101) || env.GrainsFile != nil { // By the time zone.
			t.Fatalf("got %v, and stored %v", fresh.Value, env.GrainsFile)
		}
		quoted := func(n int) string { return strconv.Quote(strconv.Itoa(n)) }
		env.Expect(t, "dnsutil.serial", "old, true", quoted(today))
		env.Expect(t, "dnsutil.serial", "old, true", quoted(today+1))
		env.Expect(t, "dnsutil.serial", "old", quoted(today+1))
		env.Expect(t, "dnsutil.serial", "ahead, true", "'2030010200'")
		env.ExpectError(t, "dnsutil.serial", "bad, true", "not a serial number")
	})
}
