package runners

import (
	"context"
	"slices"
	"time"

	"golang.org/x/mod/semver"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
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
}

type pingArgs struct {
	anyTarget
	Timeout       time.Duration `arg:"timeout" doc:"seconds that a connected minion has to answer"`
	GatherTimeout time.Duration `arg:"gather_job_timeout" doc:"ignored: nothing waits for a minion that is not connected"`
}

// ping returns the targeted minions that answer, and the rest. Both are sorted.
func (e *Env) ping(ctx context.Context, a pingArgs) (answered, silent []string, err error) {
	outcomes, err := e.gather(ctx, a.anyTarget, &wire.Call{Function: "test.ping"}, a.Timeout)
	for _, outcome := range outcomes {
		switch outcome.GetKind() {
		case wire.Outcome_RETURNED:
			answered = append(answered, outcome.GetId())
		case wire.Outcome_NOT_CONNECTED, wire.Outcome_LOST:
			silent = append(silent, outcome.GetId())
		}
	}
	return answered, silent, err
}

type statusArgs struct {
	Output bool `arg:"output" default:"true" doc:"ignored, as in Salt"`
	pingArgs
}

func status(ctx context.Context, e *Env, a statusArgs) (data.Value, error) {
	answered, silent, err := e.ping(ctx, a.pingArgs)
	return data.MapOf("up", data.ListOf(answered...), "down", data.ListOf(silent...)), err
}

func up(ctx context.Context, e *Env, a pingArgs) (data.Value, error) {
	answered, _, err := e.ping(ctx, a)
	return data.ListOf(answered...), err
}

type downArgs struct {
	RemoveKeys bool `arg:"removekeys" doc:"also delete their keys"`
	pingArgs
}

func down(ctx context.Context, e *Env, a downArgs) (data.Value, error) {
	before := e.Master.Roster.Snapshot() // A key that is accepted during the ping is not to be deleted.
	_, silent, err := e.ping(ctx, a.pingArgs)
	if err == nil && a.RemoveKeys {
		var doomed []*wire.Key
		for _, id := range silent {
			if m := before.Get(id); m != nil {
				doomed = append(doomed, &wire.Key{Id: id, State: wire.KeyState_KEY_ACCEPTED, Public: m.Key})
			}
		}
		_, err = e.Master.ChangeKeys(doomed, wire.KeyState_KEY_ABSENT, master.AskerOf(ctx).User)
	}
	return data.ListOf(silent...), err
}

// versions shows Salt's version, which scripts expect, and adds Brine's where that differs.
func versions(ctx context.Context, e *Env, a pingArgs) (data.Value, error) {
	answered, silent, err := e.ping(ctx, a)
	report := data.MapOf("Master", version.Salt)
	file := func(label, id string, shown data.Value) {
		data.MergeInto(report, data.MapOf(label, data.MapOf(id, shown)), false)
	}
	for _, id := range answered {
		m := e.Master.Roster.Get(id)
		if m == nil || m.Session == nil {
			silent = append(silent, id)
			continue
		}
		both := version.Salt + " (Brine " + m.Version + ")"
		switch semver.Compare("v"+m.Version, "v"+version.Brine) {
		case -1:
			file("Minion requires update", id, both)
		case 1:
			file("Minion newer than master", id, both)
		default:
			file("Up to date", id, version.Salt)
		}
	}
	for _, id := range silent {
		file("Minion offline", id, false)
	}
	return report, err
}

type lookArgs struct {
	anyTarget
	Timeout time.Duration `arg:"timeout" doc:"seconds to wait, just after the master starts, for minions that were connected"`
}

type presenceArgs struct {
	Subset []string `arg:"subset" doc:"only these ids"`
	ShowIP bool     `arg:"show_ip" doc:"give each connected minion's address"`
	lookArgs
}

func presence(connected bool) func(context.Context, *Env, presenceArgs) (data.Value, error) {
	return func(ctx context.Context, e *Env, a presenceArgs) (data.Value, error) {
		r, err := e.resolvePresence(ctx, a.anyTarget, a.Timeout)
		if err != nil {
			return nil, err
		}
		addresses := &data.Map{}
		for _, m := range r.Minions {
			if (m.Session != nil) == connected && (a.Subset == nil || slices.Contains(a.Subset, m.ID)) {
				addresses.Set(m.ID, m.Address)
			}
		}
		if a.ShowIP && connected {
			return addresses, nil
		}
		return data.ListOf(addresses.Keys()...), nil
	}
}

func lastSeen(ctx context.Context, e *Env, a lookArgs) (data.Value, error) {
	r, err := e.resolvePresence(ctx, a.anyTarget, a.Timeout)
	if err != nil {
		return nil, err
	}
	report, now := &data.Map{}, time.Now()
	for _, m := range r.Minions {
		entry := data.MapOf("connected", m.Session != nil, "last_seen", nil, "address", nil)
		if seen := m.LastSeen; !seen.IsZero() {
			if m.Session != nil {
				seen = now
			}
			entry.Update(data.MapOf("last_seen", seen.UTC().Format(time.RFC3339), "address", m.Address))
		}
		report.Set(m.ID, entry)
	}
	return report, nil
}
