package link

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRacingProcessesEndWithOnePrivateKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "minion.pem")
	identities, failures := make([]*Identity, 8), make([]error, 8)
	var all sync.WaitGroup
	for i := range identities {
		all.Go(func() { identities[i], failures[i] = LoadIdentity("web1", path) })
	}
	all.Wait()
	check(t, errors.Join(failures...))
	for _, identity := range identities {
		if !identity.Public().Equal(identities[0].Public()) {
			t.Fatal("the keys differ")
		}
	}
	files, err := os.ReadDir(filepath.Dir(path))
	check(t, err)
	if info, err := files[0].Info(); err != nil || len(files) != 1 || info.Mode().Perm() != 0o600 {
		t.Errorf("got files %v, the first with %v, %v", files, info, err)
	}
}

func TestADamagedKeyIsNotReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "master.pem")
	check(t, os.WriteFile(path, nil, 0o600))
	if _, err := LoadIdentity("master", path); err == nil || !strings.Contains(err.Error(), "restore it") {
		t.Errorf("got %v", err)
	}
}

func TestEachAddressHasItsOwnPinInsideTheFolder(t *testing.T) {
	dir := t.TempDir()
	first, second := newIdentity(t).Claim(), newIdentity(t).Claim()
	check(t, PinFirstContact(dir, "salt:4506", "")(first))
	check(t, PinFirstContact(dir, "../salt:4506", "")(second))
	check(t, PinFirstContact(dir, "salt:4506", "")(first))
	check(t, PinFingerprint(dir, "salt:4506", strings.ToUpper(Fingerprint(first.GetKey())))(first))
	if PinFirstContact(dir, "salt:4506", "")(second) == nil || PinFingerprint(dir, "salt:4506", "")(first) == nil {
		t.Error("another key passed")
	}
	if files, err := os.ReadDir(dir); err != nil || len(files) != 2 {
		t.Errorf("got files %v, %v", files, err)
	}
}

// whoAmI answers with its caller's uid.
type whoAmI struct{ wire.UnimplementedDaemonServer }

func (whoAmI) SyncGrains(ctx context.Context, _ *wire.SyncGrainsRequest) (*wire.Notices, error) {
	return &wire.Notices{Notices: []string{strconv.Itoa(CallerOf(ctx).UID)}}, nil
}

func TestALocalServerKnowsItsCallerAndWaitsForNoSilentOne(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("deep", 40))
	path := SocketIn(dir, "minion")
	server := NewLocalServer()
	wire.RegisterDaemonServer(server, whoAmI{})
	serve := func(listener net.Listener, err error) {
		check(t, err)
		go func() { _ = server.Serve(listener) }()
	}
	serve(ListenLocal(path))
	serve(ListenFor(dir))
	for name, dial := range map[string]func(string) (*grpc.ClientConn, error){path: DialLocal, dir: DialFor} {
		silent, err := dial(name) // It says nothing until its first call.
		check(t, err)
		t.Cleanup(func() { _ = silent.Close() })
		conn, err := dial(name)
		check(t, err)
		reply, err := wire.NewDaemonClient(conn).SyncGrains(t.Context(), &wire.SyncGrainsRequest{})
		check(t, errors.Join(err, conn.Close()))
		if uid := reply.GetNotices()[0]; uid != strconv.Itoa(os.Geteuid()) {
			t.Errorf("the caller is uid %s", uid)
		}
	}

	stopping, stopped := context.WithTimeout(t.Context(), time.Minute)
	go func() {
		server.Stop()
		stopped()
	}()
	if <-stopping.Done(); errors.Is(stopping.Err(), context.DeadlineExceeded) {
		t.Fatal("the server waits for a silent client")
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the socket is left: %v", err)
	}
}
