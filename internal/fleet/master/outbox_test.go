package master

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A pipeStream takes a message only when the test reads it.
type pipeStream struct {
	wire.Link_SessionServer
	sent chan *wire.FromMaster
}

func (s pipeStream) Send(message *wire.FromMaster) error {
	s.sent <- message
	return nil
}

func newOutbox() (o *outbox, sent chan *wire.FromMaster, failed chan error) {
	sent, failed = make(chan *wire.FromMaster), make(chan error, 1)
	return &outbox{stream: pipeStream{sent: sent}, fail: func(err error) { failed <- err }, acknowledgeAfter: time.Second}, sent, failed
}

func TestMessagesLeaveInOrderWithAcknowledgementsRidingOnThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, sent, _ := newOutbox()
		o.acknowledge("early")
		for i := range 3 {
			o.send(&wire.FromMaster{Message: &wire.FromMaster_Resend{Resend: strconv.Itoa(i)}})
		}
		o.open()
		for i := range 3 {
			if got := <-sent; got.GetResend() != strconv.Itoa(i) || (len(got.GetStored()) == 1) != (i == 0) {
				t.Errorf("message %d is %v", i, got)
			}
		}
		o.acknowledge("a")
		o.acknowledge("b")
		if got := <-sent; !slices.Equal(got.GetStored(), []string{"a", "b"}) {
			t.Errorf("with nothing to ride on, got %v", got)
		}
	})
}

func TestAMinionThatReadsNoAcknowledgementsLosesItsSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, _, failed := newOutbox()
		for range (maxQueued + 2) * maxAcknowledgements {
			o.acknowledge("jid")
		}
		if err := <-failed; !errors.Is(err, errBehind) || len(o.queue) > maxQueued || len(o.stored) > maxAcknowledgements {
			t.Errorf("got %v, with %d messages and %d acknowledgements held", err, len(o.queue), len(o.stored))
		}
	})
}
