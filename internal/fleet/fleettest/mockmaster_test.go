package fleettest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/minion"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const hour = int64(time.Hour / time.Millisecond)

// A mockMaster gives every key one standing, and hands each session to the test.
type mockMaster struct {
	wire.UnimplementedLinkServer
	t        testing.TB
	address  string
	identity *link.Identity
	state    wire.KeyState
	server   *link.Server
	cluster  string
	noQuorum atomic.Bool
	calls    atomic.Int32
	sessions chan *mockSession
}

func startMock(t testing.TB, state wire.KeyState) *mockMaster {
	identity, err := link.NewIdentity("master", newKey())
	check(t, err)
	return (&mockMaster{t: t, identity: identity, state: state, sessions: make(chan *mockSession)}).start()
}

func (m *mockMaster) start() *mockMaster {
	t := m.t
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	m.address = listener.Addr().String()
	m.server = link.NewServer(m.identity, patience, m, func(p *link.Peer, _ string) error {
		m.calls.Add(1)
		p.SetTrusted(true)
		return nil
	}, func(byte, net.Conn) {})
	t.Cleanup(m.server.Stop)
	go func() { _ = m.server.Serve(link.Owning(listener)) }()
	return m
}

func (m *mockMaster) Enrol(context.Context, *wire.EnrolRequest) (*wire.EnrolReply, error) {
	return &wire.EnrolReply{State: m.state, SilenceLimitMs: hour, Cluster: m.cluster}, nil
}

type mockSession struct {
	t        testing.TB
	master   *mockMaster
	stream   grpc.ServerStream
	hello    *wire.Hello
	messages chan *wire.FromMinion
}

func (m *mockMaster) Session(stream wire.Link_SessionServer) error {
	if m.noQuorum.Load() {
		return status.Error(codes.Unavailable, "no quorum")
	}
	s := &mockSession{t: m.t, master: m, stream: stream, messages: make(chan *wire.FromMinion, 100)}
	select {
	case m.sessions <- s:
	case <-stream.Context().Done():
	}
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		if request := message.GetRequest(); request != nil {
			s.send(&wire.FromMaster{Message: &wire.FromMaster_Reply{Reply: &wire.Reply{Serial: request.GetSerial()}}})
		} else {
			s.messages <- message
		}
	}
}

// welcome takes the next session, and tells it the time.
func (m *mockMaster) welcome(clockMs int64) *mockSession {
	s := receive(m.t, m.sessions)
	s.hello = s.next().GetHello()
	s.send(&wire.FromMaster{Message: &wire.FromMaster_Welcome{Welcome: &wire.Welcome{ClockMs: clockMs}}})
	return s
}

func (s *mockSession) send(message *wire.FromMaster) { check(s.t, s.stream.SendMsg(message)) }

func (s *mockSession) sendJob(job *wire.Job) {
	s.send(&wire.FromMaster{Message: &wire.FromMaster_Job{Job: job}})
}

func (s *mockSession) hangUp() { link.PeerOf(s.stream.Context()).Close() }

// next passes over acknowledgements, which depend on how busy the host is.
func (s *mockSession) next() *wire.FromMinion {
	s.t.Helper()
	for {
		if message := receive(s.t, s.messages); message.GetStarted() == "" {
			return message
		}
	}
}

func (s *mockSession) wantReturn(jid string) *wire.Return {
	s.t.Helper()
	message := s.next()
	if message.GetReturn().GetJid() != jid {
		s.t.Fatalf("got %v, want the return of %s", message, jid)
	}
	return message.GetReturn()
}

// acknowledge returns once the minion has taken the acknowledgement in.
func (s *mockSession) acknowledge(jid string) {
	s.t.Helper()
	s.send(&wire.FromMaster{Stored: []string{jid}})
	s.send(&wire.FromMaster{Message: &wire.FromMaster_Ping{Ping: &wire.Ping{Serial: 1}}})
	for message := s.next(); message.GetPong() != 1; message = s.next() {
		if message.GetReturn().GetJid() != jid {
			s.t.Fatalf("got %v, want a pong", message)
		}
	}
}

