package hostnet

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	lookupTimeout   = 10 * time.Second
	parallelLookups = 8
)

// A Resolver asks DNS. A *net.Resolver is one.
type Resolver interface {
	LookupCNAME(ctx context.Context, host string) (string, error)
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
	LookupAddr(ctx context.Context, addr string) ([]string, error)
}

// Answers is what DNS last said about this host. Its slices and maps are replaced, never changed.
type Answers struct {
	Hostname string // the name that FQDN and Addrs were found for
	FQDN     string
	Addrs    []netip.Addr
	Names    map[netip.Addr][]string
}

// A Directory knows the host's names from /etc/hosts and then from earlier Answers.
// Only its Resolve methods use the network.
type Directory struct {
	Answers Answers
	hosts   []hostsLine
}

type hostsLine struct {
	addr  netip.Addr
	names []string // the canonical name, then aliases
}

// NewDirectory reads root's /etc/hosts, if there is one.
func NewDirectory(root fs.FS, answers Answers) *Directory {
	d := &Directory{Answers: answers}
	content, _ := fs.ReadFile(root, "etc/hosts")
	for line := range strings.Lines(string(content)) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 1 {
			if addr, err := netip.ParseAddr(fields[0]); err == nil {
				d.hosts = append(d.hosts, hostsLine{addr, fields[1:]})
			}
		}
	}
	return d
}

// listed returns the canonical name and the addresses that /etc/hosts has for name.
func (d *Directory) listed(name string) (canonical string, addrs []netip.Addr) {
	for _, line := range d.hosts {
		if slices.ContainsFunc(line.names, func(n string) bool { return strings.EqualFold(n, name) }) {
			canonical, addrs = cmp.Or(canonical, line.names[0]), append(addrs, line.addr)
		}
	}
	return canonical, addrs
}

// Host returns the canonical name of the host and that name's sorted addresses.
// If nothing is known, they are hostname itself and none.
func (d *Directory) Host(hostname string) (fqdn string, addrs []netip.Addr) {
	if fqdn, _ = d.listed(hostname); fqdn == "" && d.Answers.Hostname == hostname {
		fqdn = d.Answers.FQDN
	}
	fqdn = cmp.Or(fqdn, hostname)
	if _, addrs = d.listed(fqdn); addrs == nil && d.Answers.Hostname == hostname {
		addrs = slices.Clone(d.Answers.Addrs)
	}
	slices.SortFunc(addrs, netip.Addr.Compare)
	return fqdn, slices.Compact(addrs)
}

// ListedNames returns the dotted names on addr's first line in /etc/hosts, or else the first name
// on it. It returns nil if addr is not listed.
func (d *Directory) ListedNames(addr netip.Addr) []string {
	i := slices.IndexFunc(d.hosts, func(line hostsLine) bool { return line.addr == addr })
	if i < 0 {
		return nil
	}
	names := d.hosts[i].names
	if dotted := slices.DeleteFunc(slices.Clone(names), func(n string) bool { return !strings.Contains(n, ".") }); len(dotted) > 0 {
		return dotted
	}
	return []string{names[0]}
}

// Names returns the names of all addrs, sorted and each once.
func (d *Directory) Names(addrs []netip.Addr) []string {
	var names []string
	for _, addr := range addrs {
		found := d.ListedNames(addr)
		if found == nil {
			found = d.Answers.Names[addr]
		}
		names = append(names, found...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ResolveHost asks DNS for what Host returns, unless /etc/hosts has it.
func (d *Directory) ResolveHost(ctx context.Context, resolver Resolver, hostname string) {
	if canonical, _ := d.listed(hostname); canonical != "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()

	fqdn, err := resolver.LookupCNAME(ctx, hostname)
	if !answered(err) {
		return
	}
	addrs, err := resolver.LookupNetIP(ctx, "ip", cmp.Or(fqdn, hostname))
	if !answered(err) {
		return
	}
	d.Answers.Hostname, d.Answers.FQDN, d.Answers.Addrs = hostname, strings.TrimSuffix(fqdn, "."), nil
	for _, addr := range addrs {
		d.Answers.Addrs = append(d.Answers.Addrs, addr.Unmap())
	}
}

// ResolveNames asks DNS for the names of those addrs that /etc/hosts lacks, and forgets all others.
func (d *Directory) ResolveNames(ctx context.Context, resolver Resolver, addrs []netip.Addr) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()

	found := make([][]string, len(addrs))
	var lookups errgroup.Group
	lookups.SetLimit(parallelLookups)
	for i, addr := range addrs {
		if d.ListedNames(addr) != nil {
			continue
		}
		lookups.Go(func() error {
			names, err := resolver.LookupAddr(ctx, addr.String())
			if !answered(err) {
				names = d.Answers.Names[addr]
			}
			for _, name := range names {
				found[i] = append(found[i], strings.TrimSuffix(name, "."))
			}
			return nil
		})
	}
	_ = lookups.Wait()

	d.Answers.Names = map[netip.Addr][]string{}
	for i, names := range found {
		if names != nil {
			d.Answers.Names[addrs[i]] = names
		}
	}
}

// answered tells "no such name", which replaces an earlier answer, from a failure, which does not.
func answered(err error) bool {
	dnsErr, ok := errors.AsType[*net.DNSError](err)
	return err == nil || ok && dnsErr.IsNotFound
}
