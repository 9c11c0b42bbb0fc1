package fleettest

import (
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// gRPC's heartbeats go only to a peer that is silent. A syndic that is not must hear from its master too.
func TestAPeerThatKeepsTalkingHearsFromItsMaster(t *testing.T) {
	t.Parallel()
	m := startMaster(t, "heartbeat_interval: 1", "order_masters: True")
	c := m.accepted("syndic")
	s, err := wire.NewTreeClient(c.conn).Join(c.ctx)
	check(t, err)
	check(t, s.Send(&wire.FromBelow{Message: &wire.FromBelow_Members{Members: &wire.Members{MasterKey: make([]byte, 32)}}}))
	heard := make(chan error, 1)
	go func() {
		message, err := s.Recv()
		for err == nil && message.GetMessage() != nil {
			message, err = s.Recv()
		}
		heard <- err
	}()
	for {
		select {
		case err := <-heard:
			check(t, err)
			return
		case <-time.After(100 * time.Millisecond):
			check(t, s.Send(&wire.FromBelow{Message: &wire.FromBelow_Answer{Answer: &wire.Answer{}}})) // It has no answer.
		}
	}
}
