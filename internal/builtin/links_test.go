package builtin

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func TestRootReadsThroughNoUsersLink(t *testing.T) {
	root := tooltest.Root(t, map[string]string{"secret": "x", "home/link": "-> ../secret"})
	link := root + "/home/link"
	if os.Geteuid() != 0 || errors.Join(os.Lchown(link, 54321, -1), os.Chown(root+"/home", 54321, -1)) != nil {
		t.Skip("needs root")
	}
	tooltest.Install(t, "crontab", "")
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	env := &fntest.Env{Registry: Modules()}
	for function, arguments := range map[string]string{
		"archive.zip":          root + "/a.zip, " + root + "/home",
		"archive.unzip":        link + ", " + root + "/out",
		"cron.write_cron_file": "root, " + link,
		"http.query":           "'" + server.URL + `', "**": {method: POST, data_file: ` + link + "}",
		"slsutil.renderer":     link,
	} {
		env.ExpectError(t, function, arguments, "belongs to user 54321")
	}
}
