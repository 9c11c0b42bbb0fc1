package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/disktest"
	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// The minions of every topology. Only the key of the last is deleted and accepted.
var faultHosts = []string{"db1", "db2", "web1", "web2"}

const spareHost = "web2"

// jobScript is given a job's name, its seconds and the size of its padding. It learns its host from its
// minion's environment and the time from the host's clock, so its line in the ledger owes nothing to Brine.
const jobScript = `line="$1 $FAULT_HOST $(date +%s%N)"
echo "$line" >> "${0%/*}/ledger"
[ "$2" = 0 ] || sleep "$2"
printf '%s %0*d' "$line" "$3" 0
`

// A site is a daemon, with the disk, the clock and the links that are its own.
type site struct {
	*sandbox.Daemon
	name    string
	disk    *disktest.Disk // nil for salt-syndic, which keeps nothing
	uplinks []*relay

	// These are for a master.
	fleet     *sandbox.Fleet
	downlinks []*relay
	holds     []string // the ids whose keys it has
}

// A faultFleet lasts for many rounds.
type faultFleet struct {
	t            *testing.T
	dir, program string // the latter holds the shiftable Brine, by each of its names

	masters, syndics, minions []*site
	fronts                    []*site       // the masters that take jobs
	cluster                   *splitCluster // nil in other topologies
	within                    func(func())  // runs a function in the minions' network

	rounds     map[string]*round // by the names of their jobs
	ledgerRead int
}

type topology struct {
	name   string
	fleets int // side by side, in a long run: the slower a topology heals, the more
	build  func(*faultFleet)
}

var topologies = []topology{
	{"lone", 2, (*faultFleet).buildLone},
	{"syndics", 2, (*faultFleet).buildSyndics},
	{"cluster", 4, (*faultFleet).buildCluster},
}

func quickMaster(more ...any) *data.Map {
	return data.MapOf(append([]any{"log_level", "info", "timeout", 1, "heartbeat_interval", 1, "startup_grace", 1}, more...)...)
}

func newFaultFleet(t *testing.T, program string, shape topology) *faultFleet {
	f := &faultFleet{t: t, program: program, within: func(do func()) { do() }, rounds: map[string]*round{}}
	shape.build(f)
	must(t, os.WriteFile(filepath.Join(f.dir, "job"), []byte(jobScript), 0o644))
	for _, s := range f.sites() {
		t.Cleanup(s.Kill) // Before its disk goes.
		must(t, s.Start())
	}
	f.newRound(0).restore()
	return f
}

func (f *faultFleet) sites() []*site { return slices.Concat(f.masters, f.syndics, f.minions) }

func (f *faultFleet) buildLone() {
	f.dir = shortTempDir(f.t)
	master := f.addMaster("master", quickMaster())
	f.fronts = f.masters
	for _, id := range faultHosts {
		f.addMinion(id, master)
	}
}

func (f *faultFleet) buildSyndics() {
	f.dir = shortTempDir(f.t)
	top := f.addMaster("top", quickMaster("order_masters", true))
	f.fronts = []*site{top}
	for i, name := range []string{"east", "west"} {
		up := f.link(name, top)
		master := f.addMaster(name, quickMaster("syndic_master", up.listener.Addr().String()))
		must(f.t, os.WriteFile(filepath.Join(master.Dir, "minion"), fmt.Appendf(nil, "{id: %s, root_dir: %s, acceptance_wait_time: 0.3}", name, master.Dir), 0o644))
		daemon, err := master.fleet.Beside("syndic", name)
		must(f.t, err)
		f.syndics = append(f.syndics, &site{Daemon: daemon, name: name + ".syndic", uplinks: []*relay{up}})
		f.addMinion(faultHosts[i], master)
		f.addMinion(faultHosts[i+2], master)
	}
}

func (f *faultFleet) buildCluster() {
	f.cluster = newSplitNetwork(f.t, quickMaster())
	f.dir, f.within = f.cluster.dir, f.cluster.hub.within
	for i, member := range f.cluster.Members {
		f.adoptMaster(fmt.Sprint("m", i), member)
	}
	f.fronts = f.masters
	for _, id := range faultHosts {
		minion := f.addMinion(id, f.masters...)
		minion.Prefix = append(f.cluster.hub.prefix(), minion.Prefix...)
	}
}

func (f *faultFleet) addMaster(name string, settings *data.Map) *site {
	fleet, err := sandbox.NewIn(f.dir, name, bin, settings)
	must(f.t, err)
	f.t.Cleanup(fleet.Close)
	return f.adoptMaster(name, fleet)
}

func (f *faultFleet) adoptMaster(name string, fleet *sandbox.Fleet) *site {
	master := f.equip(name, fleet, fleet.Master, 256)
	master.fleet, f.masters = fleet, append(f.masters, master)
	return master
}

func (f *faultFleet) addMinion(id string, masters ...*site) *site {
	var uplinks []*relay
	addresses := &data.List{}
	for _, master := range masters {
		up := f.link(id, master)
		uplinks, addresses.Items = append(uplinks, up), append(addresses.Items, up.listener.Addr().String())
	}
	daemon, err := masters[0].fleet.AddMinion(id, data.MapOf("master", addresses, "log_level", "info", "acceptance_wait_time", 0.3, "stop_grace", 0))
	must(f.t, err)
	minion := f.equip(id, masters[0].fleet, daemon, 8)
	minion.uplinks, f.minions = uplinks, append(f.minions, minion)
	return minion
}

// link returns the way from an id to a master.
func (f *faultFleet) link(id string, master *site) *relay {
	address := master.fleet.Address()
	if i := slices.Index(f.masters, master); f.cluster != nil {
		address = strings.Replace(address, "127.0.0.1", memberHost(i), 1)
	}
	r, err := newRelay(address, f.within)
	must(f.t, err)
	f.t.Cleanup(r.close)
	master.downlinks, master.holds = append(master.downlinks, r), append(master.holds, id)
	return r
}

// equip gives a daemon a clock, and a state_dir on a disk of so many MiB.
func (f *faultFleet) equip(name string, fleet *sandbox.Fleet, d *sandbox.Daemon, mebibytes int) *site {
	s := &site{Daemon: d, name: name, disk: giveDisk(f.t, d, mebibytes)}
	fleet.UseBrine(d, f.program)
	fleet.Bin = bin // The commands are those that ship.
	d.Prefix = append(d.Prefix, "env", "FAULT_HOST="+name, "FAULT_CLOCK="+s.clock())
	return s
}

// giveDisk moves a daemon's state_dir to a new disk of so many MiB.
func giveDisk(t *testing.T, d *sandbox.Daemon, mebibytes int) *disktest.Disk {
	t.Helper()
	disk, state := disktest.New(t, mebibytes), filepath.Join(d.Dir, "var/lib/brine")
	must(t, os.MkdirAll(state, 0o700))
	copyTree(t, state, disk.Dir) // A member has its key already.
	must(t, os.RemoveAll(state))
	must(t, os.Symlink(disk.Dir, state))
	return disk
}

func (s *site) clock() string { return filepath.Join(s.Dir, "clock") }

func copyTree(t *testing.T, from, to string) {
	t.Helper()
	if out, err := exec.Command("cp", "-a", from+"/.", to+"/").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// forgetLogs leaves a failure only its own round's lines to print.
func (f *faultFleet) forgetLogs() {
	for _, s := range f.sites() {
		logs, _ := filepath.Glob(filepath.Join(s.Dir, "*console.log")) // The pattern is well formed.
		for _, path := range logs {
			must(f.t, os.Truncate(path, 0))
		}
	}
}
