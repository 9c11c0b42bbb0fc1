package filesource

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestTheEntryForTheSourceIsFound(t *testing.T) {
	a, b := strings.Repeat("a", 32), strings.Repeat("b", 64)
	source := Source{URL: "https://example.test/v1/app.tgz?token=x", Target: "/opt/local.tgz", HashName: "chosen"}
	for text, want := range map[string]string{
		a + "  other\r\n" + b + " *dist/app.tgz\r\n":      b,
		a + "  myapp.tgz\n" + b + "  app.tgz":             b,
		a + "  app.tgz\n" + b + "  local.tgz":             b,
		a + "  local.tgz\nchosen " + strings.ToUpper(b):   b,
		"MD5 (x) = " + a + "\nSHA256 (app.tgz) = " + b:    b,
		"# none is named\nmd5=" + a + "\n" + b + " other": a,
		"x" + a: "",
	} {
		if got := source.findSum(text); got.Hex != want {
			t.Errorf("%q: got %v, want %s", text, got, want)
		}
	}
}

func TestAWebSourceIsSentOnlyWhenItMayHaveChanged(t *testing.T) {
	var sent atomic.Int32
	var content atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text := content.Load().(string)
		if w.Header().Set("ETag", `"`+text+`"`); r.Header.Get("If-None-Match") != `"`+text+`"` {
			sent.Add(1)
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
	}))
	defer server.Close()
	env := fntest.New()
	env.OptsMap = data.MapOf("cachedir", t.TempDir())
	one, _ := SumOf("sha1", strings.NewReader("one"))
	for i, step := range []struct {
		source       Source
		served, want string
		sent         int32
	}{
		{Source{}, "one", "", 0},
		{Source{Hash: one.Hex}, "bad", "", 1},
		{Source{Hash: one.String()}, "one", "one", 1},
		{Source{Hash: one.Hex}, "two", "one", 0},
		{Source{SkipVerify: true}, "two", "one", 0},
		{Source{ETag: true}, "two", "two", 1},
		{Source{ETag: true}, "two", "two", 0},
		{Source{ETag: true}, "three", "three", 1},
	} {
		content.Store(step.served)
		step.source.URL = server.URL + "/f"
		got, err := step.source.Read(t.Context(), env)
		if n := sent.Swap(0); string(got) != step.want || (err != nil) != (step.want == "") || n != step.sent {
			t.Errorf("step %d: got %q, %v, after %d transfers", i, got, err, n)
		}
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	_, err := Source{URL: "https://ann:secret@example.test/f?token=secret"}.Sum(t.Context(), fntest.New())
	if err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}
