package fleettest

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/stock/stocktest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// RSA keys are slow to make, so all tests share three: the master's, the usual minion's, and another.
var masterRSA, usualRSA, otherRSA = lazyIdentity(), lazyIdentity(), lazyIdentity()

func lazyIdentity() func() *stocktest.Identity {
	return sync.OnceValue(func() *stocktest.Identity {
		identity, err := stocktest.NewIdentity()
		if err != nil {
			panic(err)
		}
		return identity
	})
}

// startStockMaster starts a master that finds Salt's key, and accepts any minion unless settings say otherwise.
func startStockMaster(t testing.TB, settings ...string) *testMaster {
	m := &testMaster{t: t, dir: t.TempDir()}
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(masterRSA().Private)})
	m.write("etc/salt/pki/master/master.pem", string(key))
	m.write("pillar/top.sls", "base: {'*': [own]}")
	m.write("pillar/own.sls", "secret: of-{{ grains.id }}")
	m.write("master.d/stock.conf", "publish_port: 0\nstartup_grace: 0\n"+
		"pillar_roots: {base: ["+m.dir+"/pillar]}\nfile_roots: {base: ["+m.dir+"/files]}\n")
	if !slices.Contains(settings, "auto_accept: False") {
		settings = append(settings, "auto_accept: True")
	}
	fn.Add(&m.runners, "test.echo", "Return the word.", func(_ context.Context, _ fn.Env, a wordArgs) (data.Value, error) { return a.Word, nil })
	m.configure(settings...)
	m.start()
	return m
}

func (m *testMaster) write(name, content string) {
	check(m.t, os.MkdirAll(filepath.Dir(filepath.Join(m.dir, name)), 0o700))
	writeFile(m.t, m.dir, name, content)
}

// A stockMinion is a stand-in for Salt's.
type stockMinion struct {
	*stocktest.Minion
	t     testing.TB
	heard transcript // every publish that reached it, opened
	kill  func()
}

func (m *testMaster) newStock(id string) *stockMinion {
	s := &stockMinion{t: m.t, Minion: &stocktest.Minion{
		ID: id, Address: m.Address(), Identity: usualRSA(), MasterKey: &masterRSA().Private.PublicKey, AcceptanceWait: 20 * time.Millisecond,
	}}
	s.OnFrames = func(frames [][]byte) {
		envelope, _ := data.UnpackMap(frames[len(frames)-1])
		opened, _ := s.Credentials().Publish.Open("", stocktest.Bytes(envelope.Value("load")))
		_, _ = s.heard.Write(opened)
	}
	m.t.Cleanup(s.Close)
	return s
}

// runStock starts stand-ins, and waits until each is bound.
func (m *testMaster) runStock(minions ...*stockMinion) {
	m.t.Helper()
	for _, s := range minions {
		s.kill = background(m.t, s.Run)
	}
	for _, s := range minions {
		m.awaitPresence(s.ID, true)
	}
}

func (m *testMaster) joinStock(id string) *stockMinion {
	s := m.newStock(id)
	m.runStock(s)
	return s
}

// signedIn returns a stand-in that has signed in and done no more, as salt-call would.
func (m *testMaster) signedIn(id string) *stockMinion {
	s := m.newStock(id)
	check(m.t, s.SignIn(patient(m.t)))
	return s
}

// subscribe returns a new subscriber, and the probe that it is sent.
func (s *stockMinion) subscribe() (*stocktest.Subscriber, *data.Map) {
	s.t.Helper()
	subscriber, err := s.Subscribe(patient(s.t))
	check(s.t, err)
	s.t.Cleanup(subscriber.Close)
	return subscriber, s.next(subscriber)
}

func (s *stockMinion) next(subscriber *stocktest.Subscriber) *data.Map {
	s.t.Helper()
	job, err := subscriber.Next(patient(s.t))
	check(s.t, err)
	return job
}

// boundByHand returns a stand-in that is bound, and takes a job only when the test does.
func (m *testMaster) boundByHand(id string) (*stockMinion, *stocktest.Subscriber) {
	m.t.Helper()
	s := m.signedIn(id)
	subscriber, probe := s.subscribe()
	check(m.t, s.Answer(patient(m.t), probe))
	m.awaitPresence(id, true)
	return s, subscriber
}

func (s *stockMinion) ask(cmd string, pairs ...data.Value) data.Value {
	s.t.Helper()
	result, err := s.Send(patient(s.t), s.Load(cmd, pairs...))
	check(s.t, err)
	return result
}

// wantAnswer compares a request's result with Python's way of writing it.
func (s *stockMinion) wantAnswer(want, cmd string, pairs ...data.Value) {
	s.t.Helper()
	if got := data.Repr(s.ask(cmd, pairs...)); got != want {
		s.t.Errorf("%s %.200s: got %.200s, want %s", cmd, data.Repr(data.MapOf(pairs...)), got, want)
	}
}

// wantRefused fails unless the master hung up, or said "bad load".
func wantRefused(t testing.TB, what string, reply data.Value, err error) {
	t.Helper()
	if errors.Is(err, context.DeadlineExceeded) || err == nil && !data.Equal(reply, "bad load") {
		t.Errorf("%s: got %.100s, %v; want a refusal", what, data.Repr(reply), err)
	}
}

// sendBytes sends a request of any bytes on a connection of its own.
func (m *testMaster) sendBytes(request []byte) (data.Value, error) {
	return stocktest.Exchange(patient(m.t), m.Address(), request)
}

// eventsUntil returns all the events that the master has stored, up to the first with this tag.
func (m *testMaster) eventsUntil(from events.Position, tag string) (all []events.Event) {
	m.t.Helper()
	err := m.Events.Listen(patient(m.t), from, func(batch []events.Event) error {
		for _, event := range batch {
			if all = append(all, event); event.Tag == tag {
				return io.EOF
			}
		}
		return nil
	})
	if !errors.Is(err, io.EOF) {
		m.t.Fatalf("waiting for the event %s: %v", tag, err)
	}
	return all
}

func (m *testMaster) eventPosition() events.Position {
	position, err := m.Events.Position()
	check(m.t, err)
	return position
}
