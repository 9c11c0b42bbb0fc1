package transfer_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/fleet/transfer"
)

// A rig is a master's file server and one minion's client.
type rig struct {
	files.Source
	*testing.T
	dir    string
	cfg    config.Common
	conn   *grpc.ClientConn
	client *transfer.Client

	onOpen              func(io.ReadCloser) io.ReadCloser
	opens, asks, dialed atomic.Int32
	open                atomic.Int32 // connections that were dialled and not closed
	revoked             atomic.Bool
}

func (r *rig) Open(ctx context.Context, env, name string) (io.ReadCloser, error) {
	r.opens.Add(1)
	content, err := r.Source.Open(ctx, env, name)
	if r.onOpen != nil && err == nil {
		content = r.onOpen(content)
	}
	return content, err
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{T: t, dir: t.TempDir()}
	r.cfg.CacheDir = r.dir + "/master"
	r.Source = files.NewRoots([]config.FileEnv{
		{Name: "a", Dirs: []string{r.dir + "/a"}}, {Name: "a/b", Dirs: []string{r.dir + "/b"}}}, config.FileRules{})
	server := grpc.NewServer(grpc.WaitForHandlers(true))
	service := transfer.NewServer(&r.cfg, r, func(context.Context) (string, error) {
		if r.revoked.Load() {
			return "", errors.New("not accepted")
		}
		return "web1", nil
	})
	service.RegisterFiles(server)
	service.RegisterSpool(server)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	go func() { _ = server.Serve(listener) }()
	r.conn, err = grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	r.must(err)
	r.client = transfer.NewClient(r.dir+"/minion",
		func() (grpc.ClientConnInterface, error) { r.asks.Add(1); return r.conn, nil },
		func(context.Context) (grpc.ClientConnInterface, func(), error) {
			r.dialed.Add(1)
			r.open.Add(1)
			return r.conn, func() { r.open.Add(-1) }, nil
		})
	t.Cleanup(func() {
		_ = r.conn.Close()
		server.Stop()
		if r.open.Load() != 0 {
			t.Error("a connection was left open")
		}
	})
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(name, content string) string {
	r.Helper()
	name = filepath.Join(r.dir, name)
	r.must(errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644)))
	return name
}

func (r *rig) expect(env, name, want string) {
	r.Helper()
	if got, err := r.client.ReadFile(r.Context(), env, name); string(got) != want || err != nil {
		r.Errorf("%s:%s = %.20q, %v; want %.20q", env, name, got, err, want)
	}
}

func (r *rig) fails(err error, want string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		r.Errorf("got %v, want an error with %q", err, want)
	}
}

var large = strings.Repeat("0123456789", 100_000)

func TestOnlyWhatHasChangedIsSent(t *testing.T) {
	r := newRig(t)
	counts := func(want string) {
		t.Helper()
		if got := fmt.Sprintf("%d asked, %d dialled, %d sent", r.asks.Swap(0), r.dialed.Swap(0), r.opens.Swap(0)); got != want {
			t.Errorf("%s; want %s", got, want)
		}
	}
	for content, dials := range map[string]int{"": 0, "small": 0, large: 1} {
		r.write("a/x", content)
		r.expect("a", "x", content)
		counts(fmt.Sprintf("1 asked, %d dialled, 1 sent", dials))
		r.expect("a", "x", content)
		counts("1 asked, 0 dialled, 0 sent")
	}
	r.write("a/x", "right")
	r.write("minion/files/a/x", "wrong")
	r.expect("a", "x", "right")
}

func TestEachCallerGetsItsOwnBytes(t *testing.T) {
	r := newRig(t)
	r.write("a/b/x\xff", large+"a")
	r.write("b/x\xff", large+"b")
	var jobs sync.WaitGroup
	for range 8 {
		jobs.Go(func() { r.expect("a", "b/x\xff", large+"a") })
		jobs.Go(func() { r.expect("a/b", "x\xff", large+"b") })
	}
	jobs.Wait()
	r.must(filepath.Walk(r.dir+"/minion", func(name string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
		return err
	}))
	if l, err := r.client.List(t.Context(), "a", ""); fmt.Sprint(l.Files, l.Dirs) != "[b/x\xff] [b]" {
		t.Errorf("List = %v, %v", l, err)
	}
}

