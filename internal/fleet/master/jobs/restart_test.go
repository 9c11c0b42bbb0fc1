package jobs

import (
	"testing"
	"time"
)

func TestAnAnnouncedRestartKeepsAJobAlive(t *testing.T) {
	for name, c := range map[string]struct {
		events []event
		want   phase
		sends  int
	}{
		"running, and back with its return": {[]event{started, restarting, timePassed, connected, started, finished}, returned, 1},
		"running, and never back":           {[]event{started, restarting, absent}, lost, 1},
		"put off, and sent to the next":     {[]event{postponed, restarting, timePassed, connected, finished}, returned, 2},
		"put off, and never back":           {[]event{postponed, restarting, absent}, notConnected, 1},
		"unanswered, and in its journal":    {[]event{restarting, timePassed, started, finished}, returned, 1},
		"unanswered, and never back":        {[]event{restarting, absent}, lost, 1},
		"too late to put off":               {[]event{started, postponed, connected}, running, 1},
	} {
		l, sends := life{}, 0
		for hour, e := range append([]event{connected}, c.events...) {
			if l.step(e, time.Unix(int64(hour)*3600, 0), trialTimeout) == send {
				sends++
			}
		}
		if l.phase != c.want || sends != c.sends {
			t.Errorf("%s: phase %d after %d sends, want %d after %d", name, l.phase, sends, c.want, c.sends)
		}
	}
}
