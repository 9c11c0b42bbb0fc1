package minion

import (
	"context"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

func (r remote) FireEvent(ctx context.Context, event fn.Event) error {
	request, err := wire.NewMinionEvent(event)
	if err == nil {
		_, err = ask(r, func(c *link.Conn) (*wire.Empty, error) { return wire.NewEventsClient(c.Calls()).Fire(ctx, request) })
	}
	return err
}

func (masterlessCall) FireEvent(context.Context, fn.Event) error { return errMasterless }
