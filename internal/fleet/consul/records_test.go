package consul_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// TestBothStoresKeepRecordsAlike runs one suite against the master's own store and against Consul.
func TestBothStoresKeepRecordsAlike(t *testing.T) {
	suite := map[string]func(*testing.T, *master){
		"writes to an id keep their order": writesKeepTheirOrder,
		"any id is its own key":            anyIDIsItsOwnKey,
		"large records are whole":          largeRecordsAreWhole,
		"many records are kept":            manyRecordsAreKept,
		"bad records are refused":          badRecordsAreRefused,
		"a visitor can stop a scan":        visitorCanStopAScan,
	}
	t.Parallel()
	for _, backend := range []string{"localfs", "consul"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			var agent *agent
			if backend == "consul" {
				agent = startAgent(t, "")
			}
			for name, test := range suite {
				t.Run(name, func(t *testing.T) { test(t, newMaster(t, agent).start()) })
			}
		})
	}
}

// keeps checks the records as they are, and after a restart.
func (m *master) keeps(want map[string]string) {
	m.t.Helper()
	m.holds(want)
	m.restart().holds(want)
}

func writesKeepTheirOrder(t *testing.T, m *master) {
	var writes []store.Pending
	for i := range 200 {
		record := facts(fmt.Sprint(i % 7))
		writes = append(writes, m.Delete("kept"), m.Put("kept", record), m.Put("gone", record), m.Delete("gone"))
	}
	for _, write := range append(writes, m.Delete("never there")) {
		must(t, write.Wait())
	}
	m.keeps(map[string]string{"kept": fmt.Sprint(199 % 7)})
}

func anyIDIsItsOwnKey(_ *testing.T, m *master) {
	want := map[string]string{}
	for _, id := range []string{"web", "web1", "WEB", "a.b", "a/b", "..", "*", ">", "a b", "a+b", "a%20b", "?x=1#", "né", strings.Repeat("&", 255)} {
		want[id] = "of " + id
	}
	m.putAll(want)
	m.keeps(want)
}

func largeRecordsAreWhole(_ *testing.T, m *master) {
	want := map[string]string{}
	for i, size := range []int{256<<10 - 4, 256<<10 - 3, 512 << 10, 1000 << 10, 1000 << 10} {
		want[fmt.Sprint(i)] = strings.Repeat("0123456", size)[i : i+size]
	}
	m.putAll(want)
	m.keeps(want)
	want["3"] = "small now"
	m.putAll(want)
	m.keeps(want)
}

func manyRecordsAreKept(_ *testing.T, m *master) {
	want := fleet(1000, 100)
	m.putAll(want)
	m.keeps(want)
}

func badRecordsAreRefused(t *testing.T, m *master) {
	want := map[string]string{"web1": "good"}
	m.putAll(want)
	for _, record := range []*wire.FactsRecord{{}, {Grains: bytes.Repeat([]byte{1}, 1<<20)}} {
		if m.Put("web1", record).Wait() == nil {
			t.Errorf("stored %d bytes of grains", len(record.GetGrains()))
		}
	}
	m.keeps(want)
}

func visitorCanStopAScan(t *testing.T, m *master) {
	m.putAll(fleet(3, 1))
	visits, stop := 0, errors.New("enough")
	if err := m.Each(func(string, []byte) error { visits++; return stop }); !errors.Is(err, stop) || visits != 1 {
		t.Errorf("got %v after %d visits", err, visits)
	}
}
