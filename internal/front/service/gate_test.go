package service

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/builtin"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const settings = `
sharedsecret: open-sesame
token_expire: 3600
external_auth:
  sharedsecret:
    admin: ['.*', '@runner', '@wheel']
    idle: []
`

// A testMaster is a real master with no minions, whose clock for tokens stands still.
type testMaster struct {
	*master.Master
	t     *testing.T
	dir   string
	conn  *grpc.ClientConn // as salt-api has it
	ahead atomic.Int64
	stop  func()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, what string, err error, want codes.Code) {
	t.Helper()
	if status.Code(err) != want {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func startMaster(t *testing.T) *testMaster {
	t.Parallel()
	m := &testMaster{t: t, dir: t.TempDir()}
	m.configure(settings)
	m.start()
	return m
}

func (m *testMaster) configure(text string) {
	text = fmt.Sprintf("root_dir: %s\ninterface: 127.0.0.1\nret_port: 0\n%s", m.dir, text)
	check(m.t, os.WriteFile(filepath.Join(m.dir, "next"), []byte(text), 0o600))
	check(m.t, os.Rename(filepath.Join(m.dir, "next"), filepath.Join(m.dir, "master")))
}

func (m *testMaster) start() {
	cfg, err := config.LoadMaster(m.dir)
	check(m.t, err)
	log := slog.New(slog.DiscardHandler)
	opened, err := master.Open(cfg, builtin.Master(), log)
	check(m.t, err)
	opened.Access.Now = func() time.Time { return time.Unix(2e9, m.ahead.Load()) }
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() { ended <- serve(ctx, opened, log, func() { close(ready) }) }()
	select {
	case <-ready:
	case err := <-ended:
		m.t.Fatal(err)
	}
	conn, err := DialPublic(cfg)
	check(m.t, err)
	m.Master, m.conn, m.stop = opened, conn, sync.OnceFunc(func() {
		_ = conn.Close()
		cancel()
		check(m.t, <-ended)
		opened.Close()
	})
	m.t.Cleanup(m.stop)
}

func (m *testMaster) try(user, password, address string) (*wire.Grant, error) {
	return wire.NewAccessClient(m.conn).Login(m.t.Context(), &wire.LoginRequest{Eauth: "sharedsecret", User: user, Password: password, Address: address})
}

func (m *testMaster) login(user string) (context.Context, string) {
	grant, err := m.try(user, "open-sesame", "")
	check(m.t, err)
	return WithToken(m.t.Context(), grant.GetToken()), grant.GetToken()
}

// call sends any method an empty request, and returns how its first reply ends.
func (m *testMaster) call(ctx context.Context, method string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := m.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, method)
	if err != nil {
		return err
	}
	_, _ = stream.SendMsg(&wire.Empty{}), stream.CloseSend() // RecvMsg has the cause.
	return stream.RecvMsg(&wire.Empty{})
}

func (m *testMaster) methods() (methods []string) {
	server := newServer(m.Master)
	defer server.Stop()
	register(server, m.Master)
	for service, info := range server.GetServiceInfo() {
		for _, method := range info.Methods {
			methods = append(methods, "/"+service+"/"+method.Name)
		}
	}
	return methods
}

// S08: every method has a rule, and takes no missing, wrong or powerless token, even from root.
func TestEveryMethodIsBehindTheGate(t *testing.T) {
	m := startMaster(t)
	methods, table := m.methods(), rules()
	stranger, _ := m.login("stranger")
	for _, method := range methods {
		if _, has := table[method]; !has {
			t.Errorf("%s has no rule in the gate's table", method)
		} else if method == wire.Access_Login_FullMethodName {
			continue
		}
		wantCode(t, method+" with no token", m.call(t.Context(), method), codes.Unauthenticated)
		wantCode(t, method+" with a wrong one", m.call(WithToken(t.Context(), strings.Repeat("0", 64)), method), codes.Unauthenticated)
		if !strings.HasPrefix(method, "/brine.Access/") {
			wantCode(t, method+" with no rules", m.call(stranger, method), codes.PermissionDenied)
		}
	}
	for method := range table {
		if !slices.Contains(methods, method) {
			t.Errorf("the gate has a rule for %s, which is not served", method)
		}
	}
	idle, _ := m.login("idle")
	for _, method := range []string{
		wire.Control_CallRunner_FullMethodName, wire.Wheel_Call_FullMethodName, wire.Control_ListKeys_FullMethodName,
		wire.Control_ChangeKeys_FullMethodName, wire.Spool_Hold_FullMethodName,
	} {
		wantCode(t, method+" with an empty list of rules", m.call(idle, method), codes.PermissionDenied)
	}
	admin, _ := m.login("admin")
	wantCode(t, "the syndic's service", m.call(admin, wire.Branch_Serve_FullMethodName), codes.PermissionDenied)
	reply, err := wire.NewWheelClient(m.conn).Call(admin, &wire.RunnerRequest{Call: &wire.Call{Function: "key.list_all"}})
	if err != nil || reply.GetJid() == "" {
		t.Errorf("the wheel gave %v and %v", reply, err)
	}
}

// S14: the first use after expiry fails, and so does the first after a logout.
func TestATokenEndsWithItsStreams(t *testing.T) {
	m := startMaster(t)
	for name, end := range map[string]func(context.Context){
		"expiry": func(context.Context) { m.ahead.Add(int64(time.Microsecond)) },
		"logout": func(ctx context.Context) { check(t, m.call(ctx, wire.Access_Logout_FullMethodName)) },
	} {
		ctx, _ := m.login("admin")
		m.ahead.Add(int64(time.Hour - time.Microsecond))
		stream, err := wire.NewBusClient(m.conn).Listen(ctx, &wire.ListenRequest{})
		check(t, err)
		_, err = stream.Recv()
		check(t, err)
		end(ctx)
		wantCode(t, "a call after "+name, m.call(ctx, wire.Access_Whoami_FullMethodName), codes.Unauthenticated)
		for err == nil {
			_, err = stream.Recv()
		}
		wantCode(t, "a stream after "+name, err, codes.Unauthenticated)
	}
}

// S17: a token outlives the master, whose files hold neither it nor the password.
func TestTokensAreStoredHashed(t *testing.T) {
	m := startMaster(t)
	kept, token := m.login("admin")
	ended, _ := m.login("admin")
	check(t, m.call(ended, wire.Access_Logout_FullMethodName))
	m.stop()
	check(t, filepath.WalkDir(m.Config.StateDir, func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(token)) || bytes.Contains(content, []byte("open-sesame")) {
			t.Errorf("%s holds a secret", path)
		}
		return err
	}))
	m.start()
	check(t, m.call(kept, wire.Access_Whoami_FullMethodName))
	wantCode(t, "a token that was logged out", m.call(ended, wire.Access_Whoami_FullMethodName), codes.Unauthenticated)

	m.ahead.Add(int64(time.Hour))
	check(t, m.Access.Sweep(t.Context()))
	m.ahead.Store(0)
	wantCode(t, "a token that was swept", m.call(kept, wire.Access_Whoami_FullMethodName), codes.Unauthenticated)
}

func TestRulesAreLookedUpOnEachUse(t *testing.T) {
	m := startMaster(t)
	ctx, _ := m.login("idle")
	for _, step := range []struct {
		settings string
		want     codes.Code
	}{
		{settings, codes.PermissionDenied},
		{strings.Replace(settings, "idle: []", "idle: ['@key']", 1), codes.OK},
		{strings.Replace(settings, "idle: []", "idle: ['(']", 1), codes.OK}, // The last good rules stay.
		{strings.Replace(settings, "idle: []", "idle: ['@key']", 1) + "publisher_acl_blacklist: {users: [id*]}", codes.PermissionDenied},
		{"", codes.Unauthenticated},
	} {
		m.configure(step.settings)
		wantCode(t, step.settings, m.call(ctx, wire.Control_ListKeys_FullMethodName), step.want)
	}
}

func TestFailedLoginsAreLimitedWithoutLockingTheUserOut(t *testing.T) {
	m := startMaster(t)
	_, err := m.try("admin", "open-sesame", "192.0.2.1:1000") // The addresses are only words in the requests.
	check(t, err)

	// Good logins may come together, and wrong ones gain nothing by it.
	var checked atomic.Int64
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() {
			_, err := m.try("idle", "open-sesame", "192.0.2.2")
			wantCode(t, "one of many good logins", err, codes.OK)
		})
		all.Go(func() {
			if _, err := m.try("admin", "wrong", fmt.Sprintf("[2001:db8::%d]:%d", i, 1000+i)); status.Code(err) == codes.Unauthenticated {
				checked.Add(1)
			}
		})
	}
	if all.Wait(); checked.Load() != 5 {
		t.Errorf("%d wrong passwords from one network were checked, want 5", checked.Load())
	}
	_, err = m.try("admin", "open-sesame", "2001:db8::99")
	wantCode(t, "the right password from there", err, codes.ResourceExhausted)
	_, err = m.try("admin", "open-sesame", "192.0.2.3")
	wantCode(t, "the user elsewhere", err, codes.OK)

	for i := range 30 {
		_, _ = m.try("ADMIN", "wrong", fmt.Sprintf("198.51.100.%d", i))
		_, _ = m.try(fmt.Sprint("user", i), "wrong", "203.0.113.1")
	}
	_, err = m.try("another", "open-sesame", "203.0.113.1")
	wantCode(t, "an address that has tried many users", err, codes.ResourceExhausted)
	_, err = m.try("admin", "open-sesame", "192.0.2.4")
	wantCode(t, "a user whom many addresses have tried", err, codes.ResourceExhausted)
	_, err = m.try("admin", "open-sesame", "192.0.2.1:2000")
	wantCode(t, "that user, where they have logged in before", err, codes.OK)
	m.ahead.Add(int64(12 * time.Second))
	_, err = m.try("admin", "open-sesame", "192.0.2.4")
	wantCode(t, "that user, a little later", err, codes.OK)
}