// jobOf returns a job for web1 whose jid is also its word.
func jobOf(t testing.TB, function, jid string) *wire.Job {
	return &wire.Job{Jid: jid, Recipient: "web1", ExpiresMs: hour, Calls: callOf(t, function, jid)}
}

func TestAJobRunsOnceHoweverOftenItIsDelivered(t *testing.T) {
	t.Parallel()
	mock := startMock(t, wire.KeyState_KEY_ACCEPTED)
	web1, job := startMinion(t, "web1", mock.address, "db"), jobOf(t, "test.wait", "once")
	refused := func(s *mockSession, job *wire.Job, reason string) {
		t.Helper()
		before := len(web1.log.String())
		s.sendJob(job)
		eventually(t, "the job is refused", func() bool { return strings.Contains(web1.log.String()[before:], reason) })
	}
	s := mock.welcome(0)
	s.sendJob(job)
	web1.ran.await(t, "once")
	refused(s, job, "has run before")
	close(web1.release)
	s.acknowledge(s.wantReturn("once").GetJid())
	refused(s, job, "has run before")

	web1.stop()
	web1.start()
	s = mock.welcome(0)
	refused(s, job, "has run before")

	s.hangUp()
	s = mock.welcome(hour)
	refused(s, job, "has expired")
	refused(s, jobOf(t, "test.echo", "expired"), "has expired")
	refused(s, &wire.Job{Jid: "other", Recipient: "web2", ExpiresMs: 2 * hour, Calls: job.GetCalls()}, "for another minion")
	web1.wantRan("once")
}

func TestAReturnIsHeldUntilItIsAcknowledged(t *testing.T) {
	t.Parallel()
	mock := startMock(t, wire.KeyState_KEY_ACCEPTED)
	web1 := startMinion(t, "web1", mock.address, "db")
	s := mock.welcome(0)
	s.sendJob(jobOf(t, "test.echo", "held"))
	s.wantReturn("held")
	s.send(&wire.FromMaster{Message: &wire.FromMaster_Resend{Resend: "held"}})
	s.wantReturn("held")
	web1.stop()
	web1.start()
	s = mock.welcome(0)
	if value := s.wantReturn("held").GetResult().Decode().Value; value != "held" {
		t.Errorf("after a restart the result is %v", value)
	}
	s.acknowledge("held")

	s.sendJob(jobOf(t, "test.wait", "long"))
	if message := receive(t, s.messages); message.GetStarted() != "long" {
		t.Errorf("got %v, want a slow job to be acknowledged", message)
	}
	s.hangUp()
	if s = mock.welcome(0); !slices.Equal(s.hello.GetRunning(), []string{"long"}) {
		t.Errorf("the hello lists %v", s.hello.GetRunning())
	}
	web1.stop()
	web1.start()
	if ret := mock.welcome(0).wantReturn("long"); ret.GetResult() != nil || ret.GetUnfinished() == "" {
		t.Errorf("a job that was cut short is reported as %v", ret)
	}
	web1.wantRan("held", "long")
}

func TestAMinionWithOtherGrainsSendsThemAndRunsNothing(t *testing.T) {
	t.Parallel()
	mock := startMock(t, wire.KeyState_KEY_ACCEPTED)
	web1, job := startMinion(t, "web1", mock.address, "db"), jobOf(t, "test.echo", "checked")
	s := mock.welcome(0)
	web1.editRole("web")
	job.GrainsHash = wire.GrainsHash(s.hello.GetGrains())
	s.sendJob(job)
	var packed []byte
	for message := s.next(); message.GetStale() != "checked"; message = s.next() {
		packed = message.GetGrains().GetGrains()
	}
	if grains, err := data.UnpackMap(packed); err != nil || grains.Value("role") != "web" {
		t.Errorf("the grains sent first are %v, %v", grains, err)
	}
	web1.wantRan()

	s.sendJob(jobOf(t, "test.echo", "checked"))
	web1.ran.await(t, "checked")
}

