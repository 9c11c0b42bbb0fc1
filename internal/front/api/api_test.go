package api

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/front/service"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load reads a master file with that rest_cherrypy section, in which DIR is the folder that it returns.
func load(t testing.TB, section string) (dir string, master *config.Master, cfg *config.API, err error) {
	t.Helper()
	dir = t.TempDir()
	text := "root_dir: DIR\nnetapi_enable_clients: [local, local_batch, runner, wheel, wheel_async]\nrest_cherrypy:\n  " + strings.ReplaceAll(section, "; ", "\n  ")
	must(t, os.WriteFile(filepath.Join(dir, "master"), []byte(strings.ReplaceAll(text, "DIR", dir)), 0o600))
	master, err = config.LoadMaster(dir)
	must(t, err)
	cfg, err = config.LoadAPI(master)
	return dir, master, cfg, err
}

// alone returns a server whose master is not running.
func alone(t testing.TB, section string) (s *Server, dir string) {
	t.Helper()
	dir, master, cfg, err := load(t, "port: 1; host: 127.0.0.1; disable_ssl: true; "+section)
	must(t, err)
	conn, err := service.DialPublic(master)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	s, err = New(cfg, conn, slog.New(slog.DiscardHandler))
	must(t, err)
	return s, dir
}

// ask sends a request such as "GET /". headers alternate names and values.
func (s *Server) ask(line, body string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(line, " ")
	request, reply := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	s.ServeHTTP(reply, request)
	return reply
}

func want(t *testing.T, what string, reply *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	if reply.Code != status || !strings.Contains(reply.Body.String(), text) {
		t.Errorf("%.100s: got %d %.300s, want %d %s", what, reply.Code, reply.Body, status, text)
	}
}

func TestBadSettingsAreExplained(t *testing.T) {
	for section, problem := range map[string]string{
		"":                     "rest_cherrypy is not set",
		"disable_ssl: true":    "master:3: rest_cherrypy: port: it is not set",
		"port: 8000":           "set ssl_crt and ssl_key",
		"host: x; port: 99999": "master:5: rest_cherrypy: port: got 99999",
		"port: 1; disable_ssl: true; cors_origin: '*'":    "master:6: rest_cherrypy: cors_origin: got \"*\"",
		"port: 1; disable_ssl: true; static_path: '/{x}'": "static_path: got",
	} {
		if _, _, _, err := load(t, section); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("%s: got %v, want %s", section, err, problem)
		}
	}
	_, _, cfg, err := load(t, "port: 1; disable_ssl: true; thread_pool: 9; statik: /srv; app_path: /static")
	if must(t, err); len(cfg.Warnings) != 1 || !strings.Contains(cfg.Warnings[0], `did you mean "static"?`) {
		t.Errorf("warnings: %q", cfg.Warnings)
	}
	if _, err := New(cfg, nil, nil); err == nil {
		t.Error("two routes share a path")
	}
}

