package access

import (
	"context"
	"hash/maphash"
	"net/netip"
	"strings"
	"sync"
	"time"
)

// A limit lets so many logins fail at once, and forgives one failure in each period.
type limit struct {
	burst  int
	period time.Duration
}

// One address is stopped before it has used up a user's allowance, and spends it more slowly than it
// comes back. Many together can use it up, so it does not hold where the user has logged in before.
var (
	perPair    = limit{burst: 5, period: 12 * time.Second}
	perAddress = limit{burst: 30, period: 2 * time.Second}
	perUser    = limit{burst: 20, period: 3 * time.Second}
)

const (
	// slots is the size of each table. Names are hashed to them under a secret seed, so memory is
	// fixed, nothing can be pushed out, and two that share a slot are only limited sooner.
	slots = 1 << 14

	// maxChecks is how many passwords are checked at once.
	maxChecks = 64
)

type bucket struct {
	clearAt  int64 // when its failures will all be forgiven, in nanoseconds
	checking int
}

type throttle struct {
	mu       sync.Mutex
	tables   *tables // nil until the first login
	checking int
	ended    chan struct{} // closed when a check ends
}

type tables struct {
	seed                    maphash.Seed
	pairs, addresses, users [slots]bucket
	familiar                [slots]uint64 // hashes of pairs that have logged in
}

// A ThrottledError refuses a login, right or wrong, because too many have failed.
type ThrottledError struct{ Wait time.Duration }

func (e *ThrottledError) Error() string {
	return "too many logins have failed; try again in " + (e.Wait + time.Second - 1).Truncate(time.Second).String()
}

// networkOf drops a port, and the half of an IPv6 address that its holder can choose.
func networkOf(address string) string {
	ip, err := netip.ParseAddr(address)
	if withPort, failure := netip.ParseAddrPort(address); failure == nil {
		ip, err = withPort.Addr(), nil
	}
	if ip = ip.Unmap(); err != nil {
		return address
	} else if ip.Is4() {
		return ip.String()
	}
	network, _ := ip.Prefix(64)
	return network.String()
}

// admit returns when a password may be checked. Checks that are under way count as failures, but
// are waited for, so guesses gain nothing by coming together and good logins lose nothing.
func (t *throttle) admit(ctx context.Context, now func() time.Time, user, source string) (done func(passed bool), err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tables == nil {
		t.tables, t.ended = &tables{seed: maphash.MakeSeed()}, make(chan struct{})
	}
	all, exact := t.tables, user
	user = strings.Join(strings.Fields(strings.ToLower(user)), " ") // As a directory compares names.
	pair := maphash.Comparable(all.seed, [2]string{exact, source})
	buckets := map[*bucket]limit{&all.pairs[maphash.Comparable(all.seed, [2]string{user, source})%slots]: perPair}
	if all.familiar[pair%slots] != pair {
		buckets[&all.addresses[maphash.String(all.seed, source)%slots]] = perAddress
		buckets[&all.users[maphash.String(all.seed, user)%slots]] = perUser
	}
	for {
		wait, busy := time.Duration(0), t.checking >= maxChecks
		for b, l := range buckets {
			room := time.Duration(l.burst-1)*l.period - time.Duration(max(0, b.clearAt-now().UnixNano()))
			wait, busy = max(wait, min(-room, l.period)), busy || room < time.Duration(b.checking)*l.period
		}
		if wait > 0 {
			return nil, &ThrottledError{Wait: wait}
		} else if !busy {
			break
		} else if err := t.awaitEnd(ctx); err != nil {
			return nil, err
		}
	}
	t.checking++
	for b := range buckets {
		b.checking++
	}
	return func(passed bool) {
		t.mu.Lock()
		defer t.mu.Unlock()
		for b, l := range buckets {
			if b.checking--; !passed {
				b.clearAt = max(b.clearAt, now().UnixNano()) + int64(l.period)
			}
		}
		if t.checking--; passed {
			all.familiar[pair%slots] = pair
		}
		close(t.ended)
		t.ended = make(chan struct{})
	}, nil
}

func (t *throttle) awaitEnd(ctx context.Context) error {
	ended := t.ended
	t.mu.Unlock()
	defer t.mu.Lock()
	select {
	case <-ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
