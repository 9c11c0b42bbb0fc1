// Package consultest runs a real Consul agent for a test, on loopback alone.
package consultest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/hashicorp/consul/api"
)

const startTimeout = time.Minute

// An Agent is a development agent, which forgets its keys when it stops.
type Agent struct {
	Port int
	KV   *api.KV // has the management token
	Raw  *api.Raw

	dir     string
	args    []string
	process *exec.Cmd
}

// New chooses an agent's ports, and does not start it. With a management token, it denies all
// that no token allows.
func New(dir, token string) (*Agent, error) {
	var ports [4]int
	for i := range ports {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	settings := fmt.Sprintf(`disable_update_check = true
		connect { enabled = false }
		ports { http = %d, server = %d, serf_lan = %d, serf_wan = %d, dns = -1, https = -1, grpc = -1 }`,
		ports[0], ports[1], ports[2], ports[3])
	if token != "" {
		settings += fmt.Sprintf("\nacl { enabled = true, default_policy = \"deny\", tokens { master = %q } }", token)
	}
	client, err := api.NewClient(&api.Config{
		Address: "127.0.0.1:" + strconv.Itoa(ports[0]), Scheme: "http", Token: token, Transport: &http.Transport{},
	})
	if err != nil {
		return nil, err
	}
	return &Agent{Port: ports[0], KV: client.KV(), Raw: client.Raw(), dir: dir, args: []string{
		"agent", "-dev", "-node=test", "-bind=127.0.0.1", "-client=127.0.0.1", "-log-level=warn", "-hcl", settings,
	}}, nil
}

// Start returns when the agent takes writes.
func (a *Agent) Start() error {
	log, err := os.Create(filepath.Join(a.dir, "consul.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.CommandContext(context.Background(), "consul", a.args...)
	process.Stdout, process.Stderr, process.Env = log, log, []string{"CHECKPOINT_DISABLE=1"}
	if err := process.Start(); err != nil {
		return err
	}
	a.process = process
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
		if _, err = a.KV.Delete("ready", nil); err == nil {
			return nil
		}
	}
	a.Stop()
	output, _ := os.ReadFile(log.Name())
	return errors.Join(err, fmt.Errorf("consul did not start:\n%s", output))
}

// Pause makes the agent hang: it takes connections, and answers nothing.
func (a *Agent) Pause() error {
	err := a.process.Process.Signal(syscall.SIGSTOP)
	if err == nil {
		_, err = syscall.Wait4(a.process.Process.Pid, nil, syscall.WUNTRACED, nil)
	}
	return err
}

// Resume undoes Pause.
func (a *Agent) Resume() error { return a.process.Process.Signal(syscall.SIGCONT) }

// Stop kills the agent, if it is running.
func (a *Agent) Stop() {
	if a.process != nil {
		_ = a.process.Process.Kill() // It may have ended by itself.
		_ = a.process.Wait()
		a.process = nil
	}
}
