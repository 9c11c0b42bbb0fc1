// Package dns is Salt's dig and dnsutil modules.
package dns

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const lookupTimeout = 15 * time.Second

// Register adds the functions of both modules to r.
func Register(r *fn.Registry) {
	fn.Add(r, "dig.A", "Ask DNS for a name's IPv4 addresses, with dig.", recordA.dig)
	fn.Add(r, "dig.AAAA", "Ask DNS for a name's IPv6 addresses, with dig.", recordAAAA.dig)
	fn.Add(r, "dig.a", "Another name for dig.A.", recordA.dig)
	fn.Add(r, "dig.aaaa", "Another name for dig.AAAA.", recordAAAA.dig)
	fn.Add(r, "dnsutil.A", "Return a name's IPv4 addresses, from dig if it is installed.", recordA.lookup)
	fn.Add(r, "dnsutil.AAAA", "Return a name's IPv6 addresses, from dig if it is installed.", recordAAAA.lookup)
	fn.Add(r, "dnsutil.serial", "Return a zone's serial number, which is kept in a grain.", serial)
}

// A record is a type of DNS record.
type record string

const (
	recordA    record = "A"
	recordAAAA record = "AAAA"
)

type lookupArgs struct {
	Host       string `arg:"host,required" doc:"the name"`
	Nameserver string `arg:"nameserver" doc:"the server to ask; by default the system's"`
}

// dig asks only DNS. Trees choose it because /etc/hosts often gives a host's own name a loopback address.
func (r record) dig(ctx context.Context, env fn.Env, a lookupArgs) (data.Value, error) {
	if err := hosttool.CheckOperand("host", a.Host); err != nil {
		return nil, err
	}
	args := []string{"+short", "-t", string(r), "-q", a.Host} // Without -q, a + or an @ would start an option.
	if a.Nameserver != "" {
		args = append(args, "@"+a.Nameserver)
	}
	out, err := hosttool.Run(ctx, "dig", args...)
	addrs := &data.List{}
	if out.Code != 0 {
		env.Notify(fmt.Sprintf("dig exited with status %d, so %q is taken to have no address", out.Code, a.Host))
		return addrs, nil
	}
	for line := range strings.SplitSeq(out.Stdout, "\n") {
		if _, err := netip.ParseAddr(line); err == nil { // The others are aliases.
			addrs.Items = append(addrs.Items, line)
		}
	}
	return addrs, err
}

func (r record) lookup(ctx context.Context, env fn.Env, a lookupArgs) (data.Value, error) {
	addrs, err := r.dig(ctx, env, a)
	if !errors.Is(err, hosttool.ErrNotInstalled) {
		return addrs, err
	}
	resolver := net.DefaultResolver
	if a.Nameserver != "" {
		resolver = resolverAt(net.JoinHostPort(a.Nameserver, "53"))
	}
	return r.resolve(ctx, resolver, a.Host)
}

func resolverAt(server string) *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server)
	}}
}

// resolve reports a failure as its value, as Salt does.
func (r record) resolve(ctx context.Context, resolver *net.Resolver, host string) (data.Value, error) {
	network := "ip4"
	if r == recordAAAA {
		network = "ip6"
	}
	limited, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	found, err := resolver.LookupNetIP(limited, network, host)
	if err != nil {
		return "Unable to resolve " + host, ctx.Err()
	}
	addrs := &data.List{}
	for _, addr := range found {
		addrs.Items = append(addrs.Items, addr.Unmap().String())
	}
	return addrs, nil
}
