package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// stockPatience is longer than patience, as Salt's daemons take seconds to start.
const stockPatience = 3 * patience

// A release is one installation of real Salt.
type release struct{ bin, version string }

// releases skips the test unless SALT_BIN lists some.
func releases(t *testing.T) (all []release) {
	t.Helper()
	dependOnSources(t)
	for _, bin := range sandbox.SaltBins() {
		out, err := exec.Command(filepath.Join(bin, "salt-minion"), "--version").Output()
		words := strings.Fields(string(out))
		if err != nil || len(words) < 2 {
			t.Fatalf("salt-minion --version in %s printed %q: %v", bin, out, err)
		}
		all = append(all, release{bin, words[1]})
	}
	if all == nil {
		t.Skip("set SALT_BIN to the folders of Salt's programs")
	}
	return all
}

// protocol2 reports whether the release is older than protocol 3.
func (r release) protocol2() bool {
	var major, minor int
	_, _ = fmt.Sscanf(r.version, "%d.%d", &major, &minor) // What is missing counts as 0.
	return major < 3006 || major == 3006 && minor < 12 || major == 3007 && minor < 4
}

func TestStock(t *testing.T) {
	t.Parallel()
	for _, r := range releases(t) {
		t.Run(r.version, func(t *testing.T) {
			testscript.Run(t, testscript.Params{
				Dir:   filepath.Join("testdata", "stock"),
				Setup: r.setUp,
				Cmds:  commands(),
				Condition: func(name string) (bool, error) {
					if name == "protocol2" {
						return r.protocol2(), nil
					}
					return condition(name)
				},
			})
		})
	}
}

func (r release) setUp(env *testscript.Env) error {
	if err := setUp(env); err != nil {
		return err
	}
	w := env.Values[worldKey{}].(*world)
	w.salt, w.patience = r, stockPatience
	env.Setenv("SALT", r.bin)
	env.Setenv("SALT_VERSION", r.version)
	env.Setenv("PUBLISH_PORT", strconv.Itoa(w.fleet.PublishPort))
	roots := func(folder string) *data.List { return data.ListOf(filepath.Join(env.WorkDir, folder)) }
	settings := masterSettings()
	settings.Update(stockSettings(w.fleet, r))
	settings.Update(data.MapOf("file_roots", data.MapOf("base", roots("salt"), "dev", roots("dev")), "pillar_roots", data.MapOf("base", roots("pillar"))))
	return w.fleet.Configure(settings)
}

// stockSettings are those with which a master serves minions of these releases.
func stockSettings(fleet *sandbox.Fleet, served ...release) *data.Map {
	settings := data.MapOf("stock_minions", true, "publish_port", fleet.PublishPort)
	if slices.ContainsFunc(served, release.protocol2) {
		settings.Set("minimum_auth_version", 2)
	}
	return settings
}

// configureStock is configureMinion for a minion of Salt's own. It finds a master again within a second.
func (w *world) configureStock(args []string) {
	w.configureMinion(slices.Concat(args[:1], []string{"acceptance_wait_time=1", "recon_default=100", "recon_max=500"}, args[1:]))
	w.runs([]string{"salt", args[0]})
}

// serves has a further master serve stock minions, as the first does.
func (w *world) serves(args []string) {
	w.write([]string{filepath.Join(w.daemon(args[0]).Dir, "master.d", "stock.conf"), data.Str(stockSettings(w.masters[args[0]], w.salt))})
}

// runs chooses whose program some daemons are from their next start. They keep their folders and settings.
// For the master in use, it also chooses whose salt, salt-key and salt-run the script gets.
func (w *world) runs(args []string) {
	folder := map[string]string{"salt": w.salt.bin, "brine": bin}[args[0]]
	if folder == "" {
		w.Fatalf("there is no %s to run", args[0])
	}
	for _, name := range args[1:] {
		d, fleet := w.daemon(name), w.fleet
		if own := w.masters[name]; own != nil {
			fleet = own
		}
		if folder == bin {
			fleet.UseBrine(d, folder)
		} else {
			w.Check(fleet.UseSalt(d, folder))
		}
		if d == w.fleet.Master {
			w.Setenv("PATH", folder+string(os.PathListSeparator)+w.Getenv("PATH"))
		}
	}
}

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}
