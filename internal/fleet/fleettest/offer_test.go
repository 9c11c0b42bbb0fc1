package fleettest

import (
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestALargeReturnIsAskedForEvenBehindOneThatNeverComes(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	stalled, quick := m.accepted("stalled").open(hello(t, &data.Map{})), m.accepted("quick").open(hello(t, &data.Map{}))
	watch := m.run("*", "test.echo", "large")
	for _, s := range []*clientSession{stalled, quick} { // Each claims all the room that there is.
		s.next()
		check(t, s.Send(&wire.FromMinion{Message: &wire.FromMinion_Offer{Offer: &wire.Offer{Jid: watch.JID, Size: wire.MaxValue}}}))
		if asked := s.next().GetResend(); asked != watch.JID {
			t.Fatalf("the master asked for %q, want %s", asked, watch.JID)
		}
	}
	for _, s := range []*clientSession{quick, stalled} {
		s.answer(returnOf(t, watch.JID, strings.Repeat("x", 2*wire.MaxUnasked)))
	}
	m.want(watch, kinds{"stalled": returned, "quick": returned})
}
