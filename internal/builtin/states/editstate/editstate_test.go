package editstate

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestAWebSourceWithoutAHashIsReadAfresh(t *testing.T) {
	var version atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, version.Add(1)) }))
	defer server.Close()
	env := fntest.New()
	env.OptsMap = data.MapOf("cachedir", t.TempDir())
	for _, want := range []string{"1", "2"} {
		if got, err := (sourceArgs{Source: server.URL + "/text"}).render(t.Context(), env); err != nil || got[0] != want {
			t.Errorf("got %q, %v; want %s", got, err, want)
		}
	}
}

func TestAPatchDoesNotFollowAUsersLink(t *testing.T) {
	root := tooltest.Root(t, map[string]string{"patch": "x", "roots/": "", "home/tree": "-> ../roots"})
	if os.Geteuid() != 0 || os.Lchown(root+"/home", 54321, -1) != nil || os.Lchown(root+"/home/tree", 54321, -1) != nil {
		t.Skip("needs root")
	}
	_, err := patchArgs{Name: root + "/home/tree", Source: root + "/patch"}.patcher(t.Context(), fntest.New())
	if err == nil || !strings.Contains(err.Error(), "belongs to user 54321") {
		t.Errorf("got %v", err)
	}
}
