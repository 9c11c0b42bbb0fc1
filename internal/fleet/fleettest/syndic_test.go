package fleettest

import (
	"bytes"
	"slices"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A boastfulSyndic has one minion, and answers for it and for others that are not its own.
type boastfulSyndic struct {
	jobs chan *wire.Forward
}

func (m *testMaster) joinBoastfully(id, own string, others ...string) boastfulSyndic {
	c := m.accepted(id)
	stream, err := wire.NewTreeClient(c.conn).Join(c.ctx)
	check(m.t, err)
	key := bytes.Repeat([]byte(own[len(own)-1:]), 32)
	check(m.t, stream.Send(&wire.FromBelow{Message: &wire.FromBelow_Members{Members: &wire.Members{
		MasterKey: key, Changed: []*wire.Member{{Id: own, Key: key, Minion: true, Presence: wire.Member_CONNECTED}},
	}}}))
	_, err = stream.Recv() // The welcome.
	check(m.t, err)

	var forged []*wire.Outcome
	for _, other := range append(others, own) {
		forged = append(forged, &wire.Outcome{Id: other, Kind: wire.Outcome_RETURNED, Result: &wire.Result{Value: pack(m.t, id)}})
	}
	s := boastfulSyndic{make(chan *wire.Forward, 1)}
	go func() {
		for message, err := stream.Recv(); err == nil; message, err = stream.Recv() {
			reply := &wire.FromBelow{Message: &wire.FromBelow_Answer{Answer: &wire.Answer{
				Serial: message.GetQuestion().GetSerial(), Match: others, Outcomes: forged,
			}}}
			if job := message.GetJob(); job != nil {
				s.jobs <- job
				reply.Message = &wire.FromBelow_Report{Report: &wire.Report{Jid: job.GetJid(), Outcomes: forged}}
			}
			_ = stream.Send(reply) // Recv ends the loop.
		}
	}()
	return s
}

// S02.
func TestASyndicSpeaksOnlyForItsOwnMinions(t *testing.T) {
	t.Parallel()
	m := startMaster(t, "order_masters: True")
	direct := m.join("direct", "web")
	east := m.joinBoastfully("east", "below1", "below2", "direct", "ghost")
	west := m.joinBoastfully("west", "below2", "below1", "direct", "ghost")

	m.wantMatch("*", "below1", "below2", "direct")
	m.wantMatch("G@role:db")

	watch := m.run("*", "test.wait", "real")
	if e, w := receive(t, east.jobs).GetIds(), receive(t, west.jobs).GetIds(); !slices.Equal(e, []string{"below1"}) || !slices.Equal(w, []string{"below2"}) {
		t.Errorf("the syndics got the job for %v and %v, want each its own minion", e, w)
	}
	m.awaitLookup(watch.JID, kinds{"below1": wire.Outcome_RETURNED, "below2": wire.Outcome_RETURNED, "direct": wire.Outcome_RUNNING})
	close(direct.release)
	authors := map[string]string{"below1": "east", "below2": "west", "direct": "real"}
	for _, outcome := range m.want(watch, kinds{"below1": wire.Outcome_RETURNED, "below2": wire.Outcome_RETURNED, "direct": wire.Outcome_RETURNED}) {
		if got := data.Str(outcome.GetResult().Decode().Value); got != authors[outcome.GetId()] {
			t.Errorf("%s returned what %s said", outcome.GetId(), got)
		}
	}
}

func TestASyndicsMalformedListIsRefused(t *testing.T) {
	t.Parallel()
	m := startMaster(t, "order_masters: True")
	c, key := m.accepted("east"), make([]byte, 32)
	for name, members := range map[string]*wire.Members{
		"no list":        nil,
		"a path as id":   {MasterKey: key, Changed: []*wire.Member{{Id: "../x", Key: key, Minion: true}}},
		"a short key":    {MasterKey: key, Changed: []*wire.Member{{Id: "x", Key: key[:3], Minion: true}}},
		"its own master": {MasterKey: m.Identity.Public()},
	} {
		err := c.call(wire.Tree_Join_FullMethodName, encode(t, &wire.FromBelow{Message: &wire.FromBelow_Members{Members: members}}))
		wantCode(t, name, err, codes.FailedPrecondition)
	}
	m.wantMatch("x")
}
