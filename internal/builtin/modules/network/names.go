package network

import (
	"context"
	"net"
	"os"

	"github.com/brine-fleet/brine/internal/builtin/hostnet"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func getHostname(context.Context, fn.Env, struct{}) (data.Value, error) {
	return os.Hostname()
}

// getFQDN returns the name of the host's address in /etc/hosts, which Salt prefers even if it is
// localhost. Otherwise the fqdn grain has what DNS last said.
func getFQDN(_ context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	directory := hostnet.NewDirectory(hostnet.Root(), hostnet.Answers{})
	if _, addrs := directory.Host(hostname); len(addrs) > 0 {
		return directory.ListedNames(addrs[0])[0], nil
	}
	if fqdn, ok := env.Grains().GetText("fqdn"); ok {
		return fqdn, nil
	}
	return hostname, nil
}

func fqdns(ctx context.Context, _ fn.Env, _ struct{}) (data.Value, error) {
	all, err := hostnet.Interfaces()
	if err != nil {
		return nil, err
	}
	addrs := hostnet.Addrs(all, hostnet.AnyFamily, false)
	directory := hostnet.NewDirectory(hostnet.Root(), hostnet.Answers{})
	directory.ResolveNames(ctx, net.DefaultResolver, addrs)
	return data.MapOf("fqdns", data.ListOf(directory.Names(addrs)...)), nil
}
