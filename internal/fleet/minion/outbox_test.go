package minion

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
)

func TestAnOutboxKeepsTheNewestInOrderUntilTheMasterIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		h, m, absent := &host{cfg: &config.Minion{Masters: []string{"master"}}, log: slog.New(slog.NewTextHandler(&log, nil))}, &master{}, &master{}
		a := &Agent{host: h, routes: &switchboard{line: []*route{{master: m}}}}
		box := &outbox{routines: &routines{host: h, agent: a, life: t.Context()}, what: "things"}
		var sent []int
		add := func(owner *master, n int) {
			box.add(owner, outboxBytes/4, func(context.Context, *master) error {
				if n == 8 {
					return errors.New("refused")
				}
				sent = append(sent, n)
				return nil
			})
		}
		for n := range 6 {
			add(nil, n)
		}
		add(absent, 6)
		add(nil, 7)
		add(nil, 8)
		add(nil, 9)
		time.Sleep(time.Hour)
		m.session.Store(&session{})
		time.Sleep(time.Hour)
		absent.session.Store(&session{})
		a.jobs.Wait() // An empty outbox has no goroutine.
		if !slices.Equal(sent, []int{7, 9, 6}) || !strings.Contains(log.String(), "dropped=6") || !strings.Contains(log.String(), "error=refused") {
			t.Errorf("sent %v, and logged:\n%s", sent, &log)
		}
	})
}
