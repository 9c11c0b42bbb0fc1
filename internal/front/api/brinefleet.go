package api

import (
	"net/http"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A fleet is sent as rows, since on 10,000 minions the names of the fields would be most of it.
var fleetColumns = [...]string{"id", "connected", "facts", "os", "address", "version", "via", "last_seen"}

func fleetRow(m *wire.MinionSummary) data.Tuple {
	var seen data.Value
	if m.GetSeenMs() != 0 {
		seen = int(m.GetSeenMs() / 1000)
	}
	return data.Tuple{m.GetId(), m.GetConnected(), m.GetFacts(), m.GetOs(), m.GetAddress(), m.GetVersion(), m.GetVia(), seen}
}

func (s *Server) showFleet(r *request) error {
	stream, err := wire.NewOverviewClient(s.master).Fleet(r.ctx, &wire.Empty{})
	if err != nil {
		return err
	}
	first := true
	show := func(update *wire.FleetUpdate) *data.Map {
		shown, rows := &data.Map{}, &data.List{}
		if first {
			shown.Set("columns", data.ListOf(fleetColumns[:]...))
		}
		for _, minion := range update.GetMinions() {
			rows.Items = append(rows.Items, fleetRow(minion))
		}
		first = false
		shown.Update(data.MapOf("minions", rows, "gone", data.ListOf(update.GetGone()...)))
		return shown
	}
	if r.URL.Query().Get("watch") == "true" {
		return relay(r, stream, show)
	}
	whole, err := stream.Recv()
	if err != nil {
		return err
	}
	return r.send(http.StatusOK, show(whole))
}

func (s *Server) showMinion(r *request) error {
	detail, err := wire.NewOverviewClient(s.master).Describe(r.ctx, &wire.MinionName{Id: r.query("id")})
	if err != nil {
		return err
	}
	shown := &data.Map{}
	for i, value := range fleetRow(detail.GetSummary()) {
		shown.Set(fleetColumns[i], value)
	}
	var grains data.Value
	if len(detail.GetGrains()) > 0 {
		if grains, err = data.Unpack(detail.GetGrains()); err != nil {
			return err
		}
	}
	shown.Update(data.MapOf("fingerprint", link.Fingerprint(detail.GetKey()), "grains", grains))
	if at := detail.GetImportedMs(); at != 0 {
		shown.Set("imported_ms", int(at))
	}
	return r.send(http.StatusOK, shown)
}

func (r *request) query(name string) string { return wire.Text(r.URL.Query().Get(name)) }

func (s *Server) showTopology(r *request) error {
	root, err := wire.NewOverviewClient(s.master).Topology(r.ctx, &wire.Empty{})
	if err != nil {
		return err
	}
	return r.send(http.StatusOK, master.DescribeTree(root.GetId(), root.GetBelow(), true))
}

type targetFields struct {
	Expr      string `arg:"tgt,required"`
	Type      string `arg:"tgt_type" default:"glob"`
	Delimiter string `arg:"delimiter"`
}

func (t targetFields) target() *wire.Target {
	return &wire.Target{Type: wire.Text(t.Type), Expr: wire.Text(t.Expr), Delimiter: wire.Text(t.Delimiter)}
}

func showSelection(s *wire.Selection) *data.Map {
	return data.MapOf("match", data.ListOf(s.GetMatch()...), "unknown", data.ListOf(s.GetUnknown()...),
		"no_such", data.ListOf(s.GetNoSuch()...), "notices", data.ListOf(s.GetNotices()...))
}

func (s *Server) preview(r *request) error {
	body, err := bindBody[targetFields](r)
	if err != nil {
		return err
	}
	reply, err := s.control.Preview(r.ctx, &wire.PreviewRequest{Target: body.target()})
	if err != nil {
		return err
	}
	return r.send(http.StatusOK, showSelection(reply.GetSelection()))
}

func (s *Server) explainTarget(r *request) error {
	body, err := bindBody[struct {
		targetFields
		ID string `arg:"id,required"`
	}](r)
	if err != nil {
		return err
	}
	reply, err := s.control.Preview(r.ctx, &wire.PreviewRequest{Target: body.target(), Explain: wire.Text(body.ID)})
	if err != nil {
		return err
	}
	for _, each := range reply.GetExplanations() { // The master reads the id as a glob too.
		if each.GetId() == body.ID {
			terms := (&wire.Result{Value: each.GetData()}).Decode().Value
			return r.send(http.StatusOK, data.MapOf("id", each.GetId(), "text", each.GetText(), "explanation", terms))
		}
	}
	return fail(http.StatusNotFound, "id: %s", master.NoSuchNotice([]string{wire.Clip(body.ID, wire.MaxName)}))
}
