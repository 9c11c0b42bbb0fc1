package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// largeOutput times the swarm's grains in each way of printing them.
func (b *bench) largeOutput(ctx context.Context) error {
	const runs = 1 // Each takes seconds.
	api, err := sandbox.NewConsole(b.dir, data.MapOf("alice", sandbox.AllRights()))
	if err != nil {
		return err
	}
	fleet, stop, err := b.startSwarm(ctx, "output-fleet", api.Settings, 0)
	if err != nil {
		return err
	}
	defer stop()
	for _, flags := range []string{"--out=json", "--out=yaml", "--out=json --static"} {
		items := check{command: append([]string{"salt", "*", "grains.items"}, strings.Fields(flags)...), counts: map[string]int{"kernelrelease": b.swarm}}
		took, err := items.time(ctx, fleet, runs)
		if err != nil {
			return err
		}
		b.add(fmt.Sprintf("`grains.items %s` on %d", flags, b.swarm), showTime(took), "")
	}

	c := &restClient{url: api.URL}
	defer c.CloseIdleConnections()
	if err := api.Start(ctx, fleet); err != nil {
		return err
	} else if err := c.logIn(ctx, "alice", api.Password); err != nil {
		return err
	}
	took, err := median(runs, func() error {
		text, _, err := c.post(ctx, "/", `[{"client": "local", "tgt": "*", "fun": "grains.items"}]`)
		if got := strings.Count(text, `"kernelrelease"`); err == nil && got != b.swarm {
			err = fmt.Errorf("REST gave the grains of %d minions, not %d", got, b.swarm)
		}
		return err
	})
	if err == nil {
		b.add("The same over REST", showTime(took), "")
	}
	return err
}