func TestMistakesAreNamed(t *testing.T) {
	s, _ := alone(t, "max_request_body_size: 4096")
	const ping = `"client": "local", "tgt": "*", "fun": "test.ping"`
	bomb := []byte("a: &a [x,x,x,x,x,x,x,x,x]\n")
	for name := 'b'; name < 'm'; name++ {
		bomb = fmt.Appendf(bomb, "%c: &%[1]c [%s]\n", name, strings.Repeat("*"+string(name-1)+",", 9))
	}
	for _, c := range []struct {
		kind, body string
		status     int
		text       string
	}{
		{jsonType, `{"client": `, 400, "Invalid JSON document: line 1"},
		{jsonType, strings.Repeat("[", 4000), 400, "nested"},
		{jsonType, strings.Repeat(" ", 4097), 413, "max_request_body_size"},
		{jsonType, ``, 400, "empty"},
		{jsonType, `[]`, 400, "0 commands"},
		{jsonType, `[5]`, 400, "got int"},
		{yamlType, "a: [", 400, "Invalid YAML document"},
		{yamlType, string(bomb), 400, "Invalid YAML document"},
		{formType, "password=%zz", 400, "Invalid form"},
		{formType, "client=local&tgt=a&fun=a.b&delimiter=%ff", 400, "UTF-8"},
		{"image/png", "x", 415, "image/png"},
		{jsonType, `{}`, 400, "No client specified"},
		{jsonType, `{"client": "zzz"}`, 400, "Invalid client specified: 'zzz'"},
		{jsonType, `{"client": "ssh"}`, 400, "Client disabled: 'ssh'"},
		{jsonType, `{"client": "local_async"}`, 400, "Add to 'netapi_enable_clients'"},
		{jsonType, `{"client": "local"}`, 400, "missing required argument"},
		{jsonType, `{"client": "runner"}`, 400, "fun: want"},
		{jsonType, `[{` + ping + `}, {` + ping + `, "kwarg": 5}]`, 400, "command 2: local: kwarg: got int"},
		{jsonType, `{` + ping + `, "bacth": 1}`, 400, `did you mean \"batch\"`},
		{jsonType, `{` + ping + `, "batch": ""}`, 400, "batch: the value is empty"},
		{jsonType, `{` + ping + `, "tgt_type": "list", "expr_form": "glob"}`, 400, "twice"},
		{jsonType, `{"client": "wheel_async", "fun": "key.gen_accept"}`, 400, "needs the wheel client"},
		{jsonType, `{` + ping + `, "password": ["x"]}`, 400, "password: got list"},
		{textType, `{` + ping + `, "batch": null}`, 401, "No authentication credentials given"},
		{formType, `{` + ping + `}`, 401, "No authentication credentials given"},
	} {
		want(t, c.body, s.ask("POST /run", c.body, "Content-Type", c.kind), c.status, c.text)
	}
	want(t, "a path", s.ask("GET /nope", ""), 404, "The path '/nope' was not found.")
	want(t, "a method", s.ask("GET /run", ""), 405, "takes POST")
}

