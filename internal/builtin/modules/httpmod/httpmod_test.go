package httpmod

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func answer(w http.ResponseWriter, r *http.Request) {
	w.Header()["Date"] = nil
	w.Header().Set("Content-Type", r.URL.Query().Get("type"))
	switch r.URL.Path {
	case "/echo":
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		fmt.Fprintf(w, "%s|%s|%s|%s|%s|%s:%s", r.Method, r.URL.RawQuery, r.Header.Get("Content-Type"), r.Header.Get("X-A"), body, user, password)
	case "/say":
		fmt.Fprint(w, r.URL.Query().Get("body"))
	case "/endless":
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<20))
		}
	case "/stall":
		<-r.Context().Done()
	default:
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, "gone")
	}
}

func arguments(url, keywords string) string { return fmt.Sprintf(`%q, "**": {%s}`, url, keywords) }

func TestRequestsAndResults(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(answer))
	defer server.Close()
	file := tooltest.Root(t, map[string]string{"body": "filed"}) + "/body"
	env := fntest.New(Register)
	for _, c := range [][3]string{
		{"/echo?z=1", "params: {b: x y, a: true}", "{body: 'GET|z=1&b=x+y&a=True||||:'}"},
		{"/echo", "method: POST, data: {k: v&}", "{body: 'POST||application/x-www-form-urlencoded||k=v%26|:'}"},
		{"/echo", "method: POST, data: '{}', header_dict: {content-type: a/b}", "{body: 'POST||a/b||{}|:'}"},
		{"/echo", "method: PUT, header_list: ['X-A: b:c'], username: u, password: p, data_file: " + file, "{body: 'PUT|||b:c|filed|u:p'}"},
		{"/say?body=[1]&type=application/json", "decode: true, status: true, text: true", "{body: '[1]', status: 200, dict: [1], text: '[1]'}"},
		{"/say?body=a:+yes&type=text/yaml", "decode: true", "{body: 'a: yes', dict: {a: true}}"},
		{"/say?body=1&type=text/html", "decode: true", "{body: '1', text: '1'}"},
		{"/say?body=1&type=text/html", "decode: true, decode_type: json", "{body: '1', dict: 1}"},
		{"/say?body=a&type=a/b", "headers: true", "{body: a, headers: {Content-Length: '1', Content-Type: a/b}}"},
		{"/say?body=%E9&type=text/plain%3Bcharset=ISO-8859-1", "", "{body: é}"},
		{"/say?body=%E9", "decode_body: false", "{body: !!binary 6Q==}"},
		{"/none", "", "{status: 404, error: 'HTTP 404: Not Found'}"},
		{"/none", "raise_error: false, status: true", "{status: 404, body: gone}"},
		{"/none", "test: true", "{}"},
		{"/stall", "opts: {http_request_timeout: 0.05}", "{status: 599, error: 'HTTP 599: Timeout during request'}"},
		{"/endless", "", "{error: 'the body is larger than 16777216 bytes; cp.get_url streams to a file'}"},
	} {
		env.Expect(t, "http.query", arguments(server.URL+c[0], c[1]), c[2])
	}
	env.ExpectError(t, "http.query", arguments(server.URL+"/say?body=%E9", ""), "decode_body=False")
	env.ExpectError(t, "http.query", arguments(server.URL+"/say?body=x", "decode: true"), "decode the body as json")
	env.ExpectError(t, "http.query", arguments(server.URL, "cookies: true"), `unknown argument "cookies"`)
	env.ExpectError(t, "http.query", arguments("file://"+file, ""), "not a valid http or https URL")
}

func TestCertificatesAreVerifiedUnlessTheCallSaysOtherwise(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(answer))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	env := fntest.New(Register)
	env.OptsMap = data.MapOf("verify_ssl", false)
	url := strings.Replace(server.URL, "//", "//user:secret@", 1) + "/say?body=secret"

	got, err := env.Call(t, "http.query", arguments(url, "status: true"))
	result, _ := got.Value.(*data.Map)
	message := data.Str(result.Value("error"))
	if err != nil || result.Value("status") != 0 || !strings.Contains(message, "certificate") || strings.Contains(message, "secret") {
		t.Errorf("got %s, %v", data.Repr(result), err)
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	bundle := tooltest.Root(t, map[string]string{"ca": string(authority)}) + "/ca"
	env.Expect(t, "http.query", arguments(url, "ca_bundle: "+bundle), "{body: secret}")
	env.Expect(t, "http.query", arguments(url, "verify_ssl: false"), "{body: secret}")
}