func TestAMasterWithAnotherKeyChangesNothing(t *testing.T) {
	t.Parallel()
	for _, state := range []wire.KeyState{wire.KeyState_KEY_ACCEPTED, wire.KeyState_KEY_REJECTED} {
		for _, byFinger := range []bool{false, true} {
			t.Run(fmt.Sprintf("%v, master_finger=%v", state, byFinger), func(t *testing.T) {
				genuine, impostor := startMock(t, wire.KeyState_KEY_ACCEPTED), startMock(t, state)
				setting, path := "", startRelay(t, genuine.address)
				if byFinger {
					setting = "master_finger: " + link.Fingerprint(genuine.identity.Public())
					path.lead(impostor.address)
				}
				web1 := startMinion(t, "web1", path.address, "db", setting)
				if !byFinger {
					genuine.welcome(0)
					path.lead(impostor.address)
				}
				web1.log.await(t, "does not match")
				path.lead(genuine.address)
				genuine.welcome(0).sendJob(jobOf(t, "test.echo", "genuine"))
				if web1.ran.await(t, "genuine"); impostor.calls.Load() > 0 {
					t.Error("the minion made a call to the impostor")
				}
			})
		}
	}
}

func TestAReturnIsHeldForTheMasterThatSentTheJob(t *testing.T) {
	t.Parallel()
	first, second := startMock(t, wire.KeyState_KEY_ACCEPTED), startMock(t, wire.KeyState_KEY_ACCEPTED)
	path := startRelay(t, first.address)
	web1 := startMinion(t, "web1", path.address, "db")
	s := first.welcome(0)
	s.sendJob(jobOf(t, "test.echo", "first"))
	s.wantReturn("first")
	web1.stop()

	pins, err := filepath.Glob(filepath.Join(web1.parts().Config.StateDir, "minion", "*.finger"))
	check(t, errors.Join(err, os.Remove(pins[0])))
	path.lead(second.address)
	web1.start()
	s = second.welcome(0)
	s.sendJob(jobOf(t, "test.echo", "second"))
	s.acknowledge(s.wantReturn("second").GetJid())
}

func TestARejectedMinionStops(t *testing.T) {
	t.Parallel()
	web1 := newMinion(t, "web1", startMock(t, wire.KeyState_KEY_REJECTED).address, "db")
	if err := web1.open().Run(patient(t), t.Context()); !errors.Is(err, minion.ErrRejected) {
		t.Errorf("got %v", err)
	}
}

func FuzzMinionHandlers(f *testing.F) {
	for _, message := range []*wire.FromMaster{
		{Message: &wire.FromMaster_Job{Job: jobOf(f, "test.echo", "../1")}},
		{Message: &wire.FromMaster_Job{Job: jobOf(f, "test.ehco", "2")}},
		{Message: &wire.FromMaster_Job{Job: &wire.Job{Recipient: "web1", ExpiresMs: hour}}},
		{Message: &wire.FromMaster_Job{Job: &wire.Job{Jid: "3", Recipient: "web1", ExpiresMs: hour, Calls: []*wire.Call{{Keyword: []byte{1}}, {}}}}},
		{Message: &wire.FromMaster_Reply{Reply: &wire.Reply{Serial: 9, Error: "no"}}},
		{Message: &wire.FromMaster_Ping{Ping: &wire.Ping{WantGrains: true}}},
		{Message: &wire.FromMaster_Resend{Resend: "4"}, Stored: []string{"", "4"}},
		{Message: &wire.FromMaster_Welcome{}},
	} {
		f.Add(encode(f, message))
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		message := &wire.FromMaster{}
		if proto.Unmarshal(encoded, message) != nil || message.GetJob().GetJid() == "still here" {
			return
		}
		mock := startMock(t, wire.KeyState_KEY_ACCEPTED)
		web1 := startMinion(t, "web1", mock.address, "db")
		s := mock.welcome(0)
		s.sendJob(jobOf(t, "test.wait", "still here"))
		web1.ran.await(t, "still here")
		s.send(message)
		s.send(&wire.FromMaster{Message: &wire.FromMaster_Ping{Ping: &wire.Ping{Serial: 1}}})
		eventually(t, "the minion answers a ping", func() bool { return s.next().GetPong() == 1 })
		close(web1.release)
		eventually(t, "the first job returns", func() bool { return s.next().GetReturn().GetJid() == "still here" })
	})
}
