package ssh

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const scan = "ssh.recv_known_host_entries"

func TestHostKeysAreFingerprinted(t *testing.T) {
	stub := tooltest.Install(t, "ssh-keyscan", `printf '# git:22 YWJj\ngit ssh-ed25519 YWJj\ngit ssh-rsa !!\n'`)
	env := fntest.New(Register)
	const want = "[{hostname: git, enc: ssh-ed25519, key: YWJj, fingerprint: '90:01:50:98:3c:d2:4f:b0:d6:96:3f:7d:28:e1:7f:72'}]"
	env.Expect(t, scan, "git, ed25519, 2222, false, 1, MD5", want)
	stub.ExpectLast(t, "-T", "1", "-p", "2222", "-t", "ed25519", "git")
}

func TestTheHostIsOneOperand(t *testing.T) {
	stub := tooltest.Install(t, "ssh-keyscan", "exit 1")
	env := fntest.New(Register)
	env.Expect(t, scan, strconv.Quote(tooltest.Hostile), "null")
	env.ExpectError(t, scan, "-f/etc/hosts", "dash")
	stub.ExpectLast(t, "-T", "5", "-H", tooltest.Hostile)
}

func TestKeysFromTheWebAreReadAfresh(t *testing.T) {
	var version atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "ssh-ed25519 key%d\n", version.Add(1))
	}))
	defer server.Close()
	env := fntest.New(Register)
	env.OptsMap = data.MapOf("cachedir", t.TempDir())
	for _, want := range []string{"{key1: add}", "{key2: add}"} {
		env.Expect(t, "ssh.check_key_file", "no-such-user, '"+server.URL+"/keys'", want)
	}
}
