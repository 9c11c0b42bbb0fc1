package fleettest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/minion"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// patience is a wait that no passing test uses up.
const patience = 30 * time.Second

const (
	returned = wire.Outcome_RETURNED
	lost     = wire.Outcome_LOST
)

type kinds = map[string]wire.Outcome_Kind

// TestMain fails if a daemon that has stopped has left a goroutine behind.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // The slowest tests only wait for the daemons' timers. The command line still overrides it.
	code := m.Run()
	ours := regexp.MustCompile(`internal/fleet/(master|minion|store|link|stock)`)
	for deadline := time.Now().Add(patience); code == 0; time.Sleep(10 * time.Millisecond) {
		stacks := make([]byte, 1<<20)
		if stacks = stacks[:runtime.Stack(stacks, true)]; !ours.Match(stacks) {
			break
		}
		if time.Now().After(deadline) {
			fmt.Fprintf(os.Stderr, "goroutines are left:\n%s", stacks)
			code = 1
		}
	}
	os.Exit(code)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func receive[T any](t testing.TB, from <-chan T) (item T) {
	t.Helper()
	select {
	case item = <-from:
	case <-time.After(patience):
		t.Fatalf("gave up waiting for a %T", item)
	}
	return item
}

func pack(t testing.TB, v data.Value) []byte {
	packed, err := data.Pack(v)
	check(t, err)
	return packed
}

func writeFile(t testing.TB, dir, name, content string) {
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
}

// A transcript collects text from several goroutines.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (s *transcript) await(t testing.TB, text string) {
	t.Helper()
	eventually(t, fmt.Sprintf("%q is written", text), func() bool { return strings.Contains(s.String(), text) })
}

// background runs a daemon until stop is called or the test ends.
func background(t testing.TB, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		select {
		case err := <-ended:
			if err != nil {
				t.Error(err)
			}
		case <-time.After(patience):
			t.Error("a daemon did not stop")
		}
	})
	t.Cleanup(stop)
	return stop
}

type testMaster struct {
	*master.Master
	t    testing.TB
	dir  string
	stop func()

	log     transcript // its warnings
	runners fn.Registry
}

// startMaster starts a master with the given lines of configuration.
func startMaster(t testing.TB, settings ...string) *testMaster {
	m := &testMaster{t: t, dir: t.TempDir()}
	m.configure(settings...)
	m.start()
	return m
}

func (m *testMaster) configure(settings ...string) {
	writeFile(m.t, m.dir, "master", fmt.Sprintf("root_dir: %s\ninterface: 127.0.0.1\nret_port: 0\n%s\n", m.dir, strings.Join(settings, "\n")))
}

func (m *testMaster) start() {
	cfg, err := config.LoadMaster(m.dir)
	check(m.t, err)
	opened, err := master.Open(cfg, master.Parts{Modules: &fn.Registry{}, Runners: &m.runners},
		slog.New(slog.NewTextHandler(&m.log, &slog.HandlerOptions{Level: slog.LevelWarn})))
	check(m.t, err)
	m.Master = opened
	m.stop = background(m.t, func(ctx context.Context) error {
		defer opened.Close()
		return opened.Serve(ctx)
	})
}

func (m *testMaster) awaitPresence(id string, connected bool) {
	m.t.Helper()
	eventually(m.t, fmt.Sprintf("%s has connected=%v", id, connected), func() bool {
		minion := m.Roster.Get(id)
		return (minion != nil && minion.Session != nil) == connected
	})
}

// changeKey moves the key that id has in one state to another.
func (m *testMaster) changeKey(id string, from, to wire.KeyState) {
	m.t.Helper()
	var keys []*wire.Key
	eventually(m.t, fmt.Sprintf("%s has a key that is %v", id, from), func() bool {
		keys = slices.DeleteFunc(m.Keys.List(), func(k *wire.Key) bool { return k.GetId() != id || k.GetState() != from })
		return len(keys) == 1
	})
	_, err := m.ChangeKeys(keys, to, "tester")
	check(m.t, err)
}

func (m *testMaster) resolve(spec target.Spec) *master.Resolution {
	m.t.Helper()
	r, err := m.Resolve(patient(m.t), spec)
	check(m.t, err)
	return r
}

func compound(expr string) target.Spec { return target.Spec{Type: "compound", Expr: expr} }

func (m *testMaster) wantMatch(expr string, want ...string) {
	m.t.Helper()
	if r := m.resolve(compound(expr)); !slices.Equal(r.Match, want) {
		m.t.Errorf("%s selects %v (unknown: %v), want %v", expr, r.Match, r.Unknown, want)
	}
}

func callOf(t testing.TB, function, word string) []*wire.Call {
	call, err := wire.NewCall(function, fn.Args{Positional: []data.Value{word}})
	check(t, err)
	return []*wire.Call{call}
}

func (m *testMaster) send(r *master.Resolution, function, word string) *jobs.Watch {
	m.t.Helper()
	watch, err := m.Start(r, callOf(m.t, function, word), "tester", patience)
	check(m.t, err)
	return watch
}

func (m *testMaster) run(expr, function, word string) *jobs.Watch {
	m.t.Helper()
	return m.send(m.resolve(compound(expr)), function, word)
}

func kindsOf(outcomes []*wire.Outcome) kinds {
	found := kinds{}
	for _, outcome := range outcomes {
		found[outcome.GetId()] = outcome.GetKind()
	}
	return found
}

