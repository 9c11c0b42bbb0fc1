package consul_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/consul"
	"github.com/brine-fleet/brine/internal/fleet/consul/consultest"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

type agent = consultest.Agent

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func until(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func startAgent(t testing.TB, token string) *agent {
	t.Helper()
	if _, err := exec.LookPath("consul"); err != nil {
		t.Skip("consul is not installed")
	}
	a, err := consultest.New(t.TempDir(), token)
	must(t, err)
	t.Cleanup(a.Stop)
	must(t, a.Start())
	return a
}

// A master is the part of one that keeps facts: in its own store, unless it has a Consul.
type master struct {
	store.Records
	t      testing.TB
	dir    string
	agent  *agent
	consul *config.Consul
	prefix string
	found  atomic.Int32
	stop   func()
}

func newMaster(t testing.TB, a *agent) *master {
	t.Helper()
	m := &master{t: t, dir: t.TempDir(), agent: a, prefix: "brine/" + strings.ReplaceAll(t.Name(), "/", "-") + "/", stop: func() {}}
	if a != nil {
		m.consul = &config.Consul{Host: "127.0.0.1", Port: a.Port, Scheme: "http"}
	}
	t.Cleanup(func() { m.stop() })
	return m
}

func (m *master) start() *master {
	m.t.Helper()
	file, err := os.Create(filepath.Join(m.dir, "log"))
	must(m.t, err)
	log := slog.New(slog.NewTextHandler(file, nil))
	local, err := store.Open(filepath.Join(m.dir, "store"), store.Retention{}, log)
	must(m.t, err)
	m.Records = local.Facts
	stopCache := func() {}
	if m.consul != nil {
		stopCache = m.startCache(log)
	}
	m.stop = sync.OnceFunc(func() {
		stopCache()
		local.Close()
		must(m.t, file.Close())
	})
	return m
}

func (m *master) startCache(log *slog.Logger) (stop func()) {
	m.t.Helper()
	cache, err := consul.New(*m.consul, m.prefix, log)
	must(m.t, err)
	m.Records, err = cache.Table("facts", m.Records)
	must(m.t, err)
	ctx, cancel := context.WithCancel(m.t.Context())
	cache.Load(ctx)
	var running sync.WaitGroup
	running.Go(func() { cache.Run(ctx, func() { m.found.Add(1) }) })
	return func() {
		cancel()
		running.Wait()
		cache.Close()
	}
}

func (m *master) restart() *master {
	m.t.Helper()
	m.stop()
	return m.start()
}

func facts(grains string) *wire.FactsRecord { return &wire.FactsRecord{Grains: []byte(grains)} }

func fleet(minions, size int) map[string]string {
	records := map[string]string{}
	for i := range minions {
		records[fmt.Sprint("web", i)] = fmt.Sprintf("%0*d", size, i)
	}
	return records
}

func (m *master) putAll(records map[string]string) {
	m.t.Helper()
	var writes []store.Pending
	for id, grains := range records {
		writes = append(writes, m.Put(id, facts(grains)))
	}
	for _, write := range writes {
		must(m.t, write.Wait())
	}
}

func (m *master) holds(want map[string]string) {
	m.t.Helper()
	records, err := store.Load[wire.FactsRecord](m)
	must(m.t, err)
	if !maps.EqualFunc(records, want, func(r *wire.FactsRecord, grains string) bool { return string(r.GetGrains()) == grains }) {
		m.t.Fatalf("the records of %.200q are not those wanted, of %.200q\n%s", slices.Sorted(maps.Keys(records)), slices.Sorted(maps.Keys(want)), m.log())
	}
}

func (m *master) log() string {
	text, err := os.ReadFile(filepath.Join(m.dir, "log"))
	must(m.t, err)
	return string(text)
}

func (m *master) awaitLog(text string) {
	m.t.Helper()
	until(m.t, "the log to say "+text, func() bool { return strings.Contains(m.log(), text) })
}

func (m *master) awaitKeys(count int) (keys []string) {
	m.t.Helper()
	until(m.t, fmt.Sprint(count, " keys"), func() bool {
		var err error
		keys, _, err = m.agent.KV.Keys(m.prefix, "", nil)
		return err == nil && len(keys) == count
	})
	return keys
}
