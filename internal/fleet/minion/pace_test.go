package minion

import (
	"testing"
	"testing/synctest"
	"time"
)

type paceLog chan string

func (l paceLog) Busy()    { l <- "busy" }
func (l paceLog) Resting() { l <- "resting" }

func TestAMinionIsBusyOnlyWithALongJobAndRestsOnlyWithNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := make(paceLog, 10)
		after := func(d time.Duration, want string) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			var got []byte
			for len(log) > 0 {
				got = append(got, <-log...)
			}
			if string(got) != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		p := newPacer(log)
		p.jobBegan()
		after(busyAfter/2, "")
		p.jobEnded()
		after(restAfter, "resting")

		p.jobBegan()
		after(busyAfter, "busy")
		p.jobBegan()
		p.jobEnded()
		after(2*restAfter, "")
		p.jobEnded()
		after(restAfter, "resting")
	})
}
