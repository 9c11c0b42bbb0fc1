package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// clusterFleet connects every minion to the member that leads the job log, and then kills that one.
func (b *bench) clusterFleet(ctx context.Context) error {
	cluster, err := sandbox.NewCluster(filepath.Join(b.dir, "cluster"), b.bin, data.MapOf("auto_accept", true))
	if err != nil {
		return err
	}
	defer cluster.Close()
	if err := cluster.Start(ctx); err != nil {
		return err
	}
	victim, err := cluster.Leader(ctx, "JOBS")
	for n := 0; n < b.processes && err == nil; n++ {
		var minion *sandbox.Daemon
		if minion, err = cluster.AddMinion(fmt.Sprint("minion", n), victim, (victim+1)%3, (victim+2)%3); err == nil {
			err = minion.Start()
		}
	}
	if err != nil {
		return err
	}
	other := cluster.Members[(victim+1)%3]
	allAnswer := func() error {
		return other.Await(ctx, func(out string) bool { return strings.Count(out, "True") == b.processes }, "salt", "*", "test.ping")
	}
	if err := allAnswer(); err != nil {
		return err
	}
	took, err := pings(b.processes, "salt", "*").time(ctx, other, b.runs)
	if err != nil {
		return err
	}
	b.add(fmt.Sprintf("`test.ping` on %d minion processes, through another member of a cluster", b.processes), showTime(took), "")

	began := time.Now()
	cluster.Members[victim].Master.Kill()
	if err := allAnswer(); err != nil {
		return err
	}
	b.add("Their member, which leads the cluster, is killed: until all take a job elsewhere", showTime(time.Since(began)), "")
	return nil
}
