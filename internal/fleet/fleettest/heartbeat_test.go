package fleettest

import (
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Heartbeats go only to a peer that is silent. One that is not must hear from its master too.
func TestAPeerThatKeepsTalkingHearsFromItsMaster(t *testing.T) {
	t.Parallel()
	m := startMaster(t, "heartbeat_interval: 1")
	s := m.accepted("web1").open(hello(t, &data.Map{}))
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
			check(t, s.Send(&wire.FromMinion{Message: &wire.FromMinion_Pong{Pong: 1}})) // It has no answer.
		}
	}
}
