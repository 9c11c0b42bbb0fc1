package network

import (
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func TestListedNetworksAreWholeAndBounded(t *testing.T) {
	env := fntest.New(Register)
	const list = "netaddress.list_cidr_ips"
	env.Expect(t, list, "192.0.2.6/30", "[192.0.2.4, 192.0.2.5, 192.0.2.6, 192.0.2.7]")
	env.Expect(t, list, "255.255.255.255", "[255.255.255.255]")
	env.Expect(t, list, "'2001:db8::/127'", "['2001:db8::', '2001:db8::1']")
	env.ExpectError(t, list, "10.0.0.0/11", "more than 1048576 addresses")
	env.ExpectError(t, list, "'::/0'", "more than 1048576 addresses")
	env.ExpectError(t, list, "10.0.0.0/33", "not an IPv4 or IPv6 network")
}
