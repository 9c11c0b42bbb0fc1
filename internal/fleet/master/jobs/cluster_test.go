package jobs

import (
	"testing"
	"time"
)

func TestMembersWithOneClockNeverShareAJid(t *testing.T) {
	now, seen := time.Now(), map[string]bool{}
	for member := range int64(3) {
		source := jidSource{member: member, members: 5}
		for range 100 {
			jid := source.next(now)
			if _, wellFormed := StartTime(jid); !wellFormed || seen[jid] {
				t.Fatalf("member %d gave %s", member, jid)
			}
			seen[jid] = true
		}
	}
}
