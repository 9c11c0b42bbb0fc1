package target

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/ipaddr"
)

// A network matches minions with an address inside it. A single address is a network of one.
type network struct {
	prefix netip.Prefix
	grain  string
}

func parseNetwork(w word) (term, *SyntaxError) {
	host, mask, hasMask := strings.Cut(w.text, "/")
	address, err := netip.ParseAddr(host)
	if err != nil || strings.Contains(mask, ",") {
		hint := "write one address or network, such as 192.0.2.7, 192.0.2.0/24 or 2001:db8::/32"
		if strings.Contains(w.text, ",") {
			hint = "join several networks in a compound target: S@first or S@second"
		}
		return nil, w.fault(hint, "%s is not an address or network", quoted(w.text))
	}
	length := address.BitLen()
	if hasMask {
		length = ipaddr.PrefixLength(mask, address.Is4())
	}
	prefix := netip.PrefixFrom(address, length)
	if !prefix.IsValid() {
		return nil, w.from(len(host)+1).fault(fmt.Sprintf("after the slash, write a length from 0 to %d", address.BitLen()),
			"%s is not a prefix length or mask", quoted(mask))
	}
	if prefix != prefix.Masked() {
		return nil, w.fault(fmt.Sprintf("write %s for the network, or %s for the one address", prefix.Masked(), prefix.Addr()),
			"network %s has host bits set", quoted(w.text))
	}
	if address.Is4() {
		return &network{prefix, "ipv4"}, nil
	}
	return &network{prefix, "ipv6"}, nil
}

func (n *network) match(f *Facts, fact *string) Match {
	if f.Grains == nil {
		note(fact, noFacts)
		return Unknown
	}
	value, found := f.Grains.GetText(n.grain)
	if !found {
		note(fact, "no such grain")
		return No
	}
	noteValue(fact, n.grain, value)
	entries, isList := data.Items(value)
	if !isList {
		return known(n.contains(value))
	}
	return known(slices.ContainsFunc(entries, n.contains))
}

func (n *network) contains(entry data.Value) bool {
	text, _ := entry.(string)
	address, err := netip.ParseAddr(text)
	return err == nil && n.prefix.Contains(address.WithZone(""))
}
