package sandbox

import (
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// SaltBins returns the folders of real Salt's programs that SALT_BIN lists, one for each version.
func SaltBins() []string { return filepath.SplitList(os.Getenv("SALT_BIN")) }

// SaltBin returns the first of SaltBins, for work that needs only one Salt. It is "" if there is none.
func SaltBin() string {
	if bins := SaltBins(); len(bins) > 0 {
		return bins[0]
	}
	return ""
}

// UseSalt makes a daemon Salt's own from its next start, and adds what that needs to its settings.
// The settings stay when UseBrine is called, as they would on a real host.
func (f *Fleet) UseSalt(d *Daemon, bin string) error {
	self, err := user.Current()
	if err != nil {
		return err
	}
	if d.sockets == "" { // Salt cannot use a long path for its sockets.
		if d.sockets, err = os.MkdirTemp("", "s"); err != nil {
			return err
		}
	}
	d.program, d.salt = filepath.Join(bin, filepath.Base(d.program)), true
	sockets, err := filepath.Rel(d.Dir, d.sockets) // Salt puts root_dir in front.
	if err != nil {
		return err
	}
	settings := data.MapOf("user", self.Username, "sock_dir", sockets, "enable_fqdns_grains", false, "metadata_server_grains", false)
	if d == f.Master {
		f.Bin = bin
		settings.Set("publish_port", f.PublishPort)
	}
	return d.write(filepath.Join(d.role()+".d", "salt.conf"), settings)
}

// UseBrine undoes UseSalt.
func (f *Fleet) UseBrine(d *Daemon, bin string) {
	d.program, d.salt = filepath.Join(bin, filepath.Base(d.program)), false
	if d == f.Master {
		f.Bin = bin
	}
}

// IsSalt reports whether UseSalt holds for the daemon.
func (d *Daemon) IsSalt() bool { return d.salt }

func (d *Daemon) role() string { return strings.TrimPrefix(filepath.Base(d.program), "salt-") }