func TestStrangersLargeBodiesTakeTurns(t *testing.T) {
	s, _ := alone(t, "client_timeout: 0.1")
	small := strings.Repeat(" ", smallBody-2) + "{}"
	var stalled sync.WaitGroup
	var senders []io.Closer
	for range maxLargeBodies {
		body, sender := io.Pipe()
		stalled.Go(func() { s.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/login", body)) })
		_, err := io.WriteString(sender, small+"  ") // The last byte is read only in a turn.
		must(t, err)
		senders = append(senders, sender)
	}
	want(t, "a small body", s.ask("POST /login", small), 401, "No authentication credentials")
	want(t, "a large body", s.ask("POST /login", small+" "), 503, "8 other bodies of over 16 KiB")
	want(t, "one that needs a token", s.ask("POST /", small+" "), 401, "No permission")
	for _, sender := range senders {
		must(t, sender.Close())
	}
	stalled.Wait()
	want(t, "a large body afterwards", s.ask("POST /login", small+" "), 401, "No authentication credentials")
}

func TestRepliesAreOfTheTypeAskedFor(t *testing.T) {
	s, _ := alone(t, "")
	for accept, text := range map[string]string{
		"": `"return": "Welcome"`, "text/html,*/*;q=0.8": `"return": "Welcome"`, yamlType + ";q=0.5, application/json": `"return": "Welcome"`,
		yamlType: "return: Welcome", "*/*, " + yamlType: "return: Welcome",
	} {
		want(t, accept, s.ask("GET /", "", "Accept", accept), 200, text)
	}
	want(t, "html", s.ask("GET /", "", "Accept", "text/html"), 406, "Accept")
}

func TestOneMinionsReturnCannotSpoilAReply(t *testing.T) {
	var deep data.Value
	for range data.MaxDepth {
		deep = data.ListOf(deep)
	}
	for _, odd := range []data.Value{deep, math.NaN(), math.Inf(-1)} {
		text := appendJSON(nil, data.MapOf("odd", odd, "web1", true))
		if !json.Valid(text) || !strings.HasSuffix(string(text), `"web1": true}`) {
			t.Errorf("got %s", text)
		}
	}
}

func TestStaticFilesAreConfined(t *testing.T) {
	s, dir := alone(t, "app: DIR/site/index.html; static: DIR/site; static_path: /assets; root_prefix: /salt/")
	site := filepath.Join(dir, "site")
	must(t, errors.Join(os.MkdirAll(site+"/js", 0o755), os.WriteFile(site+"/index.html", []byte("page"), 0o644),
		os.WriteFile(site+"/js/a.js", []byte("script"), 0o644), os.WriteFile(site+"/.env", []byte("root_dir"), 0o644),
		os.Symlink("../master", site+"/out"), os.Symlink(dir, site+"/up"), os.Symlink("js/a.js", site+"/in"), syscall.Mkfifo(site+"/pipe", 0o644)))
	for path, text := range map[string]string{"app": "page", "app/any/where": "page", "assets/js/a.js": "script", "assets/in": "script"} {
		want(t, path, s.ask("GET /salt/"+path, ""), 200, text)
	}
	want(t, "a browser", s.ask("GET /salt/?id=1", "", "Accept", "text/html,*/*;q=0.8"), 200, "page")
	want(t, "a script", s.ask("GET /salt/", "", "Accept", "*/*"), 200, "Welcome")
	for _, path := range []string{"", "js", "js/", ".env", "out", "up/master", "pipe", "..%2fmaster", "%2e%2e/master", "js/..%2f..%2fmaster", "%2f" + dir[1:] + "/master", "a%00"} {
		want(t, path, s.ask("GET /salt/assets/"+path, ""), 404, "was not found")
	}
}

func TestOnlyListedSitesMayUseABrowsersLogin(t *testing.T) {
	s, _ := alone(t, "cors_origin: https://Listed.test/")
	const refused, passed = 403, 401 // It has no token, so it gets no further.
	for _, c := range []struct {
		line    string
		status  int
		headers []string
	}{
		{"POST /", passed, nil},
		{"POST /", passed, []string{"Origin", "http://example.com"}},
		{"POST /", passed, []string{"Origin", "https://listed.test", "Sec-Fetch-Site", "cross-site"}},
		{"POST /", passed, []string{"Origin", "https://proxy.test", "Sec-Fetch-Site", "same-origin"}},
		{"POST /", refused, []string{"Origin", "http://example.com:81"}},
		{"POST /", refused, []string{"Origin", "null"}},
		{"POST /", refused, []string{"Sec-Fetch-Site", "same-site", tokenHeader, ""}},
		{"POST /login", refused, []string{"Sec-Fetch-Site", "cross-site"}},
		{"POST /keys", refused, []string{"Sec-Fetch-Site", "same-site"}},
		{"GET /minions", passed, []string{"User-Agent", "curl/8"}},
		{"GET /minions", refused, []string{"User-Agent", "Mozilla/5.0"}},
		{"GET /minions", refused, []string{"Referer", "http://other.test/"}},
		{"GET /events", passed, []string{"User-Agent", "Mozilla/5.0"}},
		{"OPTIONS /", 204, []string{"Origin", "https://listed.test"}},
		{"OPTIONS /", refused, []string{"Origin", "https://other.test"}},
	} {
		reply, allowed := s.ask(c.line, "", c.headers...), ""
		want(t, fmt.Sprint(c), reply, c.status, "")
		if slices.Contains(c.headers, "https://listed.test") {
			allowed = "https://listed.test"
		}
		if got := reply.Header().Get("Access-Control-Allow-Origin"); got != allowed {
			t.Errorf("%v: the origin %q is allowed", c, got)
		}
	}
}

func TestTheDescriptionNamesEveryRoute(t *testing.T) {
	s, _ := alone(t, "")
	document, err := data.ParseJSON(s.ask("GET /openapi.json", "").Body.Bytes())
	must(t, err)
	source, err := yaml.Load(description)
	must(t, err)
	details := source.(*data.Map).Value("operations").(*data.Map)
	for _, route := range s.routes() {
		path := openAPIPath(route.path)
		if summary, _ := data.Lookup(document, "paths "+path+" "+strings.ToLower(route.method)+" summary", " "); !data.Truthy(summary) {
			t.Errorf("%s %s is not described", route.method, path)
		}
		details.Delete(route.method + " " + path)
	}
	if details.Len() > 0 {
		t.Errorf("openapi.yaml describes %v, which are not routes", details.Keys())
	}
	for _, ref := range regexp.MustCompile(`'\$ref': '#/(.*?)'`).FindAllStringSubmatch(data.Repr(document), -1) {
		if _, found := data.Lookup(document, ref[1], "/"); !found {
			t.Errorf("%s is not defined", ref[1])
		}
	}
	for _, field := range s.jobFieldNames {
		if _, found := data.Lookup(document, "components/schemas/Command/properties/"+field, "/"); !found {
			t.Errorf("the field %s is not described", field)
		}
	}
}

// serve runs a server on a free port until the test ends.
func serve(t *testing.T, s *Server) (address string) {
	t.Helper()
	s.cfg.Port = 0
	listener, err := Listen(s.cfg, s.log)
	must(t, err)
	ended := make(chan error)
	go func() { ended <- s.Serve(t.Context(), listener) }()
	t.Cleanup(func() { must(t, <-ended) })
	return listener.Addr().String()
}

func TestSlowClientsAreDropped(t *testing.T) {
	t.Parallel()
	s, dir := alone(t, "client_timeout: 1; static: DIR")
	const size = 1 << 30
	must(t, errors.Join(os.WriteFile(dir+"/large", nil, 0o644), os.Truncate(dir+"/large", size)))
	address := serve(t, s)
	begin := func(text string) net.Conn {
		conn, err := net.Dial("tcp", address)
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = conn.Write([]byte(text))
		must(t, err)
		return conn
	}
	deaf := begin("GET /static/large HTTP/1.1\r\nHost: x\r\n\r\n")
	_, err := deaf.Read(make([]byte, 1))
	must(t, err)
	for conn, status := range map[net.Conn]string{
		begin("GET / HTTP/1.1\r\nHo"):                                                 "",
		begin("POST /run HTTP/1.1\r\nHost: x\r\nContent-Length: 10\r\n\r\n{"):         "408",
		begin("POST /run HTTP/1.1\r\nHost: x\r\nContent-Length: 9999999999\r\n\r\n{"): "413",
		begin("GET / HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n"):               "200",
	} {
		if reply, _ := io.ReadAll(conn); !strings.Contains(string(reply), status) {
			t.Errorf("got %q, want %s", reply, status)
		}
	}
	for s.stats.current.Load() > 0 {
		time.Sleep(10 * time.Millisecond)
	}
	if got, _ := io.Copy(io.Discard, deaf); got >= size {
		t.Error("a client that did not read was waited for")
	}
}

func TestACertificateIsRenewedWithoutARestart(t *testing.T) {
	s, dir := alone(t, "ssl_crt: DIR/crt; ssl_key: DIR/key")
	s.cfg.DisableSSL = false
	if _, err := Listen(s.cfg, s.log); err == nil || !strings.Contains(err.Error(), dir+"/key") {
		t.Fatalf("with no key: %v", err)
	}
	issue := func(name string) *x509.CertPool {
		public, private, _ := ed25519.GenerateKey(nil)
		template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
		crt, crtErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
		key, keyErr := x509.MarshalPKCS8PrivateKey(private)
		text, trusted := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: crt}), x509.NewCertPool()
		must(t, errors.Join(crtErr, keyErr, os.WriteFile(dir+"/crt", text, 0o600),
			os.WriteFile(dir+"/key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600)))
		trusted.AppendCertsFromPEM(text)
		return trusted
	}
	trusted := issue("first")
	address := serve(t, s)
	connect := func(name string) {
		conn, err := tls.Dial("tcp", address, &tls.Config{ServerName: name, RootCAs: trusted})
		must(t, err)
		must(t, conn.Close())
	}
	connect("first")
	must(t, os.WriteFile(dir+"/crt", []byte("half written"), 0o600))
	connect("first")
	trusted = issue("second")
	connect("second")
}

func FuzzBodiesAreCheckedWithoutFault(f *testing.F) {
	s, _ := alone(f, "")
	f.Add(`[{"client": "local", "tgt": ["a"], "fun": ["a.b", "c.d"], "arg": [["x=1"], []], "batch": "1,5%"}]`, byte(0))
	f.Add("client=runner&fun=jobs.list_job&arg=1&arg=a%3Db&kwarg={a:+1}", byte(1))
	f.Add("- {client: wheel, fun: key.finger, match: '*', timeout: 1}", byte(2))
	f.Fuzz(func(t *testing.T, body string, kind byte) {
		r := &request{Request: httptest.NewRequest(http.MethodPost, "/", nil), server: s, raw: []byte(body)}
		r.Header.Set("Content-Type", []string{jsonType, formType, yamlType}[kind%3])
		items, err := r.objects()
		if err == nil {
			_, err = r.commands(items)
		}
		if err != nil {
			if status, message := explain(err); status != http.StatusBadRequest {
				t.Errorf("got %d %s", status, message)
			}
		}
	})
}
