package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/brine-fleet/brine/internal/front/sandbox"
)

// A choriaFleet is a Choria broker and its servers, on loopback with mutual TLS.
type choriaFleet struct {
	program, dir string
	port         int
	authority    *authority
	daemons      []*exec.Cmd // the broker first
	servers      []string
}

// configure writes the settings and keys of one identity, and returns the flag that names them.
func (f *choriaFleet) configure(identity, more string) (flag string, _ error) {
	base := filepath.Join(f.dir, identity)
	settings := fmt.Sprintf(`identity = %s
loglevel = error
rpcauthorization = false
plugin.choria.use_srv = false
plugin.choria.middleware_hosts = 127.0.0.1:%d
plugin.security.provider = file
plugin.security.file.certificate = %s.crt
plugin.security.file.key = %[3]s.key
plugin.security.file.ca = %s
%s`, identity, f.port, base, f.authority.path, more)
	return "--config=" + base + ".conf", errors.Join(f.authority.issue(identity, base), os.WriteFile(base+".conf", []byte(settings), 0o600))
}

func (f *choriaFleet) start(ctx context.Context, role, identity, more string) error {
	flag, err := f.configure(identity, more)
	if err != nil {
		return err
	}
	daemon := exec.CommandContext(ctx, f.program, role, "run", flag)
	daemon.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err = daemon.Start(); err == nil {
		f.daemons = append(f.daemons, daemon)
	}
	return err
}

func (f *choriaFleet) stop() {
	for _, daemon := range f.daemons {
		_, _ = daemon.Process.Kill(), daemon.Wait() // It reports the kill.
	}
}

const choriaClient = "bench.mcollective"

// reachAll runs a command of Choria's, which must name each server once.
func (f *choriaFleet) reachAll(ctx context.Context, args ...string) error {
	command := exec.CommandContext(ctx, f.program, append(args, "--config="+filepath.Join(f.dir, choriaClient+".conf"))...)
	command.Env = append(os.Environ(), "MCOLLECTIVE_CERTNAME="+choriaClient)
	out, err := command.CombinedOutput()
	if err != nil || !slices.Equal(slices.Sorted(strings.FieldsSeq(string(out))), f.servers) {
		return errors.Join(err, fmt.Errorf("choria %v did not reach all %d: %.300s", args, len(f.servers), out))
	}
	return nil
}

// grow starts servers until there are so many, and returns when all answer.
func (f *choriaFleet) grow(ctx context.Context, count int) (err error) {
	for n := len(f.servers); n < count; n++ {
		f.servers = append(f.servers, fmt.Sprintf("server%03d.example.com", n))
		if err := f.start(ctx, "server", f.servers[n], ""); err != nil {
			return err
		}
	}
	const tries = 30
	for range tries {
		if err = f.reachAll(ctx, "ping", "--names", "--expect", strconv.Itoa(count)); err == nil || ctx.Err() != nil {
			break
		}
		time.Sleep(time.Second)
	}
	return errors.Join(err, os.WriteFile(filepath.Join(f.dir, "nodes"), []byte(strings.Join(f.servers, "\n")), 0o600))
}

// choriaFigures are Choria's times by the size of its fleet, and an idle server among the most.
type choriaFigures struct {
	call, ping map[int]time.Duration
	idle       idleFigures
}

// measureChoria gives Choria its best settings: it is told who is there, so it waits for no discovery,
// it opens one connection instead of four, and it checks no policy.
func (b *bench) measureChoria(ctx context.Context, program string, sizes []int) (figures choriaFigures, err error) {
	f := &choriaFleet{program: program, dir: filepath.Join(b.dir, "choria")}
	defer f.stop()
	if f.port, err = sandbox.FreePort(); err != nil {
		return figures, err
	}
	if f.authority, err = newAuthority(f.dir); err != nil {
		return figures, err
	}
	_, err = f.configure(choriaClient, "")
	broker := "plugin.choria.broker_network = true\nplugin.choria.network.listen_address = 127.0.0.1\nplugin.choria.network.client_port = "
	if err := errors.Join(err, f.start(ctx, "broker", "broker.example.com", fmt.Sprintln(broker, f.port))); err != nil {
		return figures, err
	}
	figures.call, figures.ping = map[int]time.Duration{}, map[int]time.Duration{}
	for _, size := range sizes {
		if err := f.grow(ctx, size); err != nil {
			return figures, err
		}
		var callErr, pingErr error
		figures.call[size], callErr = median(min(b.runs, 7), func() error {
			return f.reachAll(ctx, "req", "rpcutil", "ping", "--senders", "--np", "--workers=1", "--nodes", filepath.Join(f.dir, "nodes"))
		})
		figures.ping[size], pingErr = median(min(b.runs, 7), func() error {
			return f.reachAll(ctx, "ping", "--names", "--workers=1", "--expect", strconv.Itoa(size))
		})
		if err := errors.Join(callErr, pingErr); err != nil {
			return figures, err
		}
	}
	var pids []int
	for _, server := range f.daemons[1:] {
		pids = append(pids, server.Process.Pid)
	}
	figures.idle, err = measureIdle(pids)
	return figures, err
}
