package runners

import (
	"context"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerCluster(r *fn.Registry) {
	add(r, "cluster.status", "Show the cluster's members as this one sees them, and fail unless all is well.", clusterStatus)
}

func clusterStatus(ctx context.Context, e *Env, _ struct{}) (data.Value, error) {
	health, err := e.Master.ClusterHealth(ctx)
	if err != nil {
		return nil, err
	}
	var newest uint64
	for _, member := range health.Members {
		newest = max(newest, member.Pulse.GetApplied())
	}
	members := &data.Map{}
	for _, member := range health.Members {
		entry := data.MapOf("up", member.Fault == "")
		if p := member.Pulse; p != nil {
			entry.Update(data.MapOf("sessions", int(p.GetSessions()), "leads", data.ListOf(p.GetLeads()...),
				"lag", int(newest-p.GetApplied()), "version", p.GetVersion()))
		}
		members.Set(member.Address, entry)
	}
	cfg, healthy := e.Master.Config, len(health.Faults) == 0
	report := data.MapOf("cluster", cfg.ClusterID, "asked", cfg.ClusterAddress, "healthy", healthy, "members", members)
	if healthy {
		return report, nil
	}
	report.Set("faults", data.ListOf(health.Faults...))
	return fn.Result{Value: report, Retcode: 1}, nil
}
