package consul_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/brine-fleet/brine/internal/engine/config"
)

func TestAnOutageIsLoggedOnceAndMadeGood(t *testing.T) {
	t.Parallel()
	m := newMaster(t, startAgent(t, "")).start()
	m.putAll(fleet(2, 1))
	m.awaitKeys(2)
	m.agent.Stop()
	m.putAll(fleet(3, 2))
	m.awaitLog("Consul is away")
	want := fleet(4, 3)
	m.putAll(want)
	m.holds(want)
	must(t, m.agent.Start())
	m.awaitLog("Consul is back")
	if lines := strings.Count(m.log(), "\n"); lines != 2 {
		t.Errorf("want two lines in the log, got:\n%s", m.log())
	}
	m.restart().holds(want)
}

func TestChangesDuringAnOutageOutliveARestart(t *testing.T) {
	t.Parallel()
	m := newMaster(t, startAgent(t, "")).start()
	m.putAll(map[string]string{"same": "old", "changed": "old", "deleted": "old", "late": "old"})
	m.awaitKeys(4)

	// The changes never reach Consul, which still holds all four old records.
	port := m.consul.Port
	m.consul.Port = portOf(serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	m.restart().putAll(map[string]string{"changed": "new"})
	must(t, m.Delete("deleted").Wait())

	m.consul.Port = port
	must(t, m.agent.Pause())
	m.restart().holds(nil)
	must(t, m.Delete("late").Wait())
	must(t, m.agent.Resume())
	until(t, "the records to be found", func() bool { return m.found.Load() == 1 })
	m.awaitKeys(1)
	m.keeps(map[string]string{"same": "old"})
}

func TestLostKeysAreWrittenAgainAndOthersLeftAlone(t *testing.T) {
	t.Parallel()
	m := newMaster(t, startAgent(t, ""))
	others := []string{"minions/web0/data", strings.TrimSuffix(m.prefix, "/") + "2/facts/web0/0.0"}
	for _, key := range append(others, m.prefix+"facts/stray/0.0") {
		_, err := m.agent.KV.Put(&api.KVPair{Key: key, Value: []byte("theirs")}, nil)
		must(t, err)
	}
	want := fleet(3, 1)
	m.start().putAll(want)
	m.awaitKeys(3)
	for _, tree := range []string{m.prefix + "facts/web1/", m.prefix} {
		_, err := m.agent.KV.DeleteTree(tree, nil)
		must(t, err)
		m.awaitKeys(3)
	}
	m.awaitLog("Consul has lost keys")
	m.restart().holds(want)
	for _, key := range others {
		if pair, _, err := m.agent.KV.Get(key, nil); pair == nil {
			t.Errorf("%s is gone: %v", key, err)
		}
	}
}

func TestDamagedRecordsAreUnknown(t *testing.T) {
	t.Parallel()
	m := newMaster(t, startAgent(t, "")).start()
	large := strings.Repeat("x", 300<<10)
	m.putAll(map[string]string{"altered": large, "cut": large, "whole": large})
	keys := m.awaitKeys(6)
	m.stop()
	_, err := m.agent.KV.Put(&api.KVPair{Key: keys[1], Value: []byte("other")}, nil)
	must(t, err)
	_, err = m.agent.KV.Delete(keys[3], nil)
	must(t, err)
	m.start().holds(map[string]string{"whole": large})
	m.awaitKeys(2)
}

func TestRecordsStayLocalUntilConsulHasThem(t *testing.T) {
	t.Parallel()
	m := newMaster(t, startAgent(t, ""))
	settings, want := m.consul, fleet(3, 1)
	m.consul = nil
	m.start().putAll(want)
	m.agent.Stop()
	m.consul = settings
	m.restart().keeps(want)

	must(t, m.agent.Start())
	m.awaitLog("Consul is back")
	m.restart().holds(want)
	m.agent.Stop()
	m.restart().holds(nil)
}

func TestATokenNeedsOnlyItsPrefix(t *testing.T) {
	t.Parallel()
	m := newMaster(t, startAgent(t, "management"))
	// Not the client's own types: they have fields that an older Consul refuses.
	_, err := m.agent.Raw.Write("/v1/acl/policy", map[string]string{"Name": "brine", "Rules": `key_prefix "brine/" { policy = "write" }`}, nil, nil)
	must(t, err)
	var token api.ACLToken
	_, err = m.agent.Raw.Write("/v1/acl/token", map[string]any{"Policies": []map[string]string{{"Name": "brine"}}}, &token, nil)
	must(t, err)
	want := fleet(2, 1)
	m.consul.Token = token.SecretID
	m.start().putAll(want)
	m.keeps(want)

	for bad, cause := range map[string]string{"": "Permission denied", "misspelt": "ACL not found"} {
		m.consul.Token = bad
		m.restart().putAll(map[string]string{"db1": "refused"})
		m.awaitLog(cause)
		m.holds(map[string]string{"db1": "refused"})
	}
	m.consul.Token = token.SecretID
	m.restart().holds(want)
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func portOf(server *httptest.Server) int { return server.Listener.Addr().(*net.TCPAddr).Port }

func TestOnlyTheConfigurationShapesARequest(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request went elsewhere") })
	for name, value := range map[string]string{
		"HTTP_ADDR": elsewhere.URL, "HTTP_TOKEN": "theirs", "HTTP_TOKEN_FILE": filepath.Join(t.TempDir(), "missing"),
		"HTTP_SSL": "true", "HTTP_AUTH": "a:b", "NAMESPACE": "theirs", "PARTITION": "theirs",
	} {
		t.Setenv("CONSUL_"+name, value)
	}
	for want, settings := range map[string]config.Consul{
		"keys=&separator=%2F [] []":                           {},
		"consistent=&dc=far&keys=&separator=%2F [hunter2] []": {Token: "hunter2", Datacenter: "far", Consistency: "consistent"},
		"keys=&separator=%2F&stale= [] []":                    {Consistency: "stale"},
	} {
		var got atomic.Value
		settings.Host, settings.Scheme = "127.0.0.1", "http"
		settings.Port = portOf(serve(t, func(w http.ResponseWriter, r *http.Request) {
			got.Store(fmt.Sprint(r.URL.RawQuery, " ", r.Header["X-Consul-Token"], r.Header["Authorization"]))
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		}))
		m := newMaster(t, nil)
		m.consul = &settings
		if m.start().awaitLog("redirect"); got.Load() != want {
			t.Errorf("got the request %q, want %q", got.Load(), want)
		}
	}
}

func TestTheTokenIsNeverLogged(t *testing.T) {
	t.Parallel()
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "no "+r.Header.Get("X-Consul-Token"), http.StatusForbidden)
	})
	m := newMaster(t, nil)
	m.consul = &config.Consul{Host: "127.0.0.1", Port: portOf(echo), Scheme: "http", Token: "hunter2"}
	m.start().putAll(fleet(1, 1))
	if m.stop(); strings.Contains(m.log(), "hunter2") || strings.Count(m.log(), "no [token]") != 2 {
		t.Errorf("the log is:\n%s", m.log())
	}
}

