package store

import (
	"errors"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// OpenThree returns the replicas of a new cluster, each followed by what follower returns for it.
func OpenThree(t *testing.T, follower func(int, *Store) func(Change)) (replicas [3]*Store) {
	t.Helper()
	var peers []string
	var held []net.Listener
	for range replicas {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		peers, held = append(peers, listener.Addr().String()), append(held, listener)
	}
	for i := range replicas {
		lone := open(t, t.TempDir())
		check(t, held[i].Close())
		s, err := OpenReplica(t.TempDir(), lone, Replication{
			Cluster: "test" + strconv.Itoa(held[0].Addr().(*net.TCPAddr).Port), Address: peers[i], Peers: peers, Interface: "127.0.0.1",
			Quorum: func() error { return nil }, Failed: func(error) {},
		}, quiet)
		check(t, err)
		t.Cleanup(s.Close)
		s.Follow(follower(i, s))
		replicas[i] = s
	}
	for _, s := range replicas {
		check(t, s.Sync(t.Context()))
	}
	return replicas
}

func TestABatchThatIsSentAgainIsStoredOnce(t *testing.T) {
	t.Parallel()
	w := OpenThree(t, func(int, *Store) func(Change) { return func(Change) {} })[0].Jobs.writer
	messages := w.messagesFor(write{subject: outcomesPrefix + "1", payload: noise(1, 2*chunkSize)})
	send := func(batch []*nats.Msg) uint64 {
		results := map[string]result{}
		check(t, w.publish(batch, true, 2*chunkSize, results))
		return results[batch[0].Subject].sequence
	}
	if first, second := send(messages), send(messages); first != 2 || second != 2 || messagesIn(t, w.store, jobsStream) != 2 {
		t.Errorf("the attempts ended at %d and %d, want two messages in all", first, second)
	}
}

func TestSeedingNeverUndoesTheClustersOwnChanges(t *testing.T) {
	t.Parallel()
	replicas, lone := OpenThree(t, func(int, *Store) func(Change) { return func(Change) {} }), open(t, t.TempDir())
	want := map[string]string{"changed": "new"}
	for i := range 2 * minBatch {
		want[strconv.Itoa(i)] = "key"
		check(t, putKey(lone, strconv.Itoa(i), "key").Wait())
	}
	check(t, putKey(lone, "changed", "old").Wait())
	check(t, putKey(lone, "deleted", "key").Wait())
	check(t, lone.Jobs.Record(&wire.JobRecord{Jid: "1"}))
	check(t, appendOutcome(lone, "1", "a", nil).Wait())
	check(t, putKey(replicas[1], "changed", "new").Wait())
	for range 2 {
		check(t, replicas[0].SeedTables(t.Context(), lone))
		check(t, replicas[0].SeedHistory(t.Context(), lone))
		check(t, replicas[1].Keys.Delete("deleted").Wait())
	}
	check(t, replicas[0].SeedTables(t.Context(), lone))
	check(t, replicas[2].Sync(t.Context()))
	wantKeys(t, replicas[2], want)
	if _, outcomes, err := replicas[2].Jobs.Read("1"); err != nil || len(outcomes) != 1 {
		t.Errorf("got %d outcomes and %v, want one", len(outcomes), err)
	}
}

func TestAnyMemberMaySweepAndOnlyOneAuditsEachStretch(t *testing.T) {
	t.Parallel()
	replicas := OpenThree(t, func(int, *Store) func(Change) { return func(Change) {} })
	recordJobs(t, replicas[0], "old", "out", "behind")
	check(t, replicas[1].Jobs.CatchUp())
	replicas[1].Jobs.limit.Age = time.Hour
	sweepTo(t, replicas[1], time.Now().Add(time.Hour), "out", "out")
	if left := jids(t, replicas[2]); len(left) != 1 {
		t.Errorf("another member has %v", left)
	}

	first, err := replicas[0].Audit.Advance(&wire.AuditBatch{Through: 1}, 0)
	check(t, err)
	if _, err := replicas[1].Audit.Advance(&wire.AuditBatch{Through: 1}, 0); !errors.Is(err, ErrConflict) {
		t.Errorf("a second batch for the same stretch gave %v", err)
	}
	_, err = replicas[1].Audit.Advance(&wire.AuditBatch{Through: 2}, first)
	check(t, err)
}
