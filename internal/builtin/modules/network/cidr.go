package network

import (
	"context"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/ipaddr"
)

// maxListedBits bounds a listed network to about a million addresses: a /12 in IPv4.
const maxListedBits = 20

func listCIDR(_ context.Context, _ fn.Env, a cidrArgs) (data.Value, error) {
	network, err := ipaddr.ParsePrefix(a.CIDR)
	if err != nil {
		return nil, err
	}
	hostBits := network.Addr().BitLen() - network.Bits()
	if hostBits > maxListedBits {
		return nil, fmt.Errorf("%s has more than %d addresses, the most that are listed", a.CIDR, 1<<maxListedBits)
	}
	addrs := make([]data.Value, 1<<hostBits)
	addr := network.Masked().Addr()
	for i := range addrs {
		addrs[i], addr = addr.String(), addr.Next()
	}
	return &data.List{Items: addrs}, nil
}
