package runners

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/stock"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/version"
)

func registerManage(r *fn.Registry) {
	add(r, "manage.status", "Ping minions, and list those that answer and those that do not.", status)
	add(r, "manage.up", "List the minions that answer a ping.", up)
	add(r, "manage.down", "List the minions that do not answer a ping.", down)
	add(r, "manage.versions", "Sort minions by whether they run the master's version.", versions)
	for _, name := range []string{"alived", "present"} {
		add(r, "manage."+name, "List the minions that have a session. Nothing is sent to them.", presence(true))
		add(r, "manage.not_"+name, "List the minions that have no session. Nothing is sent to them.", presence(false))
	}
	add(r, "manage.last_seen", "Show whether each minion is connected, and when and from where it last was.", lastSeen)
	add(r, "manage.topology", "Draw the tree of syndics and minions, with each link's state and round trip.", topology)
}

type pingArgs struct {
	anyTarget
	Timeout       time.Duration `arg:"timeout" doc:"seconds that a connected minion has to answer"`
	GatherTimeout time.Duration `arg:"gather_job_timeout" doc:"ignored: nothing waits for a minion that is not connected"`
}

// A census says which of some minions and syndics are alive, by id.
type census map[string]bool

func (c census) list(alive bool) *data.List {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(c)), func(id string) bool { return c[id] != alive })
	return data.ListOf(ids...)
}

// addSyndics counts an id that is both a syndic's and a minion's as alive if either is, and says which is not.
func (c census) addSyndics(e *Env, syndics []*wire.Member) {
	for _, syndic := range syndics {
		id, joined := syndic.GetId(), syndic.GetSyndicConnected()
		switch alive, isMinion := c[id]; {
		case isMinion && alive && !joined:
			e.Notify(id + " is alive as a minion, but not as a syndic")
		case isMinion && !alive && joined:
			e.Notify(id + " is alive as a syndic, but not as a minion")
		}
		c[id] = c[id] || joined
	}
}

// ping returns which of the targeted minions answer. A syndic has answered in resolving the target.
func (e *Env) ping(ctx context.Context, a pingArgs) (*master.Resolution, census, error) {
	r, outcomes, err := e.gather(ctx, a.anyTarget, &wire.Call{Function: "test.ping"}, a.Timeout)
	if err != nil {
		return nil, nil, err
	}
	answered := census{}
	for _, outcome := range outcomes {
		if kind := outcome.GetKind(); kind != wire.Outcome_NO_SUCH_MINION && kind != wire.Outcome_LEFT {
			answered[outcome.GetId()] = kind == wire.Outcome_RETURNED
		}
	}
	answered.addSyndics(e, r.Syndics)
	return r, answered, nil
}

type statusArgs struct {
	Output bool `arg:"output" default:"true" doc:"ignored, as in Salt"`
	pingArgs
}

func status(ctx context.Context, e *Env, a statusArgs) (data.Value, error) {
	_, answered, err := e.ping(ctx, a.pingArgs)
	return data.MapOf("up", answered.list(true), "down", answered.list(false)), err
}

func up(ctx context.Context, e *Env, a pingArgs) (data.Value, error) {
	_, answered, err := e.ping(ctx, a)
	return answered.list(true), err
}

type downArgs struct {
	RemoveKeys bool `arg:"removekeys" doc:"also delete their keys, where this master holds them"`
	pingArgs
}

func down(ctx context.Context, e *Env, a downArgs) (data.Value, error) {
	r, answered, err := e.ping(ctx, a.pingArgs)
	if err == nil && a.RemoveKeys {
		var doomed []*wire.Key
		for id, alive := range answered {
			if m := r.Roster.Get(id); m != nil && !alive {
				doomed = append(doomed, &wire.Key{Id: id, State: wire.KeyState_KEY_ACCEPTED, Public: e.Master.Keys.Current(id, m.Key)})
			}
		}
		_, err = e.Master.ChangeKeys(doomed, wire.KeyState_KEY_ABSENT, master.AskerOf(ctx).User)
	}
	return answered.list(false), err
}

