package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Cluster is three masters that have one key. Its minions belong to the first.
type Cluster struct {
	Members [3]*Fleet
	Peers   [3]string // each member's entry in cluster_peers

	hosts        [3]string
	settings     *data.Map
	reservations []io.Closer
}

// NewCluster configures the members in the folders m0 to m2 of dir, without starting them. They
// listen on loopback, unless hosts gives an address for each. settings may be nil.
func NewCluster(dir, bin string, settings *data.Map, hosts ...string) (*Cluster, error) {
	c := &Cluster{settings: settings, hosts: [3]string{loopback, loopback, loopback}}
	copy(c.hosts[:], hosts)
	for i := range c.Members {
		port, reservation, err := reservePort()
		if err != nil {
			return nil, err
		}
		c.Peers[i], c.reservations = net.JoinHostPort(c.hosts[i], strconv.Itoa(port)), append(c.reservations, reservation)
		if c.Members[i], err = NewIn(dir, fmt.Sprint("m", i), bin, nil); err != nil {
			return nil, err
		}
	}
	err := os.MkdirAll(filepath.Dir(c.KeyPath(0)), 0o700)
	if err == nil {
		_, err = link.LoadIdentity("master", c.KeyPath(0))
	}
	for i := range c.Members {
		err = errors.Join(err, c.CopyKey(0, i), c.Configure(i, nil))
	}
	return c, err
}

// KeyPath returns where a member keeps master.pem.
func (c *Cluster) KeyPath(member int) string {
	return filepath.Join(c.Members[member].Master.Dir, "var/lib/brine/master/master.pem")
}

// CopyKey gives one member the key of another.
func (c *Cluster) CopyKey(from, to int) error {
	key, err := os.ReadFile(c.KeyPath(from))
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(c.KeyPath(to)), 0o700), os.WriteFile(c.KeyPath(to), key, 0o600))
}

// Configure gives a member the cluster's settings and then these, which may be nil, from its next start.
func (c *Cluster) Configure(member int, settings *data.Map) error {
	all := data.MapOf("interface", c.hosts[member], "cluster_id", "sandbox", "cluster_peers", data.ListOf(c.Peers[:]...), "cluster_address", c.Peers[member])
	all.Update(c.settings)
	all.Update(settings)
	return c.Members[member].Configure(all)
}

// Start starts the members that are not running, and returns when each finds the cluster healthy.
func (c *Cluster) Start(ctx context.Context) (err error) {
	for _, member := range c.Members {
		if !member.Master.Running() {
			err = errors.Join(err, member.Master.Start())
		}
	}
	for i := 0; err == nil && i < len(c.Members); i++ {
		err = c.Members[i].Await(ctx, func(string) bool { return true }, "salt-run", "cluster.status")
	}
	return err
}

// AddMinion configures a minion that knows these members, in this order. It does not start it.
func (c *Cluster) AddMinion(name string, members ...int) (*Daemon, error) {
	var masters []string
	for _, i := range members {
		masters = append(masters, net.JoinHostPort(c.hosts[i], strconv.Itoa(c.Members[i].Port)))
	}
	return c.Members[0].AddMinion(name, data.MapOf("master", data.ListOf(masters...)))
}

// Close stops every daemon, and waits for them.
func (c *Cluster) Close() {
	for _, member := range c.Members {
		member.Close()
	}
	for _, reservation := range c.reservations {
		_ = reservation.Close()
	}
}

// Leader waits until a member leads a stream of the store, such as JOBS, and returns it. It asks the first.
func (c *Cluster) Leader(ctx context.Context, stream string) (leader int, err error) {
	for leader = -1; leader < 0 && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		var status struct {
			Members map[string]struct{ Leads []string }
		}
		out, _ := c.Members[0].Command(ctx, "salt-run", "--out=json", "cluster.status").Output() // It fails while any member is away.
		_ = json.Unmarshal(out, &status)
		leader = slices.IndexFunc(c.Peers[:], func(peer string) bool { return slices.Contains(status.Members[peer].Leads, stream) })
	}
	return leader, ctx.Err()
}
