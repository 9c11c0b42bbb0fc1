package master

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/master/keys"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func (m *Master) openEvents() error {
	cfg := m.Config
	bytes := int64(cfg.KeepEventsMegabytes) << 20
	log, err := m.store.OpenEvents(cfg.KeepEvents, bytes)
	if err == nil {
		m.Events, m.eventLimits = events.New(log, m.store.Jobs, m.log), events.NewLimits(cfg.MinionEventRate, bytes, cfg.KeepEvents)
	}
	return err
}

func (m *Master) closeEvents() {
	if m.Events != nil {
		m.Events.Close()
	}
}

// eventServer takes minions' events.
type eventServer struct {
	wire.UnimplementedEventsServer
	master *Master
}

func (s *eventServer) Fire(ctx context.Context, sent *wire.MinionEvents) (*wire.Refusals, error) {
	return answer(ctx, s.master, func(ctx context.Context, minion *roster.Minion) (*wire.Refusals, error) {
		if len(sent.GetEvents()) > wire.MaxEventsAtOnce {
			return nil, status.Error(codes.InvalidArgument, "too many events at once")
		}
		queued := make([]events.Pending, len(sent.GetEvents()))
		for i, event := range sent.GetEvents() {
			queued[i] = s.master.queueFor(ctx, minion.ID, event)
		}
		reply := &wire.Refusals{Refusals: map[uint32]string{}}
		for i, each := range queued {
			if err := each.Wait(ctx); err != nil {
				reply.Refusals[uint32(i)] = wire.Clip(wire.Text(err.Error()), maxErrorText)
			}
		}
		return reply, nil
	})
}

// queueFor fires an event in a minion's name, if the minion may.
func (m *Master) queueFor(ctx context.Context, id string, sent *wire.MinionEvent) events.Pending {
	if err := sent.Check(); err != nil {
		return events.Failed(err)
	}
	if err := m.eventLimits.Wait(ctx, id, sent.Size()); err != nil {
		return events.Failed(err)
	}
	event, err := events.FromMinion(id, sent)
	if err != nil {
		m.log.Warn("refused a minion's event", "minion", id, "tag", wire.Clip(sent.GetTag(), wire.MaxName))
		return events.Failed(err)
	}
	event.Cause = wire.Clip(sent.GetCause(), wire.MaxName)
	return m.Events.Queue(event)
}

// fireStart fires a minion's start events once it can be targeted, by its pillar too.
func (m *Master) fireStart(ctx context.Context, minion *roster.Minion, start *wire.MinionStart) error {
	m.pillars.await(ctx, minion.ID)
	if err := m.eventLimits.Wait(ctx, minion.ID, 0); err != nil {
		return err
	}
	return m.Events.Started(ctx, minion.ID, start, m.Config.LegacyStartupEvents)
}

func (f ownFleet) FireEvent(ctx context.Context, event fn.Event) error {
	if asker := AskerOf(ctx); asker.supplied { // A runner that a minion calls is no way round the rules.
		sent, err := wire.NewMinionEvent(event)
		if err != nil {
			return err
		}
		return f.Master.queueFor(ctx, asker.Minion.ID, sent).Wait(ctx)
	}
	if event.Bare != nil {
		event.Data = data.MapOf("data", event.Bare)
	}
	cause := fn.JobOf(ctx).JID
	if onJob := AskerOf(ctx).onJob; onJob != nil && cause == "" { // A reactor file's template fires it.
		cause = f.Master.Jobs.NewJID()
		onJob(cause)
	}
	return f.Master.Events.Store(ctx, events.Event{Tag: event.Tag, Data: event.Data, Cause: cause})
}

// authEventBytes is about what a salt/auth event takes, beside its id.
const authEventBytes = 256

// fireAuth tells of an attempt to sign in. isNews is whether it changed the key's standing.
func (m *Master) fireAuth(p *link.Peer, state wire.KeyState, isNews bool) {
	act := map[wire.KeyState]string{
		wire.KeyState_KEY_ACCEPTED: "accept", wire.KeyState_KEY_PENDING: "pend", wire.KeyState_KEY_REJECTED: "reject", wire.KeyState_KEY_DENIED: "denied",
	}[state]
	if act != "" && (state == wire.KeyState_KEY_ACCEPTED || m.eventLimits.AllowStranger(isNews, authEventBytes+len(p.ID))) {
		m.fireAuthAs(p, act, state == wire.KeyState_KEY_ACCEPTED)
	}
}

func (m *Master) fireAuthAs(p *link.Peer, act string, accepted bool) {
	if m.Config.AuthEvents && (!accepted || m.eventLimits.Allow(p.ID)) {
		payload := data.MapOf("result", act == "accept" || act == "pend", "act", act, "id", p.ID, "pub", link.PublicPEM(p.Key))
		m.Events.Fire(events.Event{Tag: "salt/auth", Data: payload})
	}
}

func (m *Master) fireKeyChanged(id string, to wire.KeyState) {
	m.Events.Fire(events.Event{Tag: "salt/key", Data: data.MapOf("result", true, "act", keys.Verb(to), "id", id)})
}

func (m *Master) fireClone(p *link.Peer, connected string) {
	if m.eventLimits.Allow(p.ID) {
		m.Events.Fire(events.Event{Tag: "brine/minion/" + p.ID + "/clone", Data: data.MapOf("id", p.ID, "connected", connected, "refused", p.Address)})
	}
}

func (m *Master) firePillarRefreshed(id string) {
	if m.Config.RefreshEvents && m.eventLimits.Allow(id) {
		m.Events.Fire(events.Event{Tag: "minion/refresh/" + id, Data: data.MapOf("Minion data cache refresh", id)})
	}
}
