package service

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

const (
	// fleetPoll gathers minions that come or go together into one update.
	fleetPoll = 500 * time.Millisecond
	// fleetHeartbeat lets a client tell a quiet fleet from a lost master.
	fleetHeartbeat = 4 * time.Second
)

// overview is the Overview service.
type overview struct {
	wire.UnimplementedOverviewServer
	master *master.Master
}

// rights returns what tells whether the asker may know of a minion, and whether they may read its grains.
func (o *overview) rights(ctx context.Context) (sees, reads func(target.Facts) bool) {
	u := master.AskerOf(ctx).Limited
	if u == nil {
		all := func(target.Facts) bool { return true }
		return all, all
	}
	u, err := o.master.Access.Again(u) // A stream outlives edits of the rules.
	if err != nil {                    // The gate is about to end it.
		none := func(target.Facts) bool { return false }
		return none, none
	}
	groups := o.master.Nodegroups()
	return u.Anything().On(groups), u.Plain("", "grains.items").On(groups)
}

func (o *overview) look(ctx context.Context) (master.Overview, error) {
	now, err := o.master.Overview(ctx)
	if err != nil {
		return now, status.Error(codes.Unavailable, wire.Text(err.Error()))
	}
	return now, nil
}

// Fleet queues nothing: a slow reader gets the difference from what it was last sent.
func (o *overview) Fleet(_ *wire.Empty, stream wire.Overview_FleetServer) error {
	ctx := stream.Context()
	var last master.Overview
	var sent time.Time
	told := map[string]toldOf{}
	for poll := time.Tick(fleetPoll); ; {
		now, err := o.look(ctx)
		// The heartbeat looks afresh too, since an edit of the configuration can change the asker's rights.
		if err == nil && (now != last || time.Since(sent) > fleetHeartbeat) {
			last, sent = now, time.Now()
			err = stream.Send(o.news(ctx, now, told))
		}
		if err != nil {
			return err
		}
		select {
		case <-poll:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// toldOf is what a client was last sent about a minion, and what that was made from.
type toldOf struct {
	minion   *roster.Minion
	readable bool
	summary  *wire.MinionSummary
}

// news returns how the fleet differs from what a client has been told, and brings told up to date.
func (o *overview) news(ctx context.Context, now master.Overview, told map[string]toldOf) *wire.FleetUpdate {
	update := &wire.FleetUpdate{}
	sees, reads := o.rights(ctx)
	for id := range told {
		if minion := now.Get(id); minion == nil || !sees(minion.Facts) {
			update.Gone = append(update.Gone, id)
			delete(told, id)
		}
	}
	for _, minion := range now.Minions() {
		was, readable := told[minion.ID], reads(minion.Facts)
		if (was.minion == minion && was.readable == readable) || !sees(minion.Facts) {
			continue
		}
		summary := master.Summarize(minion)
		if !readable {
			summary.Os = ""
		}
		if told[minion.ID] = (toldOf{minion, readable, summary}); was.summary == nil || !proto.Equal(was.summary, summary) {
			update.Minions = append(update.Minions, summary)
		}
	}
	return update
}

func (o *overview) Describe(ctx context.Context, name *wire.MinionName) (*wire.MinionDetail, error) {
	now, err := o.look(ctx)
	if err != nil {
		return nil, err
	}
	id := wire.Clip(name.GetId(), wire.MaxName)
	minion := now.Get(name.GetId())
	switch sees, reads := o.rights(ctx); {
	case minion == nil || !sees(minion.Facts):
		return nil, status.Error(codes.NotFound, master.NoSuchNotice([]string{id}))
	case !reads(minion.Facts):
		entry := &wire.AuditEntry{Calls: []*wire.Call{{Function: "grains.items"}}, Minions: []string{id}}
		return nil, asStatus(o.master.Deny(master.AskerOf(ctx).Limited, entry, "read the grains of "+id, "that takes the right to run grains.items there"))
	}
	detail := &wire.MinionDetail{Summary: master.Summarize(minion), Key: o.master.Keys.Current(minion.ID, minion.Key)}
	if !minion.Imported.IsZero() {
		detail.ImportedMs = minion.Imported.UnixMilli()
	}
	if minion.Grains != nil {
		detail.Grains, err = data.Pack(minion.Grains)
	}
	return detail, asStatus(err)
}

func (o *overview) Topology(ctx context.Context, _ *wire.Empty) (*wire.Node, error) {
	nodes := o.master.Survey(ctx)
	now, err := o.look(ctx)
	if err != nil {
		return nil, err
	}
	if u := master.AskerOf(ctx).Limited; u != nil && !u.Anything().Everywhere() {
		sees, _ := o.rights(ctx)
		nodes = prune(nodes, func(id string) bool { minion := now.Get(id); return minion != nil && sees(minion.Facts) })
	}
	return &wire.Node{Id: o.master.Name(), Below: nodes}, nil
}

// prune keeps some minions, and the syndics that lead to them.
func prune(nodes []*wire.Node, keep func(id string) bool) []*wire.Node {
	return slices.DeleteFunc(nodes, func(node *wire.Node) bool {
		if !node.GetSyndic() {
			return !keep(node.GetId())
		}
		node.Below = prune(node.GetBelow(), keep)
		return len(node.GetBelow()) == 0
	})
}
