package grains

import (
	"context"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
)

// fakeDNS knows web1, unless it hangs or has an error to give.
type fakeDNS struct {
	hangs bool
	err   error
}

func answer[T any](ctx context.Context, dns fakeDNS, value T) (none T, err error) {
	if dns.hangs {
		<-ctx.Done()
		return none, ctx.Err()
	}
	if dns.err != nil {
		return none, dns.err
	}
	return value, nil
}

func (dns fakeDNS) LookupCNAME(ctx context.Context, host string) (string, error) {
	return answer(ctx, dns, host+".example.com.")
}

func (dns fakeDNS) LookupNetIP(ctx context.Context, _, _ string) ([]netip.Addr, error) {
	return answer(ctx, dns, []netip.Addr{netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("::ffff:192.0.2.10")})
}

func (dns fakeDNS) LookupAddr(ctx context.Context, _ string) ([]string, error) {
	return answer(ctx, dns, []string{"ptr.example.com."})
}

const (
	unresolved = "fqdn: 'web1'\ndomain: ''\nfqdn_ip4: []\nfqdns: []"
	resolved   = `fqdn: 'web1.example.com'
		domain: 'example.com'
		fqdn_ip4: ['192.0.2.10']
		fqdn_ip6: ['2001:db8::1']
		fqdns: ['ptr.example.com']`
)

func TestSlowDNSDoesNotDelayCollect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := fixture("")
		c.Resolver = fakeDNS{hangs: true}
		done := make(chan bool, 1)
		go func() { done <- c.Resolve(t.Context()) }()
		synctest.Wait()

		expect(t, c.Collect(t.Context()), unresolved)
		if len(done) > 0 {
			t.Error("Collect returned only after the lookups")
		}
		if <-done {
			t.Error("lookups that timed out changed something")
		}
	})
}

func TestOnlyAnAnswerReplacesAnAnswer(t *testing.T) {
	c := fixture("")
	for i, step := range []struct {
		err     error
		changed bool
		want    string
	}{
		{nil, true, resolved},
		{nil, false, resolved},
		{&net.DNSError{IsTemporary: true}, false, resolved},
		{&net.DNSError{IsNotFound: true}, true, unresolved},
	} {
		c.Resolver = fakeDNS{err: step.err}
		if changed := c.Resolve(t.Context()); changed != step.changed {
			t.Errorf("step %d: changed is %v", i, changed)
		}
		expect(t, c.Collect(t.Context()), step.want)
	}
}

func TestTheNextProcessStartsWithTheLastAnswers(t *testing.T) {
	dir := t.TempDir()
	daemon := fixture("", "cachedir", dir)
	daemon.Resolver = fakeDNS{}
	daemon.Resolve(t.Context())
	expect(t, fixture("", "cachedir", dir).Collect(t.Context()), resolved)

	renamed := fixture("", "cachedir", dir)
	renamed.uname = func() uname { return uname{nodename: "db1"} }
	expect(t, renamed.Collect(t.Context()), "fqdn: 'db1'\nfqdn_ip4: []")
}

func TestAListedHostAsksNoResolver(t *testing.T) {
	c := fixture("-- etc/hosts --\n127.0.1.1 web1.lan web1", "enable_fqdns_grains", false)
	if c.Resolve(t.Context()) {
		t.Error("Resolve changed something")
	}
	expect(t, c.Collect(t.Context()), "fqdn: 'web1.lan'\nfqdn_ip4: ['127.0.1.1']")
}
