package extension

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A rig is a Host with the extensions of a txtar archive, on a minion held in memory.
type rig struct {
	*fntest.Env
	host *Host
	dir  string
	log  logBuffer
}

type logBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(p)
}

// newRig takes the archive's comment as the minion's configuration.
func newRig(t testing.TB, archive string) *rig {
	t.Helper()
	if _, err := exec.LookPath("python3"); err != nil && strings.Contains(archive, ".py --") {
		t.Skip("python3 is not installed")
	}
	root, parsed := t.TempDir(), txtar.Parse([]byte(archive))
	write(t, filepath.Join(root, "minion"), "id: web1\nroot_dir: "+root+"\n"+strings.ReplaceAll(string(parsed.Comment), "$ROOT", root))
	cfg, err := config.LoadMinion(root, nil)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{dir: cfg.ExtensionModules}
	for _, file := range parsed.Files {
		write(t, filepath.Join(r.dir, file.Name), strings.ReplaceAll(string(file.Data), "$ROOT", root))
	}
	r.host = NewHost(&cfg.Common, slog.New(slog.NewTextHandler(&r.log, nil)))
	t.Cleanup(r.host.Close)
	r.Env = &fntest.Env{
		OptsMap: cfg.Opts, GrainsMap: data.MapOf("os", "Debian"), PillarMap: data.MapOf("port", 80),
		Registry: r.host.Modules(builtins()), Custom: r.host,
	}
	return r
}

func write(t testing.TB, path, content string) {
	t.Helper()
	mode := os.FileMode(0o600)
	if strings.HasPrefix(content, "#!") {
		mode = 0o700
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
}

func builtins() *fn.Registry {
	r := &fn.Registry{}
	fn.Add(r, "test.ping", "", func(context.Context, fn.Env, struct{}) (data.Value, error) { return true, nil })
	fn.Add(r, "test.version", "", func(context.Context, fn.Env, struct{}) (data.Value, error) { return "built in", nil })
	fn.Add(r, "test.call", "", func(ctx context.Context, env fn.Env, a struct {
		Name string       `arg:"name"`
		Args []data.Value `arg:"*args"`
	}) (data.Value, error) {
		return fn.Call(ctx, env, a.Name, a.Args...)
	})
	fn.Add(r, "cmd.run", "", func(_ context.Context, _ fn.Env, a struct {
		Cmd   string `arg:"cmd,required"`
		Shell bool   `arg:"python_shell" default:"true"`
	}) (data.Value, error) {
		return fn.Result{Value: data.ListOf[data.Value](a.Cmd, a.Shell), Retcode: strings.Count(a.Cmd, "false")}, nil
	})
	return r
}

func (r *rig) value(t testing.TB, name, arguments string) data.Value {
	t.Helper()
	result, err := r.Call(t, name, arguments)
	if err != nil {
		t.Fatal(err)
	}
	return result.Value
}

func expectText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// awaitLine returns the line that an extension writes to a file.
func awaitLine(t *testing.T, path string) (line string) {
	t.Helper()
	await(t, path, func() (complete bool) {
		content, _ := os.ReadFile(path)
		line, complete = strings.CutSuffix(string(content), "\n")
		return complete
	})
	return line
}

// awaitEnd does not count a zombie: in a container there may be no init to collect it.
func awaitEnd(t *testing.T, pids string) {
	t.Helper()
	for pid := range strings.FieldsSeq(pids) {
		await(t, "process "+pid+" to end", func() bool {
			stat, err := os.ReadFile(filepath.Join("/proc", pid, "stat"))
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}
