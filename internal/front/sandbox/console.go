package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Console is salt-api on loopback, for users who share one random password.
type Console struct {
	Settings *data.Map // for the master
	URL      string    // of the REST interface
	Password string
	Daemon   *Daemon // nil until Start
}

// AllRights returns the rules of external_auth that allow everything.
func AllRights() *data.List { return data.ListOf(".*", "@runner", "@wheel", "@jobs") }

// NewConsole writes a password file in dir. users has each one's rules, by name.
func NewConsole(dir string, users *data.Map) (*Console, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	c := &Console{URL: "http://" + net.JoinHostPort(loopback, strconv.Itoa(port)), Password: rand.Text()}
	file := filepath.Join(dir, "passwords")
	var lines []byte
	for name := range users.All() {
		lines = fmt.Appendf(lines, "%s:%s\n", name, c.Password)
	}
	logins := data.MapOf("^filename", file)
	logins.Update(users)
	c.Settings = data.MapOf("external_auth", data.MapOf("file", logins), "netapi_enable_clients", data.ListOf("local", "local_batch", "runner", "wheel"),
		"rest_cherrypy", data.MapOf("host", loopback, "port", port, "disable_ssl", true))
	return c, os.WriteFile(file, lines, 0o600)
}

// Start starts salt-api beside a master that has Settings, and returns when it listens. It ends with the fleet.
func (c *Console) Start(ctx context.Context, f *Fleet) error {
	c.Daemon = f.sharing("api")
	if err := c.Daemon.Start(); err != nil {
		return err
	}
	for c.Daemon.Running() && ctx.Err() == nil {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(c.URL, "http://")); err == nil {
			return conn.Close()
		}
		time.Sleep(pollInterval)
	}
	return fmt.Errorf("salt-api did not start: %s", c.Daemon.Log())
}
