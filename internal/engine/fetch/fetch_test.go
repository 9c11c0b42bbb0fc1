package fetch_test

import (
	"encoding/pem"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fetch"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// site answers hello, or redirects to the URL in "to".
func site(t *testing.T, secure bool) *httptest.Server {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.FormValue("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		_, _ = io.WriteString(w, "hello"+r.Referer()+r.Header.Get("Proxy-Authorization"))
	}))
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, 0)
	if secure {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	return server
}

func get(t *testing.T, opts *data.Map, request fetch.Request) string {
	t.Helper()
	options, err := fetch.OptionsFrom(opts)
	if err != nil {
		return err.Error()
	}
	response, err := fetch.Do(t.Context(), options, request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return string(body)
}

func TestCertificatesAreCheckedExceptForOneDestination(t *testing.T) {
	first, second, plain := site(t, true), site(t, true), site(t, false)
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: first.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		opts    *data.Map
		request fetch.Request
		want    string
	}{
		"untrusted":           {nil, fetch.Request{URL: first.URL}, "unknown authority"},
		"no global exception": {data.MapOf("verify_ssl", false), fetch.Request{URL: first.URL}, "unknown authority"},
		"trusted":             {data.MapOf("ca_bundle", bundle), fetch.Request{URL: first.URL}, "hello"},
		"exception":           {nil, fetch.Request{URL: first.URL + "?to=/here", Unverified: true}, "hello"},
		"redirect elsewhere":  {nil, fetch.Request{URL: first.URL + "?to=" + second.URL, Unverified: true}, "unknown authority"},
		"redirect to HTTP":    {nil, fetch.Request{URL: first.URL + "?to=" + plain.URL, Unverified: true}, "plain HTTP"},
		"large body":          {data.MapOf("http_max_body", 4), fetch.Request{URL: plain.URL}, "too large"},
		"bad option":          {data.MapOf("proxy_port", "x"), fetch.Request{URL: plain.URL}, "want a whole number"},
	} {
		if got := get(t, c.opts, c.request); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: got %q, want it to end with %q", name, got, c.want)
		}
	}
}

func TestErrorsHoldNoCredentials(t *testing.T) {
	host := site(t, true).Listener.Addr().String()
	for _, address := range []string{"https://me:s3cret@" + host, "https://s3cret@" + host, "https://" + host + "?token=s3cret", "https://me:s3cret%zz@" + host, "https://me:s3cret/x@" + host} {
		if got := get(t, nil, fetch.Request{URL: address}); strings.Contains(got, "s3cret") || !strings.Contains(got, host) {
			t.Errorf("%s: got %q", address, got)
		}
	}
}

func TestProxyCarriesTheRequest(t *testing.T) {
	t.Setenv("NO_PROXY", "")
	host, port, _ := net.SplitHostPort(site(t, false).Listener.Addr().String())
	opts := data.MapOf("proxy_host", host, "proxy_port", port, "proxy_username", "me", "proxy_password", "pw")
	if got := get(t, opts, fetch.Request{URL: "http://files.invalid/"}); got != "helloBasic bWU6cHc=" {
		t.Errorf("got %q", got)
	}
}

func TestARedirectElsewhereTakesNoToken(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		w.Header().Set("Heard", r.Header.Get("Private-Token")+r.Header.Get("Authorization")+r.Header.Get("If-None-Match"))
	}
	first, second := httptest.NewServer(http.HandlerFunc(echo)), httptest.NewServer(http.HandlerFunc(echo))
	defer first.Close()
	defer second.Close()
	options, _ := fetch.OptionsFrom(nil)
	for to, want := range map[string]string{first.URL: "secret-login-tag", second.URL: "tag"} {
		response, err := fetch.Do(t.Context(), options, fetch.Request{
			URL: first.URL + "?to=" + to, Header: http.Header{"private-token": {"secret-"}, "Authorization": {"login-"}, "If-None-Match": {"tag"}},
		})
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.Header.Get("Heard") != want {
			t.Errorf("%s heard %q, want %q", to, response.Header.Get("Heard"), want)
		}
	}
}
