package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/acl"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// permissions are what the master's settings let minions do.
type permissions struct{ mayPublish, mayRun, mayGet acl.Table }

func (m *Master) readPermissions() error {
	cfg := m.Config
	for _, setting := range []struct {
		name  string
		value *data.Map
		table *acl.Table
	}{{"peer", cfg.Peer, &m.mayPublish}, {"peer_run", cfg.PeerRun, &m.mayRun}, {"mine_get", cfg.MineGet, &m.mayGet}} {
		table, key, err := acl.ParseTable(setting.value)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", cfg.Where(setting.name, key), setting.name, err)
		}
		*setting.table = table
	}
	return nil
}

func (m *Master) refuse(ctx context.Context, setting string, call *wire.PeerCall) error {
	id, function := AskerOf(ctx).Minion.ID, call.GetCall().GetFunction()
	m.log.Warn("refused a minion's call", "minion", id, "setting", setting, "function", wire.Clip(function, wire.MaxName))
	cause := fmt.Errorf("refused: the master's %s setting does not let %s make this call of %s", setting, id, function)
	return m.auditRefusal(ctx, &wire.JobRequest{Calls: []*wire.Call{call.GetCall()}, Target: call.GetTarget()}, nil, cause)
}

// publish runs a minion's job on its peers. It is allowed whole or refused whole.
func (m *Master) publish(ctx context.Context, call *wire.PeerCall) (*wire.PeerAnswer, error) {
	id, function := AskerOf(ctx).Minion.ID, call.GetCall().GetFunction()
	args, err := call.GetCall().Args()
	if err != nil {
		return nil, err
	}
	rights := acl.Rights{Rules: m.mayPublish.For(id), Signatures: m.signature}
	reach := rights.Reach(acl.Call{Function: function, Args: args})
	if id == "" || reach.Nowhere() || strings.HasPrefix(function, "publish.") { // A peer's rights are not passed on.
		return nil, m.refuse(ctx, "peer", call)
	}
	r, err := m.Resolve(ctx, call.GetTarget().Spec())
	if err != nil {
		return nil, err
	}
	may := reach.On(r.groups)
	if slices.ContainsFunc(r.Minions, func(minion *roster.Minion) bool { return !may(minion.Facts) }) {
		return nil, m.refuse(ctx, "peer", call)
	}
	timeout := cmp.Or(max(0, time.Duration(call.GetTimeoutMs())*time.Millisecond), m.Config.Timeout)
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	jid, outcomes, err := m.Gather(waiting, r, call.GetCall(), "peer:"+id, timeout)
	answer := &wire.PeerAnswer{Jid: jid, Outcomes: outcomes, Unknown: r.Unknown}
	if size := proto.Size(answer); size > wire.MaxValue {
		err = fmt.Errorf("job %s ran, but its returns take %d MiB, and the limit is %d MiB", jid, size>>20, wire.MaxValue>>20)
	}
	return answer, err
}

// Gather runs a call on the resolved minions, and returns an outcome for each, sorted by id.
// If ctx ends first, those without one are still running.
func (m *Master) Gather(ctx context.Context, r *Resolution, call *wire.Call, user string, timeout time.Duration) (jid string, _ []*wire.Outcome, err error) {
	if len(r.Match)+len(r.NoSuch) == 0 {
		return "", nil, nil
	}
	watch, err := m.Start(r, []*wire.Call{call}, user, timeout)
	if err != nil {
		return "", nil, err
	}
	defer watch.Close()
	byID := make(map[string]*wire.Outcome, len(r.Match))
	for _, id := range r.Match {
		byID[id] = &wire.Outcome{Id: id, Kind: wire.Outcome_RUNNING}
	}
	for err == nil {
		var outcomes []*wire.Outcome
		outcomes, err = watch.Next(ctx)
		for _, outcome := range outcomes {
			byID[outcome.GetId()] = outcome
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	byName := func(a, b *wire.Outcome) int { return strings.Compare(a.GetId(), b.GetId()) }
	return watch.JID, slices.SortedFunc(maps.Values(byID), byName), err
}

// runForPeer calls a runner for a minion.
func (m *Master) runForPeer(ctx context.Context, call *wire.PeerCall) (*wire.Result, error) {
	asker, function := AskerOf(ctx), call.GetCall().GetFunction()
	args, err := call.GetCall().Args()
	if err != nil {
		return nil, err
	}
	ofRunners := func(_, name string) []fn.Param { return m.signature(acl.Runner, name) }
	if !m.mayRun.For(asker.Minion.ID).For(function, args, ofRunners).Unconditional() {
		return nil, m.refuse(ctx, "peer_run", call)
	}
	asker.Timeout = time.Duration(call.GetTimeoutMs()) * time.Millisecond
	j, err := m.beginWaited(WithAsker(ctx, asker), Runner, call.GetCall())
	if err != nil {
		return nil, err
	}
	result, err := j.Run(ctx)
	return wire.NewResult(result, j.Env.Notices()), err
}
