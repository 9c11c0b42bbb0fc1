package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const keptJobs = 100_000

// fillJobs stores finished jobs of ten minions each, as a master would have, and returns their jids.
func fillJobs(dir string) (jids []string, err error) {
	s, err := store.Open(dir, store.Retention{}, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	defer s.Close()
	call, err := wire.NewCall("cmd.run", fn.Args{Positional: []data.Value{"uptime"}})
	var ids []string
	var outcomes []*wire.Outcome
	for i := range 10 {
		ids = append(ids, fmt.Sprint("web", i))
		result := wire.NewResult(fn.Result{Value: " 12:00:00 up 10 days,  1:23,  0 users,  load average: 0.00, 0.01, 0.05"}, nil)
		outcomes = append(outcomes, &wire.Outcome{Id: ids[i], Kind: wire.Outcome_RETURNED, Result: result})
	}
	var writes errgroup.Group
	writes.SetLimit(400) // They share syncs.
	for i, start := 0, time.Now().UTC().Add(-time.Hour); i < keptJobs; i++ {
		jid := strings.Replace(start.Add(time.Duration(i)*time.Millisecond).Format("20060102150405.000000"), ".", "", 1)
		jids = append(jids, jid)
		record := &wire.JobRecord{Jid: jid, Target: &wire.Target{Expr: "web*"}, Calls: []*wire.Call{call}, User: "root", Minions: ids, KeyTags: make([]uint64, len(ids))}
		writes.Go(func() error { return errors.Join(s.Jobs.Record(record), s.Jobs.Store(jid, outcomes)) })
	}
	return jids, errors.Join(err, writes.Wait())
}

// jobHistory times lookups, listings and the audit record on a master that has kept many jobs.
func (b *bench) jobHistory(ctx context.Context) error {
	fleet, err := b.newFleet("history", b.bin, &data.Map{})
	if err != nil {
		return err
	}
	defer fleet.Close()
	state := filepath.Join(fleet.Master.Dir, "var/lib/brine")
	jids, err := fillJobs(filepath.Join(state, "master/store"))
	if err == nil {
		err = fleet.StartMaster(ctx)
	}
	if err != nil {
		return err
	}
	// The first export also enters the jobs, which a master otherwise does as they end.
	export := check{command: []string{"salt-run", "audit.export"}, counts: map[string]int{`"kind": "job"`: keptJobs, `"kind": "outcomes"`: keptJobs}}
	began := time.Now()
	if err := export.run(ctx, fleet); err != nil {
		return err
	}
	b.add("Entering 100,000 jobs in the audit record", showTime(time.Since(began)), "")
	fleet.Master.Kill()
	began = time.Now()
	if err := fleet.StartMaster(ctx); err != nil {
		return err
	}
	started := time.Since(began)
	rss, rssErr := memory(fleet.Master.PID(), "VmRSS")
	disk, diskErr := diskUse(state)
	b.add("A master's start after a crash, with 100,000 jobs kept", fmt.Sprintf("%s; %s of memory, %s of disk", showTime(started), showMemory(rss), showMemory(float64(disk)/(1<<20))), "")

	next := 0
	took, err := median(b.runs, func() error { // Each is in another part of the store.
		next = (next + keptJobs*37/100 + 1) % keptJobs
		return check{command: []string{"salt-run", "jobs.lookup_jid", jids[next]}, counts: map[string]int{"load average": 10}}.run(ctx, fleet)
	})
	if err != nil {
		return err
	}
	b.add("`jobs.lookup_jid` among them", showTime(took), "")
	listing := func(count int, args ...string) check {
		return check{command: append([]string{"salt-run", "jobs.list_jobs"}, args...), counts: map[string]int{"StartTime": count}}
	}
	for _, each := range []struct {
		work string
		check
		runs int
	}{
		{"`jobs.lookup_jid` of an unknown jid", check{command: []string{"salt-run", "jobs.lookup_jid", "20200101000000000000"}, exit: 1}, b.runs},
		{"`jobs.list_jobs count=100`", listing(100, "count=100"), b.runs},
		{"A page of 100 from the middle", listing(100, "count=100", "before="+jids[keptJobs/2]), b.runs},
		{"`jobs.list_jobs`, all of them", listing(keptJobs), 1},
		{"`audit.export`, all of them", export, 1},
	} {
		if took, err = each.time(ctx, fleet, each.runs); err != nil {
			return err
		}
		b.add(each.work, showTime(took), "")
	}
	return errors.Join(rssErr, diskErr)
}