func TestCertificatesAreVerified(t *testing.T) {
	m := newMaster(t, startAgent(t, ""))
	t.Setenv("CONSUL_HTTP_SSL_VERIFY", "false")
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: fmt.Sprint("127.0.0.1:", m.agent.Port)}))
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	defer front.Close()
	m.consul.Scheme, m.consul.Port = "https", portOf(front)
	m.start().awaitLog("certificate signed by unknown authority")

	want := fleet(1, 1)
	m.consul.SkipVerify = true
	m.restart().putAll(want)
	m.consul.SkipVerify, m.consul.CAFile = false, filepath.Join(m.dir, "ca.pem")
	must(t, os.WriteFile(m.consul.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
	m.restart().holds(want)
	m.stop()
}

// BenchmarkTenThousandMinions reports when their writes end, when Consul has them, and how long a start takes.
func BenchmarkTenThousandMinions(b *testing.B) {
	m := newMaster(b, startAgent(b, ""))
	var acknowledged, written, loaded float64
	lap := func(total *float64, step func()) {
		before := b.Elapsed()
		step()
		*total += (b.Elapsed() - before).Seconds()
	}
	m.start()
	for size := 3000; b.Loop(); size++ {
		records := fleet(10000, size)
		lap(&acknowledged, func() { m.putAll(records) })
		lap(&written, m.stop)
		lap(&loaded, func() { m.start() })
		m.holds(records)
	}
	b.ReportMetric(acknowledged/float64(b.N), "s-acknowledged")
	b.ReportMetric((acknowledged+written)/float64(b.N), "s-in-consul")
	b.ReportMetric(loaded/float64(b.N), "s-to-start")
}
