// Package pkgrepo is the part of Salt's pkg module that edits repositories and their keys.
package pkgrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/pkg"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Repos are the repositories of one package manager. dirs, if given, replaces dnf's own folders.
type Repos interface {
	List(dirs []string) (*data.Map, error)
	// Get returns an empty map for a repository that is not there.
	Get(name string, dirs []string) (*data.Map, error)
	Configure(name string, d Definition) (Edit, error)
	Remove(name string, dirs []string) (Edit, error)
}

// An Edit is a change that has been worked out but not made. Without Apply, there is nothing to do.
// If Apply fails with textfile.ErrChanged, it must be worked out again.
type Edit struct {
	Changes  *data.Map // the old and new values; nil for a repository that is new or going
	Warnings []string
	Apply    func(context.Context) (data.Value, error) // returns what pkg.mod_repo or pkg.del_repo does
	Refresh  *pkg.Options                              // how to fetch the lists afterwards; nil not to
}

// A Definition is what a repository should be.
type Definition struct {
	Enabled   *bool      `arg:"enabled,keyword" doc:"False keeps the definition, but switched off"`
	Disabled  *bool      `arg:"disabled,keyword" doc:"the opposite of enabled"`
	Comments  []string   `arg:"comments,keyword" doc:"remarks to write beside the definition"`
	Refresh   *bool      `arg:"refresh,keyword" doc:"apt: fetch the lists after a change, as is the default; zypper: autorefresh"`
	RefreshDB *bool      `arg:"refresh_db,keyword" doc:"apt: the older name of refresh, which it overrides"`
	HumanName string     `arg:"humanname,keyword" doc:"dnf, zypper: the name to show"`
	BaseDir   []string   `arg:"basedir,keyword" doc:"dnf: the folders of .repo files"`
	File      string     `arg:"file,keyword" doc:"apt: where a new or changed line goes; by default, sources.list"`
	CleanFile bool       `arg:"clean_file,keyword" doc:"apt: when the line is written, drop all else from file"`
	Dist      string     `arg:"dist,keyword" doc:"apt: replaces the suite in the line"`
	Comps     []string   `arg:"comps,keyword" doc:"apt: replaces the components in the line"`
	Archs     []string   `arg:"architectures,keyword" doc:"apt: replaces the line's arch option"`
	SignedBy  string     `arg:"signedby,keyword" doc:"apt: replaces the line's signed-by option"`
	KeyURL    string     `arg:"key_url,keyword" doc:"apt: where the repository's key is, as salt://, https:// or a path"`
	KeyText   string     `arg:"key_text,keyword" doc:"apt: the key itself"`
	KeyID     data.Value `arg:"keyid,keyword" doc:"apt: the id or fingerprint of a key on keyserver, or a list of them"`
	KeyServer string     `arg:"keyserver,keyword" doc:"apt: a host, or an hkp://, hkps:// or https:// address"`
	AptKey    bool       `arg:"aptkey,keyword" default:"true" doc:"apt: False requires signed-by, and makes the key all that its file holds"`
	Insecure  bool       `arg:"allow_insecure_key,keyword" default:"true" doc:"apt: accept a key_url that starts with http:"`
	Merge     bool       `arg:"consolidate,keyword" doc:"apt: refused unless False"`
	Others    *data.Map  `arg:"**kwargs" doc:"dnf, zypper: any setting of a repository, such as baseurl, gpgcheck and gpgkey; an empty one is removed"`
}

// enabled returns nil if the definition leaves that open.
func (d Definition) enabled() (*bool, error) {
	if d.Enabled != nil && d.Disabled != nil {
		return nil, errors.New("Only one of enabled/disabled is allowed") //nolint:staticcheck // Salt's words.
	} else if d.Disabled != nil {
		return new(!*d.Disabled), nil
	}
	return d.Enabled, nil
}

// Open returns the repositories of the package manager that the grains call for. saltenv is for keys.
func Open(env fn.Env, saltenv string) (Repos, error) {
	switch family := env.Grains().Value("os_family"); family {
	case "Debian":
		return &Apt{env: env, saltenv: saltenv, dir: "/etc/apt", launchpad: "https://api.launchpad.net/1.0", ppaKeyServer: "hkps://keyserver.ubuntu.com"}, nil
	case "RedHat":
		return &repoFiles{dirs: []string{"/etc/yum.repos.d", "/etc/yum/repos.d", "/etc/distro.repos.d"}}, nil
	case "Suse":
		return &repoFiles{dirs: []string{"/etc/zypp/repos.d"}, zypper: true}, nil
	default:
		return nil, fmt.Errorf("Repo management not implemented on this platform (%v)", family) //nolint:staticcheck // Salt's words.
	}
}

func hasPPAs(env fn.Env) bool {
	return slices.Contains([]data.Value{"Ubuntu", "Mint", "neon"}, env.Grains().Value("os"))
}

// Name returns what a state's name and ppa stand for on this host.
func Name(env fn.Env, name, ppa string) string {
	if ppa != "" && hasPPAs(env) {
		return "ppa:" + strings.TrimPrefix(ppa, "ppa:")
	}
	return name
}

// readIfThere gives no text for a file that does not exist.
func readIfThere(path string) (string, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return string(content), err
}

// rewrite fails with textfile.ErrChanged unless the file still holds before, since a parallel state may share it.
func rewrite(ctx context.Context, path, before, after string) error {
	var conflict error
	err := textfile.Edit(ctx, path, func(now string) string {
		if now != before {
			conflict = fmt.Errorf("%s %w", path, textfile.ErrChanged)
			return now
		}
		return after
	})
	return cmp.Or(conflict, err)
}

// discard is rewrite for a file that is to go.
func discard(ctx context.Context, path, before string) error {
	if err := rewrite(ctx, path, before, before); err != nil {
		return err
	}
	return os.Remove(path)
}

// terminated makes text ready for another line.
func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