func TestAFileMayBecomeAFolderAndBack(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"x", "x/y/z", "x"} {
		r.must(os.RemoveAll(r.dir + "/a"))
		r.write("a/"+name, name)
		r.expect("a", name, name)
	}
}

// interrupted calls during once half of a large file has been read.
type interrupted struct {
	io.ReadCloser
	read   int
	during func()
}

func (i *interrupted) Read(p []byte) (int, error) {
	if i.read += len(p); i.read > len(large)/2 {
		i.during()
	}
	return i.ReadCloser.Read(p)
}

func TestAFileThatChangesIsNeverMixed(t *testing.T) {
	for _, edited := range []string{strings.Repeat("x", len(large)), "short"} {
		r := newRig(t)
		r.write("a/x", large)
		edit := sync.OnceFunc(func() { r.write("a/x", edited) })
		r.onOpen = func(content io.ReadCloser) io.ReadCloser { return &interrupted{ReadCloser: content, during: edit} }
		r.expect("a", "x", edited)
	}
}

func TestABrokenTransferLeavesTheDestinationAlone(t *testing.T) {
	r := newRig(t)
	r.write("a/x", large)
	dest := r.write("dest/x", "old")
	r.onOpen = func(content io.ReadCloser) io.ReadCloser {
		return &interrupted{ReadCloser: content, during: func() { r.revoked.Store(true) }}
	}
	_, err := files.Copy(t.Context(), r.client, "a", "x", files.Dest{Path: dest})
	r.fails(err, "not accepted")
	entries, _ := os.ReadDir(filepath.Dir(dest))
	if content, _ := os.ReadFile(dest); string(content) != "old" || len(entries) != 1 {
		t.Errorf("left %.20q, among %v", content, entries)
	}
}

func TestErrorsKeepTheirKind(t *testing.T) {
	r := newRig(t)
	secret := r.write("secret", "s")
	for name, want := range map[string]error{"no": fs.ErrNotExist, "../secret": files.ErrRefused, secret: files.ErrRefused, "a\x00": files.ErrRefused} {
		if _, err := r.client.Stat(t.Context(), "a", name); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", name, err, want)
		}
	}
}

func TestPushIsLimitedAndConfined(t *testing.T) {
	r := newRig(t)
	f, err := os.Open(r.write("local", large))
	r.must(err)
	defer f.Close()
	r.fails(r.client.Push(t.Context(), "x", f), "file_recv is set")
	r.cfg.FileRecv = true
	r.fails(r.client.Push(t.Context(), "x", f), "file_recv_max_size")
	r.cfg.FileRecvMaxSize = 1
	for _, name := range []string{"../../db1/files/x", r.dir + "/x", "", "x\x00"} {
		r.fails(r.client.Push(t.Context(), name, f), "refused")
	}
	r.must(r.client.Push(t.Context(), "var/x", f))
	if got, err := os.ReadFile(r.dir + "/master/minions/web1/files/var/x"); string(got) != large {
		t.Errorf("the master has %d bytes: %v", len(got), err)
	}
}

func TestAnUploadIsServedOnlyWhileItIsHeld(t *testing.T) {
	r := newRig(t)
	env, release, err := transfer.Upload(t.Context(), r.conn, []byte("list"), []string{r.write("one", large), r.write("two", ""), r.write("three", "3")})
	r.must(err)
	for number, want := range []string{"list", large, "", "3"} {
		r.expect(env, fmt.Sprint(number), want)
	}
	if envs, err := r.client.Envs(t.Context()); fmt.Sprint(envs) != "[a a/b]" {
		t.Errorf("Envs = %v, %v", envs, err)
	}
	release()
	_, err = r.client.Stat(t.Context(), env, "0")
	r.fails(err, "has ended")
	if left, _ := os.ReadDir(r.dir + "/master/salt-cp"); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
