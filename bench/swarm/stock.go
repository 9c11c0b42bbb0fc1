package swarm

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brine-fleet/brine/internal/builtin"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/stock/stocktest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// RunStock is Run for stand-ins that speak Salt's protocol. They share one RSA key and are thrifty
// with it, to leave the processors to the master, whose work is the same as for real ones.
//
// It writes a line to answers as they start. Then for each line of questions it writes how many sign-ins
// they have sent since the last, and the most that one has. It ends with questions.
func RunStock(ctx context.Context, dir string, first, count int, questions io.Reader, answers io.Writer) error {
	shared, err := config.LoadMinion(dir, nil)
	if err != nil {
		return err
	}
	identity, err := stocktest.NewIdentity()
	if err != nil {
		return err
	}
	hostGrains := builtin.Minion(shared).Core.Collect(ctx)
	hostGrains.Delete("id")
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	all, ctx := errgroup.WithContext(ctx)
	fmt.Fprintln(answers)
	minions := make([]*stocktest.Minion, count)
	for i := range minions {
		minions[i] = &stocktest.Minion{
			ID: ID(first + i), Address: shared.Masters[0], Identity: identity, Thrifty: true, ReconnectWait: time.Second,
			Grains: func() *data.Map { return madeUp{hostGrains, first + i}.Collect(ctx) },
		}
		all.Go(func() error { return minions[i].Run(ctx) })
	}
	go func() { // A read cannot be interrupted, so this ends with the process.
		defer cancel()
		reported := make([]int, count)
		for lines := bufio.NewScanner(questions); lines.Scan(); {
			total, most := 0, 0
			for i, m := range minions {
				since := m.SignIns() - reported[i]
				reported[i], total, most = reported[i]+since, total+since, max(most, since)
			}
			fmt.Fprintln(answers, total, most)
		}
	}()
	return all.Wait()
}