func (m *testMaster) want(watch *jobs.Watch, want kinds) (all []*wire.Outcome) {
	m.t.Helper()
	for ctx := patient(m.t); ; {
		outcomes, err := watch.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		check(m.t, err)
		all = append(all, outcomes...)
	}
	if got := kindsOf(all); len(all) != len(want) || !maps.Equal(got, want) {
		m.t.Fatalf("%d outcomes %v, want %v", len(all), got, want)
	}
	return all
}

func (m *testMaster) awaitLookup(jid string, want kinds) (outcomes []*wire.Outcome) {
	m.t.Helper()
	eventually(m.t, fmt.Sprintf("the job reads as %v", want), func() bool {
		var err error
		_, outcomes, err = m.Jobs.Lookup(jid)
		check(m.t, err)
		return maps.Equal(kindsOf(outcomes), want)
	})
	return outcomes
}

// A testMinion is a real daemon with a few functions of the test's own.
type testMinion struct {
	t       testing.TB
	dir     string
	log     transcript
	ran     transcript    // the word of each job that began, and a space
	release chan struct{} // ends test.wait
	stop    func()
}

func newMinion(t testing.TB, id, address, role string, settings ...string) *testMinion {
	m := &testMinion{t: t, dir: t.TempDir(), release: make(chan struct{})}
	host, port, err := net.SplitHostPort(address)
	check(t, err)
	writeFile(t, m.dir, "minion", fmt.Sprintf("root_dir: %s\nid: %s\nmaster: %s\nmaster_port: %s\nacceptance_wait_time: 0.05\n%s\n",
		m.dir, id, host, port, strings.Join(settings, "\n")))
	m.editRole(role)
	return m
}

func startMinion(t testing.TB, id, address, role string, settings ...string) *testMinion {
	m := newMinion(t, id, address, role, settings...)
	m.start()
	return m
}

// join starts a minion, accepts its key and waits for its session.
func (m *testMaster) join(id, role string) *testMinion { return m.joinAt(m.Address(), id, role) }

func (m *testMaster) joinAt(address, id, role string) *testMinion {
	joined := startMinion(m.t, id, address, role)
	m.changeKey(id, wire.KeyState_KEY_PENDING, wire.KeyState_KEY_ACCEPTED)
	m.awaitPresence(id, true)
	return joined
}

// editRole replaces the grains file behind the minion's back.
func (m *testMinion) editRole(role string) {
	writeFile(m.t, m.dir, "grains.new", "role: "+role+"\n")
	check(m.t, os.Rename(filepath.Join(m.dir, "grains.new"), filepath.Join(m.dir, "grains")))
}

type noCoreGrains struct{}

func (noCoreGrains) Collect(context.Context) *data.Map { return &data.Map{} }
func (noCoreGrains) Resolve(context.Context) bool      { return false }

type wordArgs struct {
	Word string `arg:"word,required" doc:"any text"`
}

func (m *testMinion) parts() minion.Parts {
	cfg, err := config.LoadMinion(m.dir, nil)
	check(m.t, err)
	functions := &fn.Registry{}
	fn.Add(functions, "test.echo", "Return the word.", func(_ context.Context, _ fn.Env, a wordArgs) (data.Value, error) {
		fmt.Fprint(&m.ran, a.Word, " ")
		return a.Word, nil
	})
	fn.Add(functions, "test.wait", "Return the word once released.", func(ctx context.Context, _ fn.Env, a wordArgs) (data.Value, error) {
		fmt.Fprint(&m.ran, a.Word, " ")
		select {
		case <-m.release:
		case <-ctx.Done():
		}
		return a.Word, ctx.Err()
	})
	fn.Add(functions, "test.ask", "Return the nodegroups once released.", func(ctx context.Context, env fn.Env, a wordArgs) (data.Value, error) {
		fmt.Fprint(&m.ran, a.Word, " ")
		<-m.release
		return env.Fleet().Nodegroups(ctx)
	})
	fn.Add(functions, "pillar.render", "Return the pillar of an environment.", func(ctx context.Context, env fn.Env, a wordArgs) (data.Value, error) {
		return env.Fleet().RenderPillar(ctx, fn.PillarRequest{Pillarenv: a.Word})
	})
	fn.Add(functions, "grains.role", "Set the role.", func(ctx context.Context, env fn.Env, a wordArgs) (data.Value, error) {
		return a.Word, env.EditGrains(ctx, func() (fn.GrainsEdit, error) {
			return fn.GrainsEdit{Set: data.MapOf("role", a.Word)}, nil
		})
	})
	return minion.Parts{Config: cfg, Functions: functions, Core: noCoreGrains{}}
}

func (m *testMinion) open() *minion.Daemon {
	daemon, err := minion.Open(m.t.Context(), m.parts(), slog.New(slog.NewTextHandler(&m.log, nil)))
	check(m.t, err)
	return daemon
}

func (m *testMinion) start() {
	daemon := m.open()
	m.stop = background(m.t, func(ctx context.Context) error { return daemon.Run(ctx, ctx) })
}

func (m *testMinion) wantRan(words ...string) {
	m.t.Helper()
	if got := strings.Fields(m.ran.String()); !slices.Equal(got, words) {
		m.t.Errorf("the minion ran %v, want %v", got, words)
	}
}
