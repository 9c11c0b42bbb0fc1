package extension

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestSaltPackageWinsOverTheHosts(t *testing.T) {
	installed := t.TempDir()
	write(t, filepath.Join(installed, "salt/__init__.py"), "raise SystemExit('the real one')")
	t.Setenv("PYTHONPATH", installed)
	// Nor may the working directory supply code to a process that runs as root.
	checks, err := os.ReadFile("testdata/checks.py")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	write(t, "json.py", "raise SystemExit('planted')")

	r := newRig(t, "-- modules/checks.py --\n"+string(checks))
	names := overlay{r.host, modules}.Names(t.Context(), r, "checks")
	if len(names) == 0 {
		t.Fatal(r.log.String())
	}
	for _, name := range names {
		r.Expect(t, name, "", "null")
	}
}

func TestHTTPQueryChecksCertificates(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		user, _, _ := request.BasicAuth()
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, "[%q, %q]", user, request.URL.RawQuery)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	t.Setenv("no_proxy", "*")
	r := newRig(t, `
-- modules/web.py --
import salt.utils.http
def get(url, key, **kwargs):
    return salt.utils.http.query(url, params={'a': 1}, username='ann', decode=True, **kwargs)[key]
`)
	expectText(t, data.Str(r.value(t, "web.get", "'"+server.URL+"', error")), "CERTIFICATE_VERIFY_FAILED")
	r.Expect(t, "web.get", "'"+server.URL+"', dict, '**': {verify_ssl: false}", "[ann, a=1]")
}
