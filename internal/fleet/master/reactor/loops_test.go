package reactor

import (
	"fmt"
	"testing"
	"time"
)

// rounds returns how many times, of at most 100, some entries get to answer each other's jobs.
func rounds(pause time.Duration, entries ...string) int {
	l, now, cause := &loops{limit: 30}, time.Now(), ""
	for n := range 100 {
		from, verdict := l.admit(entries[n%len(entries)], cause, "web1", now)
		if verdict != proceed {
			return n
		}
		cause, now = fmt.Sprint(n), now.Add(pause)
		l.note(cause, from)
	}
	return 100
}

func TestALoopIsStoppedAtTheStatedRate(t *testing.T) {
	if got := rounds(time.Second, "a"); got != 31 {
		t.Errorf("a quick loop had %d rounds, want the first and 30 more", got)
	}
	if got := rounds(time.Millisecond, "a", "b"); got != 62 {
		t.Errorf("a loop through two files had %d rounds, want 62", got)
	}
	if got := rounds(3*time.Second, "a"); got != 100 {
		t.Errorf("a slow loop was stopped after %d rounds", got)
	}
}

func TestABurstIsNoLoop(t *testing.T) {
	l, now := &loops{limit: 30}, time.Now()
	wide, _ := l.admit("a", "", "", now)
	l.note("wide", wide)
	for n := range 10_000 {
		id := fmt.Sprint("web", n)
		for _, event := range [][2]string{{"", id}, {"", "chatty"}, {"wide", id}} { // A start, one minion's flood, and a second step.
			if _, verdict := l.admit("a", event[0], event[1], now); verdict != proceed {
				t.Fatalf("event %d of %q was stopped", n, event)
			}
		}
	}
}
