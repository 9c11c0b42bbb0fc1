package main

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brine-fleet/brine/bench/swarm"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/uplink"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Each sender has several jobs that fire events one after another, within the default minion_event_rate.
const (
	eventSenders, jobsPerSender, eventsPerJob = 100, 20, 50

	benchEvents = eventSenders * jobsPerSender * eventsPerJob
)

// eventStream times minions' events from their links, through the store, to what state.event prints.
func (b *bench) eventStream(ctx context.Context) error {
	fleet, err := b.newFleet("events", b.bin, nil)
	if err != nil {
		return err
	}
	defer fleet.Close()
	if err := fleet.StartMaster(ctx); err != nil {
		return err
	}
	senders, err := signInSenders(ctx, fleet)
	for _, conn := range senders {
		defer conn.Close()
	}
	if err != nil {
		return err
	}

	listen := func(ctx context.Context) error {
		out, err := fleet.Command(ctx, "salt-run", "state.event", "bench/*", "after=oldest", "count="+strconv.Itoa(benchEvents)).Output()
		return errors.Join(err, checkHeard(out))
	}
	began := time.Now()
	all, firing := errgroup.WithContext(ctx)
	all.Go(func() error { return listen(firing) })
	for n := range eventSenders * jobsPerSender {
		all.Go(func() error { return fireInTurn(firing, senders[n%eventSenders], n) })
	}
	if err := all.Wait(); err != nil {
		return err
	}
	b.add(fmt.Sprintf("%d events from %d minions, each synced, and printed by `state.event`", benchEvents, eventSenders), perSecond(time.Since(began)), "")

	took, err := median(min(b.runs, 3), func() error { return listen(ctx) })
	if err == nil {
		b.add("The same, for a listener that resumes", perSecond(took), "")
	}
	return err
}

func perSecond(took time.Duration) string {
	return fmt.Sprintf("%.0f a second", benchEvents/took.Seconds())
}

func signInSenders(ctx context.Context, fleet *sandbox.Fleet) (senders []*link.Conn, err error) {
	shared, err := fleet.AddMinion("senders", nil)
	if err != nil {
		return nil, err
	}
	cfg, err := config.LoadMinion(shared.Dir, nil)
	for n := 0; err == nil && n < eventSenders; n++ {
		_, key, _ := ed25519.GenerateKey(nil) // It never fails.
		identity, err := link.NewIdentity(swarm.ID(n), key)
		if err != nil {
			return senders, err
		}
		conn, err := uplink.SignIn(ctx, uplink.NewDialer(cfg, identity, cfg.Masters[0], shared.Dir), &wire.EnrolRequest{Offer: true})
		if err != nil {
			return senders, err
		}
		conn.SetSilenceLimit(time.Hour) // It holds no session, so no heartbeat comes.
		senders = append(senders, conn)
	}
	return senders, err
}

func fireInTurn(ctx context.Context, conn *link.Conn, job int) error {
	for step := range eventsPerJob {
		event, err := wire.NewMinionEvent(fn.Event{Tag: fmt.Sprintf("bench/%d/%d", job, step), Data: data.MapOf("app", "shop", "version", "2.14.1", "healthy", true)})
		if err == nil {
			err = conn.FireEvent(ctx, event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkHeard wants each job's events once, and in the order that it fired them.
func checkHeard(out []byte) error {
	next, count := map[string]int{}, 0
	for line := range bytes.Lines(out) {
		tag, _, _ := bytes.Cut(line, []byte("\t"))
		job, step, _ := strings.Cut(strings.TrimPrefix(string(tag), "bench/"), "/")
		if step != strconv.Itoa(next[job]) {
			return fmt.Errorf("%s is out of order", tag)
		}
		next[job]++
		count++
	}
	if count != benchEvents {
		return fmt.Errorf("the listener printed %d events, not %d", count, benchEvents)
	}
	return nil
}