// versions shows Salt's version, which scripts expect, and adds Brine's where that differs.
func versions(ctx context.Context, e *Env, a pingArgs) (data.Value, error) {
	if _, err := e.resolvePresence(ctx, a.anyTarget, a.Timeout); err != nil { // A version comes with a session.
		return nil, err
	}
	r, answered, err := e.ping(ctx, a)
	if err != nil {
		return nil, err
	}
	report := data.MapOf("Master", version.Salt)
	for _, m := range r.Minions {
		var label string
		var shown data.Value = version.Salt + " (Brine " + m.Version + ")"
		switch order := semver.Compare("v"+m.Version, "v"+version.Brine); {
		case !answered[m.ID] || m.Version == "":
			label, shown = "Minion offline", false
		case strings.HasPrefix(m.Version, stock.VersionPrefix):
			label, shown = "Stock Salt minion", strings.TrimPrefix(m.Version, stock.VersionPrefix)
		case order < 0:
			label = "Minion requires update"
		case order > 0:
			label = "Minion newer than master"
		default:
			label, shown = "Up to date", version.Salt
		}
		data.MergeInto(report, data.MapOf(label, data.MapOf(m.ID, shown)), false)
	}
	return report, nil
}

type lookArgs struct {
	anyTarget
	Timeout time.Duration `arg:"timeout" doc:"seconds to wait for a syndic and, just after a master starts, for minions that were connected"`
}

// A sighting is when and where a minion or a syndic was last connected.
type sighting struct {
	address string
	seen    time.Time
}

// look returns who has a session, without sending anything to a minion.
func (e *Env) look(ctx context.Context, a lookArgs) (census, map[string]sighting, error) {
	r, err := e.resolvePresence(ctx, a.anyTarget, a.Timeout)
	if err != nil {
		return nil, nil, err
	}
	connected, sightings := make(census, len(r.Minions)), make(map[string]sighting, len(r.Minions))
	for _, syndic := range r.Syndics {
		sightings[syndic.GetId()] = sighting{syndic.GetAddress(), time.UnixMilli(syndic.GetSeenMs())}
	}
	for _, m := range r.Minions {
		connected[m.ID], sightings[m.ID] = m.Connected(), sighting{m.Address, m.LastSeen}
	}
	connected.addSyndics(e, r.Syndics)
	return connected, sightings, nil
}

type presenceArgs struct {
	Subset []string `arg:"subset" doc:"only these ids"`
	ShowIP bool     `arg:"show_ip" doc:"give each connected minion's address"`
	lookArgs
}

func presence(wanted bool) func(context.Context, *Env, presenceArgs) (data.Value, error) {
	return func(ctx context.Context, e *Env, a presenceArgs) (data.Value, error) {
		connected, sightings, err := e.look(ctx, a.lookArgs)
		maps.DeleteFunc(connected, func(id string, _ bool) bool { return a.Subset != nil && !slices.Contains(a.Subset, id) })
		ids := connected.list(wanted)
		if !a.ShowIP || !wanted {
			return ids, err
		}
		addresses := &data.Map{}
		for _, id := range ids.Items {
			addresses.Set(id, sightings[data.Str(id)].address)
		}
		return addresses, err
	}
}

func lastSeen(ctx context.Context, e *Env, a lookArgs) (data.Value, error) {
	connected, sightings, err := e.look(ctx, a)
	report, now := &data.Map{}, clock.Now()
	for _, id := range slices.Sorted(maps.Keys(connected)) {
		entry := data.MapOf("connected", connected[id], "last_seen", nil, "address", nil)
		if last := sightings[id]; !last.seen.IsZero() {
			if connected[id] {
				last.seen = now
			}
			entry.Update(data.MapOf("last_seen", last.seen.UTC().Format(time.RFC3339), "address", last.address))
		}
		report.Set(id, entry)
	}
	return report, err
}
